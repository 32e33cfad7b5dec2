"""Recommenders that need no training."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp

from jaxsim.core.pytree import PyTree
from jaxsim.envs.recogym import sampling


class Deterministic(PyTree):
    """A recommender that always makes the same choice in the same state."""

    def choice(self, env: Any, state: Any) -> jax.Array:
        """The product to show."""
        raise NotImplementedError

    def __call__(self, env: Any, state: Any, key: jax.Array) -> jax.Array:
        return self.choice(env, state).astype(jnp.int32)

    def probabilities(self, env: Any, state: Any) -> jax.Array:
        return jax.nn.one_hot(self.choice(env, state), env.num_products, dtype=jnp.float32)


class Oracle(Deterministic):
    """Reads the hidden taste, and shows the ad most likely to be clicked: a ceiling for others."""

    sees_state: ClassVar[bool] = True

    def choice(self, env: Any, state: Any) -> jax.Array:
        return env.click_scores(state.user.omega).argmax()


class LastViewed(Deterministic):
    """Shows the product that the user viewed last, or product 0 if there is none."""

    def choice(self, env: Any, state: Any) -> jax.Array:
        return jnp.maximum(env.observe(state)["last_view"], 0)


class UserPopularity(PyTree):
    """Draws in proportion to this user's own views or, if `greedy`, among their most viewed."""

    greedy: bool = False

    def _weights(self, counts: jax.Array) -> jax.Array:
        return (counts == counts.max()).astype(jnp.float32) if self.greedy else counts

    def __call__(self, env: Any, state: Any, key: jax.Array) -> jax.Array:
        seen = env.observe(state)
        drawn = sampling.weighted(key, self._weights(seen["view_counts"]))
        return jnp.where(seen["last_view"] < 0, env.action_space.sample(key), drawn)

    def probabilities(self, env: Any, state: Any) -> jax.Array:
        seen = env.observe(state)
        weights = self._weights(seen["view_counts"])
        uniform = jnp.float32(1 / env.num_products)
        return jnp.where(seen["last_view"] < 0, uniform, weights / weights.sum())
