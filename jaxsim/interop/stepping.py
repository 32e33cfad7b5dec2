"""The compiled programs behind the adapters: a step of every lane, and a restart of some."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp

from jaxsim.core import batch as batches
from jaxsim.core.batch import Batch
from jaxsim.core.devices import SHARED, SPLIT, sharded
from jaxsim.core.env import Env, overrides
from jaxsim.core.spaces import Discrete
from jaxsim.interop.packing import Packed, pack, unpack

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
    """Each maps a packed env, a packed batch and an input to a packed batch and report."""

    step: Callable[[Packed, Packed, Any], tuple[Packed, Packed]]
    restart: Callable[[Packed, Packed, Any], tuple[Packed, Packed]]


@functools.cache
def programs(num_envs: int, devices: int, autoreset: Autoreset, cut_off: int | None) -> Programs:
    """Adapters share these, so a second one of the same shape compiles nothing."""

    def compiled(function: Callable[..., tuple[Batch, Any]]) -> Callable[..., Any]:
        def call(env: Packed, batch: Packed, given: Any) -> tuple[Packed, Packed]:
            spec = batches.batch_spec()
            lifted = sharded(function, devices, (SHARED, spec, SPLIT), (spec, SPLIT))
            following, report = lifted(unpack(env), unpack(batch), given)
            return pack(following, devices == 1), pack(report, devices == 1)

        return jax.jit(call)

    return Programs(
        step=compiled(
            functools.partial(_step, stride=num_envs, autoreset=autoreset, cut_off=cut_off)
        ),
        restart=compiled(functools.partial(_restart, stride=num_envs)),
    )


def _step(
    env: Env, batch: Batch, actions: Any, stride: int, autoreset: Autoreset, cut_off: int | None
) -> tuple[Batch, tuple[Any, ...]]:
    ended = jnp.logical_or(*_endings(env, batch, cut_off)) & (batch.steps > 0)
    batch, reward = batches.advance(env, batch, actions)
    terminated, truncated = _endings(env, batch, cut_off)
    final = None
    if autoreset == "NextStep":
        reward = jnp.where(ended, 0, reward)
        terminated, truncated = terminated & ~ended, truncated & ~ended
        # An episode that is over as it starts takes no step, but must show its end flag once.
        batch = batch.replace(steps=jnp.maximum(batch.steps, 1))
        batch = batches.move_on(env, batch, ended, stride)
    elif autoreset == "SameStep":
        final = _view(env, batch)
        batch = batches.move_on(env, batch, terminated | truncated, stride)
    return batch, (reward, terminated, truncated, _view(env, batch), final)


def _endings(env: Env, batch: Batch, cut_off: int | None) -> tuple[jax.Array, jax.Array]:
    terminated, truncated = batches.endings(env, batch)
    if cut_off is not None:
        truncated |= ~terminated & (batch.steps >= cut_off)
    return terminated, truncated


def _restart(env: Env, batch: Batch, lanes: jax.Array, stride: int) -> tuple[Batch, Any]:
    batch = batches.move_on(env, batch, lanes, stride)
    return batch, _view(env, batch)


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
