"""Alpha-beta search, with its recursion kept on a stack of arrays so that it compiles."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxsim.core import cost
from jaxsim.core.env import Env, overrides
from jaxsim.core.pytree import field, where
from jaxsim.search.limits import MAX_POSITIONS, check_memory, check_positions, chunked_map
from jaxsim.search.lookahead import Lookahead
from jaxsim.search.scores import Score, as_values, side
from jaxsim.search.searcher import Searcher, take

# Under vmap, each test of a loop's condition copies the whole stack.
_STEPS_A_TEST = 16


class _Frame(NamedTuple):
    """A position under search. Scores cover the whole line from the root, for its player."""

    state: Any
    line: Score  # of the moves that led here
    alpha: Score  # what this player can already secure
    beta: Score  # what the other can already hold this player to
    promise: jax.Array  # float32 [actions]: the order to search in; -inf if done, or never needed

    @property
    def settled(self) -> jax.Array:
        return (self.promise.max() == -jnp.inf) | ~self.beta.beats(self.alpha)


class Minimax(Searcher):
    """Exact to its depth. Of equal results it takes the fastest win, or the slowest loss.

    With luck in the env there is nothing to prune: it is then `Lookahead` with no beam.

    Attributes:
        depth: How many moves to look ahead, counting both players'.
        max_positions: The largest tree to accept, counted after ideal pruning. None accepts any.
    """

    depth: int = field(default=8, low=1, high=64)
    max_positions: int | None = field(default=MAX_POSITIONS, low=1)

    def check(self, env: Env) -> None:
        super().check(env)
        positions = self._unpruned().positions(env)
        if overrides(env, "player") and not overrides(env, "chance"):
            positions = self.action_count(env) ** (self.depth // 2 + 1)
        name = f"Minimax(depth={self.depth}) on {type(env).__name__}"
        check_positions(name, positions, self.max_positions, "Lower depth, or use MCTS.")

    def _unpruned(self) -> Lookahead:
        return Lookahead(depth=self.depth, beam=None, **self._shared_settings())

    def _values(self, env: Env, state: Any, actions: Any, key: jax.Array) -> jax.Array:
        if overrides(env, "chance") or self.depth <= 2:
            return self._unpruned()._values(env, state, actions, key)
        zero, infinity = jnp.float32(0), Score(*[jnp.float32(jnp.inf)] * 3)
        allowed = self.allowed(env, state)
        root = _Frame(state, Score(zero, zero, zero), infinity.times(-1), infinity, zero * allowed)
        search = _AlphaBeta(self, env, actions, key)

        needed = (self.depth + self.action_count(env)) * cost.size_in_bytes(root)
        check_memory(f"A stack of {self.depth} positions", needed, "Lower depth.")
        # Each action gets a search of its own, with an open window, so that every value is exact.
        wanted = allowed & ~jnp.asarray(env.terminal(state), bool)
        moves = jnp.arange(len(allowed), dtype=jnp.int32), wanted
        return as_values(chunked_map(lambda move: search.run(root, *move), moves, needed), allowed)


class _AlphaBeta(NamedTuple):
    searcher: Minimax
    env: Env
    actions: Any
    key: jax.Array

    def run(self, root: _Frame, index: jax.Array, wanted: jax.Array) -> Score:
        """The score of one action, if it is wanted."""
        _, _, estimate, ends = self._move(root.state, root.line, index, jnp.int32(0))
        only = (jnp.arange(len(root.promise)) == index) & wanted & ~ends
        root = root._replace(promise=jnp.where(only, jnp.float32(0), -jnp.inf))
        stack = jax.tree.map(lambda leaf: jnp.stack([leaf] * (self.searcher.depth - 1)), root)

        def unfinished(carry: tuple[_Frame, _Frame, jax.Array]) -> jax.Array:
            top, _, level = carry
            return (level > 0) | ~top.settled

        def steps(carry: tuple[_Frame, _Frame, jax.Array]) -> tuple[_Frame, _Frame, jax.Array]:
            return jax.lax.fori_loop(0, _STEPS_A_TEST, lambda _, carry: self._step(*carry), carry)

        root, _, _ = jax.lax.while_loop(unfinished, steps, (root, stack, jnp.int32(0)))
        return where(ends, estimate, root.alpha)

    def _step(
        self, top: _Frame, stack: _Frame, level: jax.Array
    ) -> tuple[_Frame, _Frame, jax.Array]:
        """Open the next move of the top frame; then push it, or pop if nothing is left to do."""
        index = jnp.argmax(top.promise).astype(jnp.int32)
        child, searching = self._open(top, index, level), ~top.settled
        push = searching & ~child.settled
        top = top._replace(
            alpha=where(searching & ~push, self._report(child, top), top.alpha),
            promise=jnp.where(jnp.arange(len(top.promise)) == index, -jnp.inf, top.promise),
        )
        pop = ~push & top.settled & (level > 0)
        stack = jax.tree.map(lambda rows, row: rows.at[level].set(row), stack, top)
        level += push.astype(jnp.int32) - pop
        parent = take(stack, level)
        parent = parent._replace(alpha=self._report(top, parent))
        return where(push, child, where(pop, parent, top)), stack, level

    def _report(self, child: _Frame, parent: _Frame) -> Score:
        """The parent's alpha, once the child is settled."""
        return parent.alpha.better_of(child.alpha.times(side(self.env, parent.state, child.state)))

    def _open(self, parent: _Frame, index: jax.Array, level: jax.Array) -> _Frame:
        """Make a move and try every reply. Those that end their lines need no frames."""
        state, line, _, _ = self._move(parent.state, parent.line, index, level)
        sign = side(self.env, parent.state, state)
        alpha, beta = where(sign > 0, (parent.alpha, parent.beta), (parent.beta, parent.alpha))
        line, alpha, beta = (score.times(sign) for score in (line, alpha, beta))

        def reply(alpha: Score, move: tuple[jax.Array, jax.Array]) -> tuple[Score, jax.Array]:
            index, allowed = move
            _, _, estimate, ends = self._move(state, line, index, level + 1)
            ends |= level + 2 >= self.searcher.depth
            promise = jnp.where(allowed & ~ends, jnp.nan_to_num(estimate.value), -jnp.inf)
            return where(allowed & ends, alpha.better_of(estimate), alpha), promise

        # One reply at a time keeps the lanes as the innermost axis, which is what vectorises.
        allowed = self.searcher.allowed(self.env, state)
        moves = jnp.arange(len(allowed), dtype=jnp.int32), allowed
        alpha, promise = jax.lax.scan(reply, alpha, moves)
        return _Frame(state, line, alpha, beta, promise)

    def _move(
        self, state: Any, line: Score, index: jax.Array, level: jax.Array
    ) -> tuple[Any, Score, Score, jax.Array]:
        """The afterstate, the line with this move, its score if it stops here, and if it must."""
        action = take(self.actions, index)
        after, reward, worth, lost = self.searcher.try_action(self.env, state, action, self.key)
        moves = level.astype(jnp.float32)
        safety = jnp.where(lost, moves - self.searcher.depth, 0)
        line = Score(safety, line.value + reward, line.haste - moves * reward)
        estimate = Score(safety, line.value + worth, line.haste - (moves + 1) * worth)
        return after, line, estimate, lost | self.env.terminal(after)
