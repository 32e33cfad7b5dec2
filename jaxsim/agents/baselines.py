"""Agents that suit any environment and know nothing of it."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import spaces
from jaxsim.core.env import Env
from jaxsim.core.errors import InputError
from jaxsim.core.pytree import PyTree
from jaxsim.core.random_play import random_action


def _action_count(env: Env) -> int:
    if not isinstance(env.action_space, spaces.Discrete):
        raise InputError(f"Probabilities need Discrete actions, not {env.action_space}.")
    return env.action_space.n


class Random(PyTree):
    """Draws uniformly from the legal actions."""

    def __call__(self, env: Env, state: Any, key: jax.Array) -> Any:
        return random_action(env, state, key)

    def probabilities(self, env: Env, state: Any) -> jax.Array:
        legal = jnp.ones(_action_count(env), jnp.float32) * jnp.asarray(env.legal(state))
        return legal / jnp.maximum(legal.sum(), 1)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Constant:
    """Always takes the same action."""

    action: Any

    def __call__(self, env: Env, state: Any, key: jax.Array) -> Any:
        return jax.tree.map(jnp.asarray, spaces.with_arrays(env.action_space, self.action))

    def check(self, env: Env) -> None:
        spaces.check_member(env.action_space, self.action, "Constant's action")

    def probabilities(self, env: Env, state: Any) -> jax.Array:
        return jax.nn.one_hot(self.action, _action_count(env), dtype=jnp.float32)
