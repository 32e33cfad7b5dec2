"""The move of an agent that knows nothing, for baselines, openings and playouts."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import random, spaces
from jaxsim.core.env import Env, overrides


def random_action(env: Env, state: Any, key: jax.Array) -> Any:
    """Drawn uniformly from the legal actions."""
    legal = env.legal(state) if overrides(env, "legal") else None
    if legal is None:
        return spaces.sample(env.action_space, key)
    return random.choose(key, jnp.asarray(legal))
