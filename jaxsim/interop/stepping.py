"""The compiled programs behind the adapters: a step of every lane, and a restart of some.

They take and return flat lists of arrays, and as few as they can: for a cheap env, walking pytrees
and allocating results costs more than the step.
"""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import batch as batches
from jaxsim.core.batch import Batch
from jaxsim.core.devices import SHARED, SPLIT, sharded
from jaxsim.core.env import Env, overrides
from jaxsim.core.spaces import Discrete

Autoreset: TypeAlias = Literal["NextStep", "SameStep", "Disabled"]


class View(NamedTuple):
    """What an agent is shown. Every array has a leading axis of lanes."""

    observation: Any
    legal: Any  # None where the env forbids no action
    player: Any  # None in a one-player env


class Outcome(NamedTuple):
    reward: Any
    terminated: Any
    truncated: Any
    view: View
    final: View | None  # from before a reset in the same step


class Programs(NamedTuple):
    """Each maps the env's leaves, the batch's leaves and an input to new leaves and a report."""

    step: Callable[..., tuple[list[jax.Array], tuple[Any, ...]]]
    restart: Callable[..., tuple[list[jax.Array], tuple[Any, ...]]]


@functools.lru_cache(maxsize=64)
def programs(
    env_layout: Any, batch_layout: Any, num_envs: int, devices: int, autoreset: Autoreset
) -> Programs:
    """Adapters of the same shape share these, so a second one compiles nothing."""

    def compiled(function: Callable[..., tuple[Batch, Any]]) -> Callable[..., Any]:
        def flat(env_leaves: list[Any], batch_leaves: list[Any], given: Any) -> Any:
            spec = batches.batch_spec()
            batch, report = sharded(function, devices, (SHARED, spec, SPLIT), (spec, SPLIT))(
                env_layout.unflatten(env_leaves), batch_layout.unflatten(batch_leaves), given
            )
            return jax.tree.leaves(batch), report

        return jax.jit(flat)

    return Programs(
        step=compiled(functools.partial(_step, stride=num_envs, autoreset=autoreset)),
        restart=compiled(functools.partial(_restart, stride=num_envs)),
    )


def _step(
    env: Env, batch: Batch, actions: Any, stride: int, autoreset: Autoreset
) -> tuple[Batch, tuple[Any, ...]]:
    ended = jnp.logical_or(*_endings(env, batch)) & (batch.steps > 0)
    batch, reward = batches.advance(env, batch, actions)
    terminated, truncated = _endings(env, batch)
    final = None
    if autoreset == "NextStep":
        reward = jnp.where(ended, 0, reward)
        terminated, truncated = terminated & ~ended, truncated & ~ended
        # An episode that is over as it starts takes no step, but must show its end flag once.
        batch = batch.replace(steps=jnp.maximum(batch.steps, 1))
        batch = _move_on(env, batch, ended, stride)
    elif autoreset == "SameStep":
        final = _view(env, batch)
        batch = _move_on(env, batch, terminated | truncated, stride)
    return batch, (reward, terminated, truncated, _view(env, batch), final)


def _restart(env: Env, batch: Batch, lanes: jax.Array, stride: int) -> tuple[Batch, Any]:
    batch = _move_on(env, batch, lanes, stride)
    return batch, _view(env, batch)


def _endings(env: Env, batch: Batch) -> tuple[jax.Array, jax.Array]:
    terminated = batches.finished(env, batch)
    if env.max_steps is None:
        return terminated, jnp.zeros_like(terminated)
    return terminated, ~terminated & (batch.steps >= env.max_steps)


def _move_on(env: Env, batch: Batch, lanes: jax.Array, stride: int) -> Batch:
    episode = batch.episode + np.uint32(stride)
    return batches.restart(env, batch, lanes, episode, batch.era + (episode < batch.episode))


def _view(env: Env, batch: Batch) -> tuple[Any, Any, Any]:
    def view(state: Any) -> tuple[Any, Any, Any]:
        legal = player = None
        if overrides(env, "legal") and isinstance(env.action_space, Discrete):
            # A finished state ignores its action, and an empty mask makes a NaN of a softmax.
            legal = jnp.logical_or(jnp.asarray(env.legal(state)), env.terminal(state))
        if overrides(env, "player"):
            player = env.player(state)
        return env.observe(state), legal, player

    return jax.vmap(view)(batch.state)
