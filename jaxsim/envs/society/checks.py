"""Checks on ids and arrays that users pass. Traced values have only their shapes checked."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.pytree import is_traced
from jaxsim.core.settings import check_range
from jaxsim.envs.society.vectors import NONE


def as_array(value: Any) -> Any:
    return jnp.asarray(value) if is_traced(value) else np.asarray(value)


def ids(name: str, value: Any, count: int, low: int = 0) -> jax.Array:
    """`value` as int32, if it holds only whole numbers from `low` to `count` - 1."""
    array = as_array(value)
    if array.size and array.dtype.kind not in "iu":
        raise InputTypeError(f"{name} must hold whole numbers, but it is {value!r}.")
    if isinstance(array, np.ndarray) and (outside := (array < low) | (array >= count)).any():
        raise InputError(f"{name} holds {array[outside][0]}, but ids run from 0 to {count - 1:,}.")
    return jnp.asarray(array, jnp.int32)


def pairs(name: str, value: Any, count: int) -> jax.Array:
    """int32 [L, 2] of users. NONE is padding."""
    links = ids(name, value, count, NONE)
    if links.size and (links.ndim != 2 or links.shape[1] != 2):
        raise InputError(
            f"{name} must be pairs of users, such as [(0, 1), (1, 2)], but its shape is "
            f"{links.shape}."
        )
    return links.reshape(-1, 2)


def floats(name: str, value: Any, shape: tuple[int, ...], low: float, high: float) -> jax.Array:
    """`value` as float32, broadcast to `shape`."""
    check_range(name, value, low, high)
    return for_users(name, jnp.asarray(value, jnp.float32), shape)


def for_users(name: str, array: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """A row for each user, from that or from one row for all."""
    if array.shape not in (shape, shape[1:]):
        raise InputError(
            f"{name} must have shape {shape[1:]} or, with one for each of the {shape[0]:,} "
            f"users, {shape}. Its shape is {array.shape}."
        )
    return jnp.broadcast_to(array, shape)
