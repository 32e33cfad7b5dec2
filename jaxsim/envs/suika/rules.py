"""The fixed measures of the game. Lengths are pixels, and y points up from the floor."""

from typing import Any

import jax
import jax.numpy as jnp

WIDTH = 360.0
COLUMNS = 32
RADII = (11, 15, 20, 24, 31, 39, 46, 55, 62, 76, 88)
POINTS = (3, 6, 10, 15, 21, 28, 36, 45, 55, 66, 78)  # for merging a pair of each level
LEVELS = len(RADII)
DROPPED_LEVELS = 5
LINE = 400.0
DROP_CLEARANCE = 40.0  # a fruit is let go this far above the line
GRAVITY = 1000.0  # px/s²
ELASTICITY = 0.1
DRAG = 0.2231  # 1/s: a fruit keeps 0.8 of its velocity after a second
NO_FRUIT = -1  # the level of an empty slot, or of a fruit that is not yet drawn
NO_RADIUS = -1e3  # an empty slot's, which puts it far from everything


def radius_of(level: Any) -> jax.Array:
    """float32. A chain of selects vectorises, where a table look-up would not."""
    radius = jnp.full(jnp.shape(level), NO_RADIUS, jnp.float32)
    for index, value in enumerate(RADII):
        radius = jnp.where(level == index, value, radius)
    return radius


def level_of(radius: jax.Array) -> jax.Array:
    """int32: the inverse of `radius_of`."""
    return sum((radius >= value for value in RADII), jnp.int32(NO_FRUIT))
