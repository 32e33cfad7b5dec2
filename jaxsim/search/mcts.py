"""Monte Carlo tree search on mctx, with selection rules that fuse into few kernels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx

from jaxsim.core import closures, cost, random, spaces
from jaxsim.core.env import Env
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.fusion import stored
from jaxsim.core.pytree import field
from jaxsim.core.random_play import random_action
from jaxsim.search.endings import Endings, find_endings
from jaxsim.search.limits import check_memory
from jaxsim.search.scores import Score, as_values, just_below, side
from jaxsim.search.searcher import Searcher, check_arguments, take
from jaxsim.search.trees import Edges, grow

_EDGE_BYTES = 16  # the four numbers of `Edges`
_TIE_BREAK = 1e-3  # the most that chance adds to a prior, as a share of it


class MCTS(Searcher):
    """Grows a tree one node a simulation: by UCB1, or by PUCT if it is given a prior.

    Without a `value`, each new node is scored by one playout of random legal moves.

    Attributes:
        simulations: How many nodes to add for each move.
        prior: `prior(env, state)`, which returns logits [actions]; or an agent that has
            `probabilities`.
        exploration: The weight of the bonus for little-tried moves. Values are scaled to [0, 1].
        playout_steps: The most moves in a playout.
    """

    simulations: int = field(default=64, low=1)
    prior: Callable[..., jax.Array] | None = None
    exploration: float = field(default=1.25, low=0)
    playout_steps: int = field(default=64, low=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prior is not None and not callable(self.prior):
            raise InputTypeError(
                f"prior must be callable as prior(env, state), but it is {self.prior!r}."
            )

    def check(self, env: Env) -> None:
        super().check(env)
        if self.prior is not None and not isinstance(env.action_space, spaces.Discrete):
            raise InputError(f"A prior needs Discrete actions, not {env.action_space}.")
        state = jax.eval_shape(lambda: env.init(jax.random.key(0)))
        node = cost.size_in_bytes(state) + _EDGE_BYTES * self.action_count(
            env
        ) * self.outcome_count(env)
        name = f"An MCTS tree of {self.simulations + 1:,} nodes on {type(env).__name__}"
        # A loop holds the tree from before a step and from after it.
        check_memory(name, 2 * node * (self.simulations + 1), "Lower simulations or outcomes.")

    def visits(self, env: Env, state: Any, key: jax.Array) -> jax.Array:
        """float32 [actions]: how many simulations began with each action."""
        check_arguments(env, key)
        return _visits(self, env, state, key)

    def _values(self, env: Env, state: Any, actions: Any, key: jax.Array) -> jax.Array:
        visits, values, endings = _Search(self, env, actions).run(state, key)
        # A mean of few simulations may be luck, so it may not outrank the well-tried moves.
        # Moves that let the game end set no such bar, however many visits a prior gave them.
        rivals = endings.open & jnp.isinf(endings.most)
        bar = jnp.where(rivals | ~rivals.any(), visits, 0).max() / 2
        trusted = endings.open & (endings.final | (visits >= bar))
        best = values.max(where=trusted, initial=-jnp.inf)
        values = jnp.where(trusted, values, jnp.minimum(values, just_below(best)))
        # A result that the next two moves bring about comes sooner than one from the tree.
        haste = jnp.where(endings.final, 0, -values * jnp.where(values == endings.most, 1, 2))
        return as_values(Score(jnp.zeros_like(values), values, haste), endings.open)

    def _version(self, env: Env, state: Any) -> str:
        self.check(env)  # before the prior is traced
        prior = closures.version(self.prior, self._priors, env, state, jax.random.key(0))
        return super()._version(env, state) + prior

    def _priors(self, env: Env, state: Any, key: jax.Array) -> jax.Array:
        """float32 [actions]: probabilities, or ones without a prior; -1 at illegal actions."""
        allowed, weights = self.allowed(env, state), jnp.float32(1)
        if self.prior is not None:
            if hasattr(self.prior, "probabilities"):
                logits = jnp.log(self.prior.probabilities(env, state))
            else:
                logits = jnp.asarray(self.prior(env, state))
            if logits.shape != allowed.shape:
                raise InputError(
                    f"prior(env, state) must return logits of shape {allowed.shape}, but it "
                    f"returns shape {logits.shape}."
                )
            weights = jax.nn.softmax(jnp.nan_to_num(logits.astype(jnp.float32)), where=allowed)
        return jnp.where(
            allowed, weights * (1 + _TIE_BREAK * random.uniform(key, allowed.shape)), -1
        )

    def _playout(self, env: Env, start: Any, key: jax.Array) -> jax.Array:
        """What random play brings the player to move."""

        def going(carry: tuple[Any, jax.Array, jax.Array]) -> jax.Array:
            state, _, steps = carry
            return ~jnp.asarray(env.terminal(state), bool) & (steps < self.playout_steps)

        def step(carry: tuple[Any, jax.Array, jax.Array]) -> tuple[Any, jax.Array, jax.Array]:
            state, total, steps = carry
            action = random_action(env, state, random.fold_in(key, 2 * steps))
            following, reward = env.step(state, stored(action), random.fold_in(key, 2 * steps + 1))
            return following, total + side(env, start, state) * reward, steps + 1

        return jax.lax.while_loop(going, step, (start, jnp.float32(0), jnp.int32(0)))[1]


@jax.jit
def _visits(searcher: MCTS, env: Env, state: Any, key: jax.Array) -> jax.Array:
    searcher.check(env)
    search = _Search(searcher, env, searcher.actions(env, key))
    return search.run(state, random.fold_in(key, 1))[0]


class _Search(NamedTuple):
    """One tree. Each action has an edge for each outcome of luck, and takes them in turn."""

    searcher: MCTS
    env: Env
    actions: Any

    @property
    def outcomes(self) -> int:
        return self.searcher.outcome_count(self.env)

    def run(self, state: Any, key: jax.Array) -> tuple[jax.Array, jax.Array, Endings]:
        """The visits and the values of the root's actions, and what is known of them exactly."""
        endings_key, root_key, tree_key = random.split(key, 3)
        replies = self.searcher.action_count(self.env) <= self.searcher.simulations
        endings = find_endings(self.searcher, self.env, state, self.actions, endings_key, replies)
        priors = jnp.where(endings.open, self.searcher._priors(self.env, state, root_key), -1)
        root = mctx.RootFnOutput(
            prior_logits=jnp.repeat(priors, self.outcomes), value=jnp.float32(0), embedding=state
        )

        def expand(state: Any, edge: jax.Array, simulation: jax.Array) -> Any:
            return self._expand(state, edge, random.fold_in(tree_key, simulation))

        def select(edges: Edges, node: jax.Array) -> jax.Array:
            return self._select(edges, jnp.where(node == 0, endings.most, jnp.inf))

        tree = grow(root, select, expand, self.searcher.simulations)
        visits, values = self._tally(tree.children_visits[0], tree.extra_data[0])
        values = jnp.where(visits > 0, values, values.min(where=visits > 0, initial=jnp.inf))
        values = jnp.where(endings.final, endings.most, jnp.minimum(values, endings.most))
        return visits, values, endings

    def _expand(self, state: Any, edge: jax.Array, key: jax.Array) -> tuple[Any, Any]:
        searcher, env = self.searcher, self.env
        try_key, luck_key, prior_key, playout_key = (random.fold_in(key, use) for use in range(4))
        index = jnp.minimum(edge // self.outcomes, searcher.action_count(env) - 1)
        afterstate, reward, worth, _ = searcher.try_action(
            env, state, take(self.actions, index), try_key
        )
        following, _ = env.chance(afterstate, luck_key)
        sign = side(env, state, following)
        value = sign * worth
        if searcher.value is None:
            value = searcher._playout(env, following, playout_key)
        ended = jnp.asarray(env.terminal(following), bool)
        priors = jnp.where(ended, -1, searcher._priors(env, following, prior_key))
        output = mctx.RecurrentFnOutput(
            reward=reward,
            discount=jnp.where(ended, 0, sign),
            prior_logits=jnp.repeat(priors, self.outcomes),
            value=jnp.nan_to_num(value),
        )
        return output, following

    def _tally(self, visits: jax.Array, values: jax.Array) -> tuple[jax.Array, jax.Array]:
        """float32 [actions] each: visits, and mean values over the outcomes of luck."""
        visits = visits.astype(jnp.float32)
        if self.outcomes == 1:
            return visits, values
        visits, totals = (x.reshape(-1, self.outcomes).sum(1) for x in (visits, visits * values))
        return visits, totals / jnp.maximum(visits, 1)

    def _select(self, edges: Edges, most: jax.Array) -> jax.Array:
        visits, values = self._tally(edges.visits, edges.values)
        priors, tried = edges.priors[:: self.outcomes], visits > 0
        values = jnp.minimum(values, most)
        low, high, total = jax.lax.reduce(  # as one kernel
            (jnp.where(tried, values, jnp.inf), jnp.where(tried, values, -jnp.inf), visits),
            (jnp.float32(jnp.inf), jnp.float32(-jnp.inf), jnp.float32(0)),
            lambda a, b: (jnp.minimum(a[0], b[0]), jnp.maximum(a[1], b[1]), a[2] + b[2]),
            (0,),
        )
        scaled = jnp.where(tried & (high > low), (values - low) / (high - low), 0.5)
        total += 1  # the visit that made the node
        if self.searcher.prior is None:
            bonus = jnp.where(tried, jnp.sqrt(jnp.log(total) / visits), 1e6)
        else:
            bonus = jnp.sqrt(total) / (1 + visits)
        score = scaled + self.searcher.exploration * priors * bonus
        legal = priors >= 0
        # The first edge of the best action; or one past the last, in a finished state.
        places = jnp.arange(0, len(edges.visits), self.outcomes, dtype=jnp.int32)
        if self.outcomes > 1:
            places += visits.astype(jnp.int32) % self.outcomes
        best = score.max(where=legal, initial=-jnp.inf)
        return jnp.where(legal & (score == best), places, len(edges.visits)).min()
