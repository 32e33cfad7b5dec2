"""Normal and weighted draws, from uniform ones."""

import itertools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp

from jaxsim.core import random

_WIDEST_LEVEL = 16


def to_normal(unit: jax.Array) -> jax.Array:
    """Standard normals from `random.uniform`s. The half step keeps them finite and symmetric."""
    return math.sqrt(2) * jax.lax.erf_inv(2 * unit - 1 + 2.0**-24)


def invert_cdf(weights: jax.Array, unit: Callable[[int], jax.Array]) -> jax.Array:
    """An int32 index drawn in proportion to `weights`, float32 [n], which must not all be zero.

    It picks one of a few blocks with the uniform `unit(0)`, a block within it with `unit(1)`, and
    so on. That costs one plain sum, where a long cumulative one would round rare entries away.
    """
    levels = max(1, math.ceil(math.log(len(weights), _WIDEST_LEVEL)))
    width = math.ceil(len(weights) ** (1 / levels) - 1e-9)
    index = jnp.int32(0)
    for level in range(levels):
        span = width ** (levels - 1 - level)
        blocks = jnp.pad(weights, (0, -len(weights) % span)).reshape(-1, span)
        running = list(itertools.accumulate(jnp.unstack(blocks.sum(axis=1))))
        target = unit(level) * running[-1]
        block = sum((total <= target for total in running[:-1]), jnp.int32(0))
        index, weights = index + block * span, blocks[block]
    return index


def weighted(key: jax.Array, weights: jax.Array) -> jax.Array:
    """`invert_cdf`, from a key."""
    return invert_cdf(weights, lambda level: random.uniform(random.fold_in(key, level)))
