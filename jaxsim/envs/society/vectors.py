"""Small pieces of arithmetic that the other modules share."""

import jax
import jax.numpy as jnp

from jaxsim.core import random
from jaxsim.core.fusion import stored

NONE = -1
"""Pads every array of ids."""


def total(terms: jax.Array, axis: int = 0) -> jax.Array:
    """A sum that rounds alike for any chunk size.

    The order of `sum` varies with the shape, and so does which product XLA fuses into an addition.
    """
    terms = jnp.moveaxis(stored(terms), axis, 0)
    left_over = []
    while (half := len(terms) // 2) > 0:
        left_over += [terms[-1]] if len(terms) % 2 else []
        terms = terms[:half] + terms[half : 2 * half]
    return stored(sum(left_over, terms[0]))


def dot(a: jax.Array, b: jax.Array) -> jax.Array:
    """Along the last axis. Unlike a matrix product, it keeps float32 on an accelerator."""
    return total(a * b, -1)


def unit(vectors: jax.Array) -> jax.Array:
    return vectors / _length(vectors)[..., None]


def cosine(a: jax.Array, b: jax.Array) -> jax.Array:
    return dot(a, b) / (_length(a) * _length(b))


def _length(vectors: jax.Array) -> jax.Array:
    return stored(jnp.maximum(jnp.sqrt(dot(vectors, vectors)), 1e-9))


def normal(key: jax.Array, shape: tuple[int, ...] = ()) -> jax.Array:
    return jax.random.normal(key, shape, jnp.float32)


def gumbel(key: jax.Array, count: int) -> jax.Array:
    """float32 [count]. The largest of logits plus this noise is a draw from their softmax."""
    units = stored(random.uniform(key, (count,)))
    return stored(-jnp.log(-jnp.log(jnp.maximum(units, 2.0**-25))))


def own_key(key: jax.Array, number: jax.Array | int) -> jax.Array:
    """`fold_in`, computed once however many draws use it."""
    return random.from_words(stored(random.to_words(random.fold_in(key, number))))


def shuffled(key: jax.Array, count: int) -> jax.Array:
    """int32 [count]: a random permutation."""
    return jnp.argsort(random.bits(key, (count,))).astype(jnp.int32)
