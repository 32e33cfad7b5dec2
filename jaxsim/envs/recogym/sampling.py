"""An event's random numbers, and weighted draws from them."""

import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.fusion import stored

_WIDEST_LEVEL = 16


def draws(
    key: jax.Array, number: jax.Array, uniforms: int, normals: int
) -> tuple[jax.Array, jax.Array]:
    """float32 [uniforms] in [0, 1) and [normals], independent for each key and `number`."""

    def by_slot(words: random.Words, number: jax.Array) -> tuple[jax.Array, jax.Array]:
        slots = jnp.arange(uniforms + normals, dtype=jnp.uint32).reshape(-1, *[1] * number.ndim)
        units = stored(random.to_unit(random.threefry(words, (number, slots))[0]))
        # The half step keeps the inverse CDF finite and symmetric.
        centred = 2 * units[uniforms:] - 1 + 2.0**-24
        return units[:uniforms], stored(math.sqrt(2) * jax.lax.erf_inv(centred))

    single = jax.custom_batching.custom_vmap(by_slot)

    @single.def_vmap
    def batch(lanes: int, batched: Any, *inputs: Any) -> Any:
        # A CPU vectorises only the last axis, so the lanes go there while they are drawn.
        inputs = jax.tree.map(lambda leaf: stored(jnp.broadcast_to(leaf, (lanes,))), inputs)
        return tuple(array.T for array in by_slot(*inputs)), (True, True)

    return single(random.to_words(key), number.astype(jnp.uint32))


def levels(size: int) -> int:
    """How many uniforms `invert_cdf` takes for this many weights."""
    return max(1, math.ceil(math.log(size, _WIDEST_LEVEL)))


def invert_cdf(weights: jax.Array, units: jax.Array) -> jax.Array:
    """An int32 index drawn in proportion to `weights`, float32 [n], which must not all be zero.

    It picks one of a few blocks with the first of `units`, a block within it with the next, and
    so on. That costs one plain sum, where a long cumulative one would round rare entries away.
    """
    width = math.ceil(len(weights) ** (1 / len(units)) - 1e-9)
    index = jnp.int32(0)
    for level, unit in enumerate(units, start=1):
        span = width ** (len(units) - level)
        blocks = jnp.pad(weights, (0, -len(weights) % span)).reshape(-1, span)
        running = list(itertools.accumulate(jnp.unstack(blocks.sum(axis=1))))
        target = unit * running[-1]
        block = stored(sum((total <= target for total in running[:-1]), jnp.int32(0)))
        index, weights = index + block * span, blocks[block]
    return index


def weighted(key: jax.Array, weights: jax.Array) -> jax.Array:
    """`invert_cdf`, from a key."""
    units = [random.uniform(random.fold_in(key, level)) for level in range(levels(len(weights)))]
    return invert_cdf(weights, jnp.stack([stored(unit) for unit in units]))
