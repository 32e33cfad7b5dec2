"""Planes of one bit a cell, as uint32 [words], with cell i in bit i % 32 of word i // 32.

Rows follow one another with no gap, so a grid of any shape fills its words.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.fusion import stored
from jaxsim.envs.automata.lattice import Lattice

BITS = 32
_VECTOR = 8  # words. On a CPU, a word left over costs as much as a whole vector of them.
_EACH_BIT = np.uint32(1) << np.arange(BITS, dtype=np.uint32)


def _starts(lattice: Lattice) -> jax.Array:
    """int32 [words]: the number of each word's first cell."""
    words = -(-lattice.height * lattice.width // (BITS * _VECTOR)) * _VECTOR
    return jnp.arange(words, dtype=jnp.int32) * BITS


def _shifted(bits: Any, places: jax.Array) -> jax.Array:
    """0 if `places` is negative, or 32 or more."""
    return jnp.uint32(bits) << places.astype(jnp.uint32)


def single(lattice: Lattice, cell: jax.Array) -> jax.Array:
    """The plane with the cell of this number set, or with none if it is negative."""
    return _shifted(1, cell - _starts(lattice))


def _top_rows(lattice: Lattice, rows: int) -> jax.Array:
    return _shifted(1, jnp.maximum(rows * lattice.width - _starts(lattice), 0)) - 1


def _column(lattice: Lattice, column: int) -> jax.Array:
    comb = sum(1 << place for place in range(0, BITS, lattice.width))
    return stored(_shifted(comb, (column - _starts(lattice)) % lattice.width))


def full(lattice: Lattice) -> jax.Array:
    """The plane with every cell set. Bits past the last stay clear."""
    return _top_rows(lattice, lattice.height)


def pack(lattice: Lattice, cells: jax.Array) -> jax.Array:
    """From bool [H, W]."""
    padded = jnp.pad(cells.ravel(), (0, BITS * len(_starts(lattice)) - cells.size))
    return (padded.reshape(-1, BITS) * _EACH_BIT).sum(axis=1, dtype=jnp.uint32)


def unpack(lattice: Lattice, *planes: jax.Array) -> jax.Array:
    """To int8 [..., H, W], whose bit k comes from plane k."""
    batch, height, width = planes[0].shape[:-1], lattice.height, lattice.width
    cells = sum(
        jnp.where(plane[..., None] & _EACH_BIT != 0, np.int8(1 << bit), np.int8(0))
        for bit, plane in enumerate(planes)
    )
    cells = stored(jnp.asarray(cells)).reshape(*batch, -1)
    return cells[..., : height * width].reshape(*batch, height, width)


def count(plane: jax.Array, less: jax.Array | int = 0) -> jax.Array:
    """How many cells are set, less those set in a second plane."""
    more, fewer = (jnp.bitwise_count(each).astype(jnp.int32) for each in (plane, less))
    return (more - fewer).sum(dtype=jnp.int32)


def beside(lattice: Lattice, plane: jax.Array) -> jax.Array:
    """The cells that have a neighbour set. It may set bits past the last cell too."""
    height, width = lattice.height, lattice.width
    # From the last row to the first, going on through the spare bits.
    over_the_end = width + BITS * len(plane) - height * width

    def either_side(
        ahead: Callable[[int], jax.Array], step: int, wrap: int, first: jax.Array, last: jax.Array
    ) -> jax.Array:
        """Along one axis: a neighbour is `step` bits on or, from the `last` cells, `wrap`."""
        inside = ahead(-step) & ~first | ahead(step) & ~last
        if lattice.edges == "open":
            return inside
        return inside | ahead(-wrap) & first | ahead(wrap) & last

    ahead = _ring(plane, over_the_end)
    across = either_side(ahead, 1, 1 - width, _column(lattice, 0), _column(lattice, width - 1))
    if lattice.neighbours == 8:
        ahead = _ring(plane | across, over_the_end)
    top, bottom = _top_rows(lattice, 1), ~_top_rows(lattice, height - 1)
    return across | either_side(ahead, width, over_the_end, top, bottom)


def _ring(plane: jax.Array, reach: int) -> Callable[[int], jax.Array]:
    """Join the plane's ends, and look round them, by up to `reach` bits either way."""
    words, margin = len(plane), min(reach // BITS + 1, len(plane))
    # Fused into its readers, a `roll` or `pad` would branch at every word.
    ring = stored(jnp.concatenate(stored([plane[-margin:], plane, plane[:margin]])))

    def ahead(distance: int) -> jax.Array:
        start, places = divmod(margin * BITS + distance, BITS)
        low = ring[start : start + words] >> places
        return low | ring[start + 1 : start + 1 + words] << BITS - places if places else low

    return ahead
