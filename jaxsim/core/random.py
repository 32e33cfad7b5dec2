"""Random draws that XLA can fuse into the code around them, from ordinary JAX keys.

On a CPU, `jax.random` runs Threefry as a loop, which costs more than a cheap step. These run
Threefry-2x32 unrolled, with 13 rounds (Salmon et al., "Parallel random numbers: as easy as
1, 2, 3", 2011). Use each key once, here or in `jax.random`. Draws do not depend on x64.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.errors import InputTypeError

Words = tuple[jax.Array, jax.Array]
Shape = tuple[int, ...]

ROUNDS = 13
_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_KEY_PARITY = np.uint32(0x1BD11BDA)
# The first word of the counter keeps these uses of one key apart.
_DRAW, _SPLIT, _FOLD = (np.uint32(use) for use in range(3))
_LARGEST_UNROLLED_CHOICE = 32


@jax.jit(static_argnames="rounds", inline=True)
def threefry(key: tuple[Any, Any], counter: tuple[Any, Any], rounds: int = ROUNDS) -> Words:
    """Two random uint32 words from two of key and two of counter. All four broadcast."""
    schedule = (key[0], key[1], key[0] ^ key[1] ^ _KEY_PARITY)
    left, right = counter[0] + key[0], counter[1] + key[1]
    for index in range(rounds):
        rotation = np.uint32(_ROTATIONS[index % 8])
        left = left + right
        right = ((right << rotation) | (right >> (32 - rotation))) ^ left
        if index % 4 == 3:
            injection = index // 4 + 1
            left = left + schedule[injection % 3]
            right = right + schedule[(injection + 1) % 3] + np.uint32(injection)
    return left, right


def check_key(key: Any) -> None:
    """Refuse anything but one key, of either kind."""
    dtype, shape = getattr(key, "dtype", np.dtype(object)), getattr(key, "shape", None)
    typed = jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key)
    if not (shape == () if typed else dtype == np.uint32 and shape in ((2,), (4,))):
        given = f"an array of shape {shape}" if shape else repr(key)
        raise InputTypeError(f"key must be one JAX key, such as jax.random.key(0), not {given}.")


def to_words(key: jax.Array) -> Words:
    """The two uint32 words of a key. A longer key is hashed down to two."""
    data = jax.random.key_data(key)
    if data.shape[-1] != 2:
        data = jax.random.bits(key, (2,), jnp.uint32)
    return data[..., 0], data[..., 1]


def from_words(words: Words) -> jax.Array:
    """The key, or array of keys, that holds these words."""
    return jax.random.wrap_key_data(jnp.stack(words, axis=-1), impl="threefry2x32")


def fold_in(key: jax.Array, data: Any) -> jax.Array:
    """A new key for each 32-bit integer `data`."""
    return from_words(threefry(to_words(key), (_FOLD, jnp.asarray(data).astype(jnp.uint32))))


def split(key: jax.Array, count: int = 2) -> jax.Array:
    """`count` new keys."""
    return from_words(threefry(to_words(key), (_SPLIT, jnp.arange(count, dtype=jnp.uint32))))


def bit_pairs(key: jax.Array, shape: Shape = ()) -> Words:
    """Two independent uint32 arrays of random bits, for the price of one."""
    counter = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape) if shape else _DRAW
    return threefry(to_words(key), (_DRAW, counter))


def bits(key: jax.Array, shape: Shape = ()) -> jax.Array:
    """uint32 random bits."""
    return bit_pairs(key, shape)[0]


def to_unit(random_bits: jax.Array) -> jax.Array:
    """float32 in [0, 1), in steps of 2**-24, from uint32 bits."""
    return (random_bits >> 8).astype(jnp.int32).astype(jnp.float32) * 2.0**-24


def uniform(key: jax.Array, shape: Shape = ()) -> jax.Array:
    """float32 in [0, 1)."""
    return to_unit(bits(key, shape))


def _high_word(a: jax.Array, b: jax.Array) -> jax.Array:
    """Of the 64-bit product. `lax.mulhi` does not compile inside `shard_map` in JAX 0.10."""
    a_high, a_low, b_high, b_low = a >> 16, a & 0xFFFF, b >> 16, b & 0xFFFF
    middle = a_high * b_low + (a_low * b_low >> 16)
    return a_high * b_high + (middle >> 16) + (a_low * b_high + (middle & 0xFFFF) >> 16)


def randint(key: jax.Array, bound: Any, shape: Shape = ()) -> jax.Array:
    """int32 from 0 to `bound` - 1. Scaling 64 bits leaves a bias under `bound` / 2**64."""
    high, low = bit_pairs(key, shape)
    bound = jnp.broadcast_to(jnp.asarray(bound).astype(jnp.uint32), shape)
    fraction = high * bound
    carry = fraction + _high_word(low, bound) < fraction
    return (_high_word(high, bound) + carry).astype(jnp.int32)


def choose(key: jax.Array, allowed: jax.Array) -> jax.Array:
    """The int32 index of a uniformly drawn True in `allowed`, bool [n]. With none, 0."""
    (size,) = allowed.shape
    if size > _LARGEST_UNROLLED_CHOICE:
        counts = jnp.cumsum(allowed, dtype=jnp.int32)
        return jnp.argmax(counts > randint(key, counts[-1])).astype(jnp.int32)
    # A short cumulative sum fuses with its neighbours only when it is written out.
    running = [allowed[0].astype(jnp.int32)]
    for index in range(1, size):
        running.append(running[-1] + allowed[index])
    rank = randint(key, running[-1])
    passed = sum((count <= rank for count in running[:-1]), jnp.int32(0))
    return jnp.where(running[-1] > 0, passed, 0)


def argmax(key: jax.Array, values: jax.Array, allowed: jax.Array) -> jax.Array:
    """The index of the largest allowed value, with ties broken at random. NaN ranks last."""
    values = jnp.where(allowed & ~jnp.isnan(values), values, -jnp.inf)
    return choose(key, allowed & (values == values.max()))
