"""Let all the lanes of a `vmap` take one branch, or leave one loop, together."""

from collections.abc import Callable
from typing import Any

import jax

from jaxsim.core.devices import on_cpu


@jax.custom_batching.custom_vmap
def in_any_lane(flag: jax.Array) -> jax.Array:
    """Whether the flag is raised in this lane or in any other, of every enclosing `vmap`.

    A `cond` or a `while_loop` on it stays a real one. What it guards must do no harm in a lane
    whose own flag is down.
    """
    return flag


@in_any_lane.def_vmap
def _over_lanes(lanes: int, batched: Any, flags: jax.Array) -> tuple[jax.Array, bool]:
    return in_any_lane(flags.any(axis=0)), False


def if_any_lane(
    flag: jax.Array, work: Callable[..., Any], shortcut: Callable[..., Any], *operands: Any
) -> Any:
    """`work(*operands)`, or, if no lane raises the flag, a `shortcut` to the same result.

    An accelerator always does the work: to branch, it must wait for the host.
    """
    if not on_cpu():
        return work(*operands)
    return jax.lax.cond(in_any_lane(flag), work, shortcut, *operands)
