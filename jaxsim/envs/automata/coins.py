"""A biased coin for every cell of a plane, from three random words for 32 cells, or nine.

A probability is split into its first 6 binary digits and the small chance that is left. Each digit
takes a random word. For the rest, a Poisson number of darts is thrown at the word's 32 cells,
which hits each cell independently of the others. Below 1/64, the darts are all that is needed.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random
from jaxsim.core.fusion import stored
from jaxsim.core.lockstep import if_any_lane
from jaxsim.envs.automata.planes import BITS

DIGITS = 6
# One word aims this many. Those never thrown lower a probability by under 1 part in 100,000.
DARTS = 6
_AIM_BITS = 5
_POISSON_TERMS = 12


def _random_words(key: jax.Array, shape: tuple[int, ...]) -> Iterator[jax.Array]:
    """Threefry's two words, y and z, and then RomuTrio32's from the state (0, y, z).

    Overton, "Romu: fast nonlinear pseudo-random number generators", 2020. A word costs a fifth
    of what Threefry's does. Its first two, 0 and a multiple of z, are left out.
    """
    y, z = random.bit_pairs(key, shape)
    yield from (y, z)
    x = jnp.zeros_like(y)
    for turn in itertools.count():
        x, y, z = z * np.uint32(3323815723), _rotate(y - x, 6), _rotate(z - y, 22)
        if turn:
            yield x


def _rotate(word: jax.Array, places: int) -> jax.Array:
    return word << places | word >> (32 - places)


class _Coin(NamedTuple):
    """A probability in uint32. Over a half, it is that of tails, so that the darts stay few."""

    darts: jax.Array  # [DARTS]: out of 2**32, the chance of at least 1 dart, of 2, and so on
    digits: jax.Array  # [DIGITS], the last first: all ones or all zeros
    flipped: jax.Array  # likewise


def _coin(probability: Any) -> _Coin:
    heads = jnp.clip(jnp.asarray(probability, jnp.float32), 0, 1)
    scaled = jnp.minimum(heads, 1 - heads) * 2**DIGITS
    leading = jnp.floor(scaled)
    mean = -BITS * jnp.log1p((leading - scaled) / (2**DIGITS - leading))
    counts = np.arange(1, _POISSON_TERMS + 1, dtype=np.float32)
    exactly = jnp.exp(-mean) * mean**counts / np.cumprod(counts)
    at_least = (exactly * (counts >= counts[:DARTS, None])).sum(axis=1)
    return _Coin(
        darts=jnp.round(at_least * 2.0**32).astype(jnp.uint32),
        digits=-(leading.astype(jnp.uint32) >> np.arange(DIGITS, dtype=np.uint32) & 1),
        flipped=-(heads > 0.5).astype(jnp.uint32),
    )


def _hit(darts: list[jax.Array], draw: jax.Array, coin: _Coin) -> jax.Array:
    cells = jnp.zeros_like(draw)
    for index, dart in enumerate(darts):
        cells = jnp.where(draw < coin.darts[index], cells | dart, cells)
    return cells


def _heads(key: jax.Array, marked: jax.Array, first: _Coin, second: _Coin, rare: bool) -> jax.Array:
    def own(if_marked: jax.Array, otherwise: jax.Array) -> jax.Array:
        return marked & if_marked | ~marked & otherwise

    words = _random_words(key, marked.shape)
    second_draw, aims, first_draw = itertools.islice(words, 3)
    darts = [np.uint32(1) << (aims >> _AIM_BITS * index & BITS - 1) for index in range(DARTS)]
    # Taking from opposite ends, the two coins share a dart only if they throw over six together.
    heads = own(_hit(darts, first_draw, first), _hit(darts[::-1], second_draw, second))
    if rare:
        return heads
    below = jnp.zeros_like(marked)
    for index in range(DIGITS):  # Each halves the chance so far, and a 1 then adds a half.
        digit, word = own(first.digits[index], second.digits[index]), next(words)
        below = below & word | digit & (below | word)
    return (heads | below) ^ own(first.flipped, second.flipped)


@jax.jit(inline=True)
def toss(key: jax.Array, marked: jax.Array, if_marked: Any, otherwise: Any) -> jax.Array:
    """A plane of independent coins, with one probability where `marked` is set and one elsewhere.

    Bits past the last cell are tossed too.
    """
    common = jnp.maximum(if_marked, otherwise).astype(jnp.float32) >= 2.0**-DIGITS
    branches = (functools.partial(_heads, rare=rare) for rare in (False, True))
    coins = stored([_coin(if_marked), _coin(otherwise)])
    return stored(if_any_lane(common, *branches, key, marked, *coins))
