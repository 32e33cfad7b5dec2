"""Spaces: the shapes, types and bounds of actions and observations."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random
from jaxsim.core.errors import InputError, check_count


@dataclasses.dataclass(frozen=True)
class Discrete:
    """One integer from 0 to `n` - 1."""

    n: int
    shape = ()
    dtype = np.dtype(np.int32)
    low = 0

    def __post_init__(self) -> None:
        check_count("Discrete's n", self.n)

    @property
    def high(self) -> int:
        """The largest member."""
        return self.n - 1

    def sample(self, key: jax.Array) -> jax.Array:
        """A uniform draw."""
        return random.randint(key, self.n)


class MultiDiscrete:
    """An array of integers, each from 0 to its entry in `nvec`, less one."""

    dtype = np.dtype(np.int32)
    low = 0

    def __init__(self, nvec: Sequence[Any] | np.ndarray) -> None:
        self.nvec = np.asarray(nvec)
        if self.nvec.dtype.kind not in "iu" or np.any(self.nvec < 1):
            raise InputError(f"MultiDiscrete takes whole numbers of at least 1, not {nvec!r}.")
        self.nvec = _bound(self.nvec, self.dtype)
        self.shape: tuple[int, ...] = self.nvec.shape
        self.high = self.nvec - 1

    def sample(self, key: jax.Array) -> jax.Array:
        """A uniform draw of each entry."""
        return random.randint(key, self.nvec, self.shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MultiDiscrete) and np.array_equal(self.nvec, other.nvec)

    def __hash__(self) -> int:
        return hash(self.shape)

    def __repr__(self) -> str:
        return f"MultiDiscrete({np.array2string(self.nvec, separator=', ')})"


class Box:
    """An array with each entry from `low` to `high`, both included. Bounds may be infinite."""

    def __init__(
        self, low: Any, high: Any, shape: Sequence[int] | None = None, dtype: Any = np.float32
    ) -> None:
        self.dtype = np.dtype(dtype)
        self.low, self.high = _bound(low, self.dtype), _bound(high, self.dtype)
        self.shape = _box_shape(self.low.shape, self.high.shape, shape)
        concrete = isinstance(self.low, np.ndarray) and isinstance(self.high, np.ndarray)
        if concrete and not np.all(self.low <= self.high):
            raise InputError(f"Box's low must be at most its high, but they are {low} and {high}.")

    def sample(self, key: jax.Array) -> jax.Array:
        """Uniform between finite bounds; otherwise normal, folded away from a finite bound."""
        if not jnp.issubdtype(self.dtype, jnp.floating):
            low = jnp.asarray(self.low, jnp.int32)
            span = jnp.asarray(self.high, jnp.int32) - low + 1
            return (low + random.randint(key, span, self.shape)).astype(self.dtype)
        low, high = jnp.asarray(self.low, jnp.float32), jnp.asarray(self.high, jnp.float32)
        unit = random.uniform(key, self.shape)
        normal = jax.scipy.special.ndtri(jnp.maximum(unit, 2.0**-25))
        value = jnp.where(
            jnp.isfinite(low),
            jnp.where(jnp.isfinite(high), low + (high - low) * unit, low + jnp.abs(normal)),
            jnp.where(jnp.isfinite(high), high - jnp.abs(normal), normal),
        )
        return value.astype(self.dtype)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Box)
            and (self.shape, self.dtype) == (other.shape, other.dtype)
            and bool(np.all(self.low == other.low) and np.all(self.high == other.high))
        )

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"Box({self.low.min()!s}, {self.high.max()!s}, {self.shape}, {self.dtype})"


def _bound(value: Any, dtype: np.dtype) -> Any:
    """In 32 bits, unless a space of `dtype` needs more. A traced bound stays traced.

    JAX remembers a 64-bit NumPy array that it has met with x64 on, and fails on it with x64 off.
    """
    if isinstance(value, jax.core.Tracer):
        return value
    bound = np.asarray(value)
    if bound.dtype.itemsize <= 4 or dtype.itemsize > 4:
        return bound
    with np.errstate(over="ignore"):
        narrow = bound.astype(f"{bound.dtype.kind}4")
    return narrow if dtype.kind == bound.dtype.kind == "f" or (narrow == bound).all() else bound


def _box_shape(low: tuple[int, ...], high: tuple[int, ...], shape: Any) -> tuple[int, ...]:
    try:
        implied = np.broadcast_shapes(low, high)
        return (
            implied if shape is None else np.broadcast_to(np.broadcast_to(0, implied), shape).shape
        )
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Box's bounds have shapes {low} and {high}, and its shape is {shape!r}. Give bounds "
            "that broadcast to a shape of whole numbers, as in Box(0, 1, (3,))."
        ) from error


class Dict(dict[str, Any]):
    """Named spaces. A plain dict serves as well, but has no `sample` method."""

    def sample(self, key: jax.Array) -> dict[str, Any]:
        """A draw from each part."""
        return {
            name: sample(self[name], random.fold_in(key, index))
            for index, name in enumerate(sorted(self))
        }


Space: TypeAlias = Discrete | MultiDiscrete | Box | Mapping[str, Any]


def sample(space: Space, key: jax.Array) -> Any:
    """A random member of any space, a plain dict of spaces included."""
    return (Dict(space) if isinstance(space, Mapping) else space).sample(key)


def with_arrays(space: Space, value: Any) -> Any:
    """`value`, with each list that stands for an array made into one. The rest is for `misfit`."""
    if isinstance(space, Mapping) and isinstance(value, Mapping):
        return {k: with_arrays(space[k], v) if k in space else v for k, v in value.items()}
    if not isinstance(value, list | tuple):
        return value
    traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))
    try:
        return jnp.asarray(value) if traced else np.asarray(value)
    except (TypeError, ValueError):
        return value


def misfit(space: Space, value: Any, name: str, batch: tuple[int, ...] = ()) -> str | None:
    """Why `value`, with leading axes `batch`, is not in `space`; None if it is.

    Of a traced value, only the shape and the kind of number can be checked.
    """
    if isinstance(space, Mapping):
        if not isinstance(value, Mapping) or set(value) != set(space):
            given = sorted(value) if isinstance(value, Mapping) else type(value).__name__
            return f"{name} must be a dict with the keys {sorted(space)}, not {given}"
        reasons = (misfit(space[k], value[k], f"{name}[{k!r}]", batch) for k in space)
        return next(filter(None, reasons), None)
    value = with_arrays(space, value)
    if isinstance(value, list | tuple | Mapping):
        return f"{name} must be one array, but it is a {type(value).__name__}"
    array = value if isinstance(value, jax.core.Tracer) else np.asarray(value)
    if array.shape != (*batch, *space.shape):
        return f"{name} has shape {array.shape}, but must have shape {(*batch, *space.shape)}"
    if array.dtype.kind not in ("biuf" if space.dtype.kind == "f" else "biu"):
        return f"{name} has dtype {array.dtype}, but {space} holds {space.dtype}"
    if any(isinstance(x, jax.core.Tracer) for x in (array, space.low, space.high)):
        return None
    low, high = space.low, space.high
    if space.dtype.kind == "f":  # Compare in one precision: 0.1 as a float32 exceeds 0.1.
        array, low, high = (np.asarray(x, space.dtype) for x in (array, low, high))
    outside = ~((array >= low) & (array <= high))
    if outside.any():
        return f"{name} holds {array[outside][0]}, which is outside {_describe(space)}"
    return None


def check_member(space: Space, value: Any, name: str, batch: tuple[int, ...] = ()) -> None:
    if reason := misfit(space, value, name, batch):
        raise InputError(f"{reason}.")


def _describe(space: Discrete | MultiDiscrete | Box) -> str:
    return f"the range 0 to {space.high}" if isinstance(space, Discrete) else repr(space)
