"""A small pytree as one array, to pass in and out of `jit`.

Each array that crosses costs about a microsecond, which is most of a call for a small batch.
"""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

_MOST_WORDS = 1024  # Past this, copying them costs more than it saves.


class _Place(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype
    start: int  # in words
    strides: tuple[int, ...]  # in bytes


@dataclasses.dataclass(frozen=True, eq=False)
class _Layout:
    structure: Any
    places: tuple[_Place, ...] | None  # None: left apart


@functools.partial(jax.tree_util.register_dataclass, data_fields=["arrays"], meta_fields=["layout"])
@dataclasses.dataclass(slots=True)
class Packed:
    arrays: list[Any]
    layout: _Layout


def pack(tree: Any, merge: bool) -> Packed:
    """Leaves stay apart if they are large, or of a dtype that an int32 cannot carry."""
    leaves, structure = jax.tree.flatten(tree)
    leaves = [jnp.asarray(leaf) for leaf in leaves]
    small = 0 < sum(leaf.size for leaf in leaves) <= _MOST_WORDS
    if not (merge and small and all(_fits_a_word(leaf.dtype) for leaf in leaves)):
        return Packed(leaves, _layout(structure, None))
    words = [x.view(np.int32) if x.dtype.itemsize == 4 else x.astype(np.int32) for x in leaves]
    forms = tuple((leaf.shape, leaf.dtype) for leaf in leaves)
    return Packed([jnp.concatenate([part.ravel() for part in words])], _layout(structure, forms))


def unpack(packed: Packed) -> Any:
    leaves, places = packed.arrays, packed.layout.places
    if places is not None:
        leaves = [_cut(leaves[0], place) for place in places]
    return packed.layout.structure.unflatten(leaves)


def _cut(words: jax.Array, place: _Place) -> jax.Array:
    part = words[place.start : place.start + math.prod(place.shape)].reshape(place.shape)
    return part.view(place.dtype) if place.dtype.itemsize == 4 else part.astype(place.dtype)


def read(packed: Packed) -> Any:
    """`unpack` on the host, as read-only NumPy views. A narrow entry is its word's first bytes."""
    leaves, places = [np.asarray(array) for array in packed.arrays], packed.layout.places
    if places is not None:
        words = leaves[0]
        leaves = [np.ndarray(shape, dtype, words, 4 * at, by) for shape, dtype, at, by in places]
    return packed.layout.structure.unflatten(leaves)


def _fits_a_word(dtype: Any) -> bool:
    return dtype == np.float32 or (getattr(dtype, "kind", "?") in "biu" and dtype.itemsize <= 4)


@functools.cache
def _layout(structure: Any, forms: tuple[tuple[tuple[int, ...], np.dtype], ...] | None) -> _Layout:
    """One object for each, so that `jit` compares them by identity."""
    if forms is None:
        return _Layout(structure, None)
    places, start = [], 0
    for shape, dtype in forms:
        places.append(_Place(shape, dtype, start, np.empty(shape, np.int32).strides))
        start += math.prod(shape)
    return _Layout(structure, tuple(places))
