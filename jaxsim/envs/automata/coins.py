"""A biased coin for every cell of a plane, from under half a random word a cell.

A coin is heads if its uniform draw is below its probability. The two are compared from the top
binary digit down, 32 cells at once, one random word a digit. After 8 digits only one cell in
256 is still tied, and each of those gets 31 more digits of its own.
"""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random
from jaxsim.core.fusion import stored

DIGITS = 8
# Further ties in a word share the last draw. Only 2 words in 10**7 have any.
TIES = 4
_VECTOR = 8  # words


def romu(y: jax.Array, z: jax.Array) -> Iterator[jax.Array]:
    """The uint32 outputs of RomuTrio32 from the state (0, y, z), after the first, which is the 0.

    Overton, "Romu: fast nonlinear pseudo-random number generators", 2020. A word costs a fifth
    of what Threefry's does.
    """
    x = jnp.zeros_like(y)
    while True:
        x, y, z = z * np.uint32(3323815723), _rotate(y - x, 6), _rotate(z - y, 22)
        yield x


def _rotate(word: jax.Array, places: int) -> jax.Array:
    return word << places | word >> (32 - places)


def _threshold(probability: Any) -> tuple[list[jax.Array], jax.Array]:
    """The leading digits, each as a word of all ones or all zeros, and the next 31 as a number."""
    scaled = jnp.clip(jnp.asarray(probability, jnp.float32), 0, 1) * 2**DIGITS
    leading = jnp.minimum(jnp.floor(scaled), 2**DIGITS - 1)  # so 1 is 0.111...
    digits = [-(leading.astype(jnp.uint32) >> place & 1) for place in reversed(range(DIGITS))]
    return digits, ((scaled - leading) * 2.0**31).astype(jnp.uint32)


def _in_whole_vectors(plane: jax.Array) -> jax.Array:
    """Flattened and lengthened, since a word left over costs as much as a whole vector of them."""
    words, spare = plane.ravel(), -plane.size % _VECTOR
    if not 0 < spare <= plane.size:
        return words
    return stored(jnp.concatenate(stored([words, words[:spare]])))


def toss(key: jax.Array, marked: jax.Array, if_marked: Any, otherwise: Any) -> jax.Array:
    """A plane of independent coins, with one probability where `marked` is set and one elsewhere.

    Bits past the last row are tossed too.
    """
    plane, marked = marked, _in_whole_vectors(marked)
    words = romu(*random.bit_pairs(key, marked.shape))
    marked_digits, marked_rest = _threshold(if_marked)
    other_digits, other_rest = _threshold(otherwise)
    heads, tied = jnp.zeros_like(marked), ~jnp.zeros_like(marked)
    for marked_digit, other_digit in zip(marked_digits, other_digits, strict=True):
        digit = marked & marked_digit | ~marked & other_digit
        differs = tied & next(words)
        heads, tied = heads | differs & digit, tied ^ differs
    for tie in range(TIES):
        later = tied & (tied - 1) if tie < TIES - 1 else jnp.zeros_like(tied)
        draw, zero = next(words) >> 1, np.uint32(0)
        below = jnp.where(draw < marked_rest, marked, zero)
        below |= jnp.where(draw < other_rest, ~marked, zero)
        heads, tied = heads | (tied ^ later) & below, later
    return stored(heads)[: plane.size].reshape(plane.shape)
