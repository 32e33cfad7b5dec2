"""Operations on the rows of tables whose last axis is games, in forms that XLA vectorises."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.fusion import stored

NAME_BITS = 8
NAME_MASK = 2**NAME_BITS - 1


def larger(a: Any, b: Any) -> jax.Array:
    """One instruction, where `jnp.maximum` takes three to pass NaNs on."""
    return jnp.where(a > b, a, b)


def smaller(a: Any, b: Any) -> jax.Array:
    return jnp.where(a < b, a, b)


def rounded(value: jax.Array) -> jax.Array:
    """A float32 without its last bit, which no compiler can then fuse into what follows.

    Left alone, LLVM adds to a product before rounding it in some loops and not in others, and XLA
    divides by a root through `rsqrt`. A pile magnifies the difference into another game.
    """
    bits = jax.lax.bitcast_convert_type(value, jnp.int32)
    return jax.lax.bitcast_convert_type(bits & np.int32(~1), jnp.float32)


def times(a: Any, b: Any) -> jax.Array:
    """For every product that is added to."""
    return rounded(a * b)


def squared_length(x: jax.Array, y: jax.Array) -> jax.Array:
    return times(x, x) + times(y, y)


def fold(combine: Callable[[Any, Any], jax.Array], rows: Iterable[jax.Array]) -> jax.Array:
    """Reduce the first axis in a fixed order, so that rounding cannot depend on the batch."""
    return functools.reduce(combine, rows)


def total(rows: jax.Array) -> jax.Array:
    return fold(jnp.add, rows)


def numbers(table: jax.Array) -> jax.Array:
    """Each entry's row."""
    return jax.lax.broadcasted_iota(jnp.int32, table.shape, 0)


def take(table: jax.Array, row: jax.Array) -> jax.Array:
    """`table[row[..., game], game]`, for a long table."""
    games = table.shape[-1]
    flat = row * games + jnp.arange(games, dtype=jnp.int32)
    return table.ravel().at[flat].get(mode="promise_in_bounds", wrap_negative_indices=False)


def look_up(names: Iterable[Any], values: Iterable[Any], wanted: Any, default: Any) -> jax.Array:
    """The row of `values` whose row of `names` equals `wanted`, for a short table."""
    found = default
    for name, value in zip(names, values, strict=True):
        found = jnp.where(wanted == name, value, found)
    return found


def ticket(rank: jax.Array, name: Any) -> jax.Array:
    """A uint32 that sorts as the positive float32 `rank` does, with `name` in its low bits."""
    bits = jax.lax.bitcast_convert_type(rank, jnp.uint32)
    return (bits & ~np.uint32(NAME_MASK)) | jnp.asarray(name).astype(jnp.uint32)


def lowest(tickets: jax.Array, count: int, others: Sequence[jax.Array] = ()) -> jax.Array:
    """The `count` lowest of the rows of `tickets` and of `others`, in order, as int32."""
    candidates, found = [*stored(tickets), *others], []
    floor = jnp.zeros_like(tickets[0])
    for _ in range(count):
        # Tickets already found lie under the floor, so subtracting it wraps them to the top.
        found.append(stored(fold(jnp.minimum, (row - floor for row in candidates)) + floor))
        floor = found[-1] + 1
    return jnp.stack(found).astype(jnp.int32)
