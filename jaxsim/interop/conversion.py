"""Our spaces as Gymnasium's, and arrays as members of them."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from jaxsim.core import spaces


def to_gymnasium_space(space: spaces.Space, flags: Any = bool) -> gymnasium.Space:
    """Discrete spaces take Gymnasium's int64. A `Box` keeps its dtype, with `flags` for bool."""
    if isinstance(space, Mapping):
        return gymnasium.spaces.Dict({k: to_gymnasium_space(v, flags) for k, v in space.items()})
    if isinstance(space, spaces.Discrete):
        return gymnasium.spaces.Discrete(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return gymnasium.spaces.MultiDiscrete(space.nvec)
    dtype: Any = np.dtype(flags) if space.dtype == bool else space.dtype
    low, high = (_bound(bound, space.shape, dtype) for bound in (space.low, space.high))
    return gymnasium.spaces.Box(low, high, space.shape, dtype)


def _bound(bound: Any, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    bound = np.full(shape, bound)
    if dtype.kind not in "iu" or bound.dtype.kind != "f":
        return bound.astype(dtype)
    whole = np.where(np.isfinite(bound), bound, 0).astype(dtype)
    whole[bound == -np.inf], whole[bound == np.inf] = np.iinfo(dtype).min, np.iinfo(dtype).max
    return whole


def batch_of(space: Any, arrays: Any) -> Any:
    """New, writable arrays in the dtypes of a Gymnasium space, with their axis of lanes."""
    if isinstance(arrays, dict):
        return {name: batch_of(part, arrays[name]) for name, part in space.spaces.items()}
    return arrays.astype(space.dtype)


def one_of(space: Any, arrays: Any, lane: int = 0) -> Any:
    """One lane of `arrays`, as a new, writable member of a Gymnasium space."""
    if isinstance(arrays, dict):
        return {name: one_of(part, arrays[name], lane) for name, part in space.spaces.items()}
    array = arrays[lane, ...].astype(space.dtype)
    return array[()] if isinstance(space, gymnasium.spaces.Discrete) else array


def each_of(space: Any, arrays: Any, lanes: np.ndarray) -> list[Any]:
    """`one_of` for each lane marked True, with one copy for them all."""
    if isinstance(arrays, dict):
        parts = [each_of(part, arrays[name], lanes) for name, part in space.spaces.items()]
        return [dict(zip(space.spaces, member, strict=True)) for member in zip(*parts, strict=True)]
    members = arrays[lanes].astype(space.dtype, copy=False)
    scalar_box = isinstance(space, gymnasium.spaces.Box) and not space.shape
    return list(map(np.asarray, members) if scalar_box else members)
