"""Planes of one bit a cell: uint32 [ceil(H / 32), W], with row r in bit r % 32 of word r // 32.

Bits run down the columns, so the last axis stays long enough for vector instructions.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.envs.automata import lattice

BITS = 32


def _last_bits(height: int) -> np.ndarray:
    """uint32 [words, 1]: the highest bit in use."""
    return np.minimum(np.arange(height, 0, -BITS), BITS).astype(np.uint32)[:, None] - 1


def full(height: int, width: int) -> jax.Array:
    """The plane with every cell set. Bits past the last row stay clear."""
    words = ~np.uint32(0) >> (BITS - 1 - _last_bits(height))
    return jnp.broadcast_to(words, (len(words), width))


def single(row: jax.Array, column: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """The plane with one cell set, or with none if `row` is negative."""
    words, columns = (jax.lax.broadcasted_iota(jnp.int32, shape, axis) for axis in (0, 1))
    bit = np.uint32(1) << (row & BITS - 1).astype(jnp.uint32)
    return jnp.where((words == row >> 5) & (columns == column), bit, np.uint32(0))


def pack(cells: jax.Array) -> jax.Array:
    """From bool [H, W]."""
    height, width = cells.shape
    padded = jnp.pad(cells, ((0, -height % BITS), (0, 0))).reshape(-1, BITS, width)
    bits = padded.astype(jnp.uint32) << np.arange(BITS, dtype=np.uint32)[:, None]
    return bits.sum(axis=1, dtype=jnp.uint32)


def unpack(plane: jax.Array, height: int) -> jax.Array:
    """To bool [..., H, W]."""
    *batch, _, width = plane.shape
    bits = plane[..., None, :] >> np.arange(min(height, BITS), dtype=np.uint32)[:, None] & 1
    return bits.reshape(*batch, -1, width)[..., :height, :] == 1


def count(plane: jax.Array, less: jax.Array | int = 0) -> jax.Array:
    """How many cells are set, less those set in a second plane."""
    more, fewer = (jnp.bitwise_count(each).astype(jnp.int32) for each in (plane, less))
    return (more - fewer).sum(dtype=jnp.int32)


def next_row(height: int, plane: jax.Array, step: int, edges: lattice.Edges) -> jax.Array:
    """`lattice.next_row` for a plane. It may set a bit past the last row."""
    last = _last_bits(height)
    if step == 1:
        return plane >> 1 | (lattice.next_row(plane, step, edges) & 1) << last
    return plane << 1 | lattice.next_row(plane, step, edges) >> np.roll(last, 1)
