"""Try every action at once, and follow the most promising ones further."""

from typing import Any, Literal

import jax
import jax.numpy as jnp

from jaxsim.core import cost, random
from jaxsim.core.env import Env, overrides
from jaxsim.core.errors import check_count
from jaxsim.core.pytree import field
from jaxsim.search.limits import MAX_POSITIONS, check_memory, check_positions, chunked_map
from jaxsim.search.scores import Score, as_values, best_score, side
from jaxsim.search.searcher import Searcher, take

_USUAL_BEAM, _SMALL_TREE = 8, 2000


class Lookahead(Searcher):
    """Scores each action by its reward, the mean reward of luck, and the value of where it leads.

    Attributes:
        depth: How many moves to look ahead, counting both players'.
        beam: How many of a state's best actions are followed deeper. None follows them all.
            So does "auto" in a small tree or a game for two; otherwise it is 8.
        max_positions: The largest tree to accept. None accepts any.
    """

    depth: int = field(default=1, low=1, high=64)
    beam: int | Literal["auto"] | None = "auto"
    max_positions: int | None = field(default=MAX_POSITIONS, low=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.beam not in ("auto", None):
            check_count("beam", self.beam)

    def positions(self, env: Env) -> int:
        """How many times `act` is called for each move."""
        return sum(self._level_size(env, depth) for depth in range(1, self.depth + 1))

    def check(self, env: Env) -> None:
        super().check(env)
        name = f"Lookahead(depth={self.depth}) on {type(env).__name__}"
        fix = "Lower depth, beam or outcomes."
        check_positions(name, self.positions(env), self.max_positions, fix)

    def _beam(self, env: Env) -> int:
        actions = self.action_count(env)
        if self.beam != "auto":
            return min(self.beam or actions, actions)
        # A beam ranks moves by what they pay at once, so it would drop the one that blocks a loss.
        if overrides(env, "player") or self.replace(beam=None).positions(env) <= _SMALL_TREE:
            return actions
        return min(_USUAL_BEAM, actions)

    def _level_size(self, env: Env, depth: int) -> int:
        return self.action_count(env) * (self._beam(env) * self.outcome_count(env)) ** (depth - 1)

    def _values(self, env: Env, state: Any, actions: Any, key: jax.Array) -> jax.Array:
        move_bytes = self.move_bytes(env, state, actions, key)
        kept = (self.depth - 1) * self.action_count(env) * cost.size_in_bytes(state)
        name = f"Trying {self.action_count(env):,} actions with {self.samples:,} samples"
        check_memory(name, move_bytes + kept, "Lower samples or depth, or use a smaller env.")
        return as_values(*self._search(env, state, actions, key, self.depth, move_bytes))

    def _search(
        self, env: Env, state: Any, actions: Any, key: jax.Array, depth: int, move_bytes: int
    ) -> tuple[Score, jax.Array]:
        luck_key, order_key, deeper_key = random.split(key, 3)

        def attempt(action: Any) -> tuple[Any, ...]:
            afterstate, *figures = self.try_action(env, state, action, luck_key)
            return afterstate if depth > 1 else None, *figures

        afterstates, rewards, worths, lost = chunked_map(attempt, actions, move_bytes)
        safety = jnp.where(lost, jnp.float32(-depth), 0)
        # Minus the worth, as for a reward one move later: a win in hand beats an equal promise.
        shallow, allowed = Score(safety, rewards + worths, -worths), self.allowed(env, state)
        if depth == 1:
            return shallow, allowed

        def follow(afterstate: Any) -> Score:
            return self._follow(env, state, afterstate, deeper_key, depth - 1, move_bytes)

        subtree = move_bytes * self.outcome_count(env) * self._level_size(env, depth - 1)
        if self._beam(env) == self.action_count(env):
            rest = chunked_map(follow, afterstates, subtree)
        else:
            ties = random.bits(order_key, allowed.shape)
            order = jnp.lexsort((ties, -shallow.haste, -shallow.value, lost, ~allowed))
            chosen = order[: self._beam(env)]
            found = chunked_map(follow, take(afterstates, chosen), subtree)
            rest = Score(*(jnp.zeros_like(rewards).at[chosen].set(part) for part in found))
            allowed &= jnp.zeros_like(allowed).at[chosen].set(True)
        safety = jnp.where(lost, safety, rest.safety)
        return Score(safety, rewards + rest.value, rest.haste - rest.value), allowed

    def _follow(
        self, env: Env, state: Any, afterstate: Any, key: jax.Array, depth: int, move_bytes: int
    ) -> Score:
        """What best play brings after luck has had its turn, for the player to move in `state`."""
        # With the same actions for every outcome, `vmap` does once the work that luck leaves alone.
        actions = self.actions(env, random.fold_in(key, 0))

        def outcome(key: jax.Array) -> Score:
            luck_key, search_key = random.split(key)
            following, _ = env.chance(afterstate, luck_key)
            scores, allowed = self._search(env, following, actions, search_key, depth, move_bytes)
            best = best_score(scores, allowed & ~jnp.asarray(env.terminal(following), bool))
            return best.times(side(env, state, following))

        keys = random.split(random.fold_in(key, 1), self.outcome_count(env))
        return chunked_map(outcome, keys, move_bytes * self._level_size(env, depth)).expected()


def action_values(env: Env, state: Any, key: jax.Array, **settings: Any) -> jax.Array:
    """float32 [actions]: what one step of lookahead sees. `settings` are those of `Lookahead`."""
    return Lookahead(**settings).action_values(env, state, key)
