"""The keys that the driver would hand to a user's events, so that user i here is its episode i."""

import jax
import jax.numpy as jnp

from jaxsim.core.batch import Stream, episode_keys
from jaxsim.envs.recogym.events import BANDIT, User


def arrival_key(seed: jax.Array, number: jax.Array) -> jax.Array:
    return episode_keys(seed, Stream.INIT, number, jnp.zeros_like(number))


def event_key(seed: jax.Array, number: jax.Array, user: User) -> jax.Array:
    """A step is an ad and the views that follow it. Earlier views belong to `init`."""
    step = user.ads - (user.phase != BANDIT)
    chance = episode_keys(seed, Stream.CHANCE, number, jnp.zeros_like(number), step)
    return jnp.where(step < 0, arrival_key(seed, number), chance)
