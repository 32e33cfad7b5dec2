"""What fitting returns: agents that read the observation, and know their own probabilities."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import pandas as pd

from jaxsim.core import random
from jaxsim.core.actor import check_agent
from jaxsim.core.env import Env
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.pytree import PyTree, field
from jaxsim.envs.recogym import RecoGym, sampling
from jaxsim.envs.recogym.strategies import Deterministic
from jaxsim.search import Searcher


def _check_catalogue(agent: Any, products: int, env: Env) -> None:
    if getattr(env.action_space, "n", None) != products:
        raise InputError(
            f"This {type(agent).__name__} was fitted to {products:,} products, but the env's "
            f"actions are {env.action_space}. Fit it again with this env."
        )


class Proportional(PyTree):
    """Draws each product in proportion to a count, whoever the user is."""

    bounds: jax.Array  # int32 [P + 1]: 0, then the running total of the counts

    def check(self, env: Env) -> None:
        _check_catalogue(self, len(self.bounds) - 1, env)

    def __call__(self, env: Env, state: Any, key: jax.Array) -> jax.Array:
        ticket = random.randint(key, self.bounds[-1])
        return jnp.searchsorted(self.bounds[1:], ticket, side="right").astype(jnp.int32)

    def probabilities(self, env: Env, state: Any) -> jax.Array:
        return jnp.float32(jnp.diff(self.bounds)) / jnp.float32(self.bounds[-1])


class ByLastView(Deterministic):
    """Looks up the ad for the product that the user viewed last."""

    ads: jax.Array  # int32 [P + 1]. The last entry is for a user with no view, whose last is -1.

    def check(self, env: Env) -> None:
        _check_catalogue(self, len(self.ads) - 1, env)

    def choice(self, env: Env, state: Any) -> jax.Array:
        return jnp.asarray(self.ads)[env.observe(state)["last_view"]]


class LinearPolicy(PyTree):
    """Scores M products by the user's view shares, then shows the best or draws from a softmax."""

    num_products: int
    products: jax.Array  # int32 [M]
    weights: jax.Array  # float32 [M + 1, M]: from each share, and last from a constant, to scores
    greedy: bool

    def check(self, env: Env) -> None:
        _check_catalogue(self, self.num_products, env)

    def _scores(self, env: Env, state: Any) -> jax.Array:
        counts = env.observe(state)["view_counts"]
        shares = counts[self.products] / jnp.maximum(counts.sum(), 1)
        return jnp.matmul(shares, self.weights[:-1], precision="highest") + self.weights[-1]

    def __call__(self, env: Env, state: Any, key: jax.Array) -> jax.Array:
        scores = self._scores(env, state)
        slot = scores.argmax() if self.greedy else sampling.weighted(key, jax.nn.softmax(scores))
        return jnp.asarray(self.products)[slot]

    def probabilities(self, env: Env, state: Any) -> jax.Array:
        scores = self._scores(env, state)
        if self.greedy:
            best = jnp.asarray(self.products)[scores.argmax()]
            return jax.nn.one_hot(best, self.num_products, dtype=jnp.float32)
        nothing = jnp.zeros(self.num_products, jnp.float32)
        return nothing.at[self.products].set(jax.nn.softmax(scores))


class EpsilonGreedy(PyTree):
    """Follows `agent`, but with chance `epsilon` shows a product drawn uniformly instead.

    That product is one of the others, unless `explore_all`. `agent` may still need fitting.
    """

    agent: Any
    epsilon: float = field(default=0.01, low=0, high=1)
    explore_all: bool = False

    @property
    def sees_state(self) -> bool:
        return sees_state(self.agent)

    def fit(self, env: RecoGym, logs: pd.DataFrame) -> "EpsilonGreedy":
        """The same exploration, around its agent fitted to these logs."""
        return self.replace(agent=self.agent.fit(env, logs)) if learns(self.agent) else self

    def check(self, env: Env) -> None:
        check_fitted(env, self.agent)

    # As properties, these two exist only if the inner agent has them.
    @property
    def reset(self) -> Callable[..., "EpsilonGreedy"]:
        return self._forward(self.agent.reset)

    @property
    def update(self) -> Callable[..., "EpsilonGreedy"]:
        return self._forward(self.agent.update)

    def _forward(self, method: Callable[..., Any]) -> Callable[..., "EpsilonGreedy"]:
        return lambda *arguments: self.replace(agent=method(*arguments))

    def _choices(self, env: RecoGym) -> tuple[int, int]:
        """Exploring steps round the catalogue. The least step, and how many there are."""
        least = 0 if self.explore_all or env.num_products == 1 else 1
        return least, env.num_products - least

    def __call__(self, env: RecoGym, state: Any, key: jax.Array) -> jax.Array:
        own_key, coin_key, step_key = (random.fold_in(key, use) for use in range(3))
        action, (least, count) = jnp.int32(self.agent(env, state, own_key)), self._choices(env)
        explored = (action + least + random.randint(step_key, count)) % env.num_products
        return jnp.where(random.uniform(coin_key) < self.epsilon, explored, action)

    def probabilities(self, env: RecoGym, state: Any) -> jax.Array:
        own, (least, count) = _probabilities(self.agent, env, state), self._choices(env)
        epsilon = jnp.float32(self.epsilon)
        return jnp.minimum((1 - epsilon) * own + epsilon * (1 - least * own) / count, 1)


def _probabilities(agent: Any, env: RecoGym, state: Any) -> jax.Array:
    """An agent that does not say must be certain, which it is if it never touches its key."""
    if hasattr(agent, "probabilities"):
        return agent.probabilities(env, state)
    key = jax.random.key(0)
    trace = jax.make_jaxpr(lambda key: agent(env, state, key))(key).jaxpr
    if any(used is trace.invars[0] for equation in trace.eqns for used in equation.invars):
        raise InputTypeError(
            f"{getattr(agent, '__name__', type(agent).__name__)} uses its key, so its propensities "
            "are unknown. Give it a method probabilities(env, state), with one for each product."
        )
    return jax.nn.one_hot(agent(env, state, key), env.num_products, dtype=jnp.float32)


def learns(agent: Any) -> bool:
    """Whether `agent.fit(env, logs)` has anything to do."""
    if isinstance(agent, EpsilonGreedy):
        return learns(agent.agent)
    return hasattr(agent, "fit") and not isinstance(agent, type)


def sees_state(agent: Any) -> bool:
    """Whether the agent reads the hidden taste, as the oracle and every planner do."""
    return isinstance(agent, Searcher) or bool(getattr(agent, "sees_state", False))


def check_fitted(env: Env, agent: Any) -> None:
    if hasattr(agent, "fit") and not callable(agent):
        raise InputTypeError(f"{agent!r} is not an agent yet. Use what its fit(env, logs) returns.")
    check_agent(env, agent)


def with_probabilities(env: Env, agent: Any) -> Any:
    """The checked agent, in a form that has `probabilities`."""
    check_fitted(env, agent)
    return agent if hasattr(agent, "probabilities") else EpsilonGreedy(agent=agent, epsilon=0)
