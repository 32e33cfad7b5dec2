"""The fall, in closed form: where a fruit first touches, and the board at that moment.

Whether XLA rounds a product before adding to it depends on the code around it, and a pile magnifies
the last bit. So each product here is exact, or is made by `times`.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.fusion import stored
from jaxsim.envs.suika.physics import Drop, Fruits
from jaxsim.envs.suika.physics.rows import fold, times
from jaxsim.envs.suika.physics.world import IMPACT_DEPTH, OVERLAP_ALLOWED, REST_SPEED, TOUCH
from jaxsim.envs.suika.rules import DRAG, GRAVITY, WIDTH

_RESTING_GAP = 1.5  # px
_BLOCKS = 8
_HELD_FROM_LEFT, _HELD_FROM_RIGHT, _HELD_FROM_BELOW, _PRESSED = 1, 2, 4, 8


def drop_x(position: Any, radius: jax.Array) -> jax.Array:
    """Positions 0 and 1 put the fruit against the left and the right wall."""
    return radius + (WIDTH - 2 * radius) * _rounded(jnp.asarray(position, jnp.float32), 2**-15)


def _rounded(value: jax.Array, step: float) -> jax.Array:
    return jnp.round(value / step) * step


def touch_heights(fruits: Fruits, x: jax.Array, radius: jax.Array) -> jax.Array:
    """For each fruit, the y at which one falling at `x` would touch it; 0 if it would pass."""
    reach = fruits.radius + radius
    offset = fruits.x - x
    rise = (reach - offset) * (reach + offset)
    return jnp.where((reach > 0) & (rise > 0), fruits.y + jnp.sqrt(jnp.maximum(rise, 0)), 0)


def relative_drag(gravity: Any) -> jax.Array:
    """Weaker gravity is the same motion on a slower clock, over which drag adds up to more.

    So the physics always runs at standard gravity, where its thresholds hold.
    """
    return DRAG * jnp.sqrt(GRAVITY / jnp.asarray(gravity, jnp.float32))


def impact(fruits: Fruits, new: Fruits, friction: Any, drag: jax.Array, wanted: jax.Array) -> Drop:
    """The board as `new`, let go from where it is, lands on it. It takes the first free slot."""
    touch = jnp.maximum(touch_heights(fruits, new.x, new.radius).max(), new.radius)
    seconds = jnp.sqrt(2 / GRAVITY * jnp.maximum(new.y - touch, 0))
    landed = new._replace(y=jnp.maximum(touch - IMPACT_DEPTH, new.radius))
    slot = jnp.argmax(fruits.radius < 0).astype(jnp.int32)
    here = wanted & (jnp.arange(len(fruits.x)) == slot)
    return Drop(
        fruits=Fruits(*(jnp.where(here, *pair) for pair in zip(landed, fruits, strict=True))),
        urge=_unsettled(fruits) * jnp.float32(2 * REST_SPEED),
        falling=slot,
        speed=3 * GRAVITY * seconds / (3 + times(drag, seconds)),  # to first order in the drag
        friction=jnp.asarray(friction, jnp.float32),
        drag=drag,
        wanted=wanted,
    )


def _unsettled(fruits: Fruits) -> jax.Array:
    """Fruits that overlap, touch an equal or lack support, as on a board that a user has typed."""
    slot = np.arange(len(fruits.x), dtype=np.int32)
    # In blocks, so that no table of all pairs is stored. The last may repeat some, to no effect.
    blocks = np.resize(slot, (_BLOCKS, -(-len(slot) // _BLOCKS)))[..., None]
    others = stored(Fruits(*(jnp.resize(leaf, blocks.shape) for leaf in fruits)))
    flags = jnp.where(blocks == slot, 0, _touch(fruits, others))
    flags = stored(fold(jnp.bitwise_or, stored(fold(jnp.bitwise_or, flags))))
    reach = fruits.radius + _RESTING_GAP
    left = (flags & _HELD_FROM_LEFT > 0) | (fruits.x < reach)
    right = (flags & _HELD_FROM_RIGHT > 0) | (fruits.x > WIDTH - reach)
    supported = (fruits.y < reach) | (left & right & (flags & _HELD_FROM_BELOW > 0))
    return (fruits.radius > 0) & (~supported | (flags & _PRESSED > 0))


def _touch(fruits: Fruits, others: Fruits) -> jax.Array:
    """What each of the others does to each fruit, as flags."""
    gap = fruits.gap_to(others)
    side = jnp.where(others.x < fruits.x, jnp.int32(_HELD_FROM_LEFT), _HELD_FROM_RIGHT)
    holds = side | jnp.where(others.y < fruits.y, jnp.int32(_HELD_FROM_BELOW), 0)
    pressed = gap < jnp.where(others.radius == fruits.radius, jnp.float32(TOUCH), -OVERLAP_ALLOWED)
    return jnp.where(gap < _RESTING_GAP, holds, 0) | jnp.where(pressed, jnp.int32(_PRESSED), 0)
