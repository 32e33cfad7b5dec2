"""What a policy may see of a board. docs/envs/suika.md lists each feature."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import spaces
from jaxsim.core.fusion import stored
from jaxsim.envs.suika import columns, palette
from jaxsim.envs.suika.rules import (
    COLUMNS,
    DROP_CLEARANCE,
    DROPPED_LEVELS,
    LEVELS,
    NO_FRUIT,
    RADII,
    WIDTH,
    radius_of,
)
from jaxsim.envs.suika.state import State

UNKNOWN = DROPPED_LEVELS  # the next fruit of an afterstate, in the "fruits" observation
_FRUIT_FEATURES = 6
_HIGHEST = 2.0  # heights are in lines, and a lost pile can pass 1
_SKY = 2 * DROP_CLEARANCE  # pictures show this much above the line
_PREVIEW_X = {"current": WIDTH / 2, "next": WIDTH - DROP_CLEARANCE}


def space(kind: str, slots: int, size: tuple[int, int]) -> spaces.Space:
    if kind == "fruits":
        return spaces.Dict(
            fruits=spaces.Box(0, _HIGHEST, (slots, _FRUIT_FEATURES)),
            mask=spaces.Box(0, 1, (slots,), bool),
            current=spaces.Discrete(DROPPED_LEVELS),
            next=spaces.Discrete(DROPPED_LEVELS + 1),
        )
    if kind == "columns":
        return spaces.Box(-1, _HIGHEST, (COLUMNS, columns.FEATURES))
    if kind == "rgb":
        return spaces.Box(0, 255, (*size, 3), np.uint8)
    return spaces.Box(0, 1, (*size, LEVELS if kind == "levels" else 3))


def observe(kind: str, state: State, line: jax.Array, size: tuple[int, int]) -> Any:
    if kind == "fruits":
        return _fruit_table(state, line)
    if kind == "columns":
        return jnp.minimum(_features(*columns.features(state, line)), _HIGHEST)
    level, y = _paint(state, line, size)
    if kind == "rgb":
        return _colour(level, jnp.abs(y - line) <= (line + _SKY) / size[0] / 2)
    if kind == "levels":
        return jax.nn.one_hot(level, LEVELS, dtype=jnp.float32)
    return _features((level + 1) / jnp.float32(LEVELS), *_matches(level, state))


def _features(*features: Any) -> jax.Array:
    return jnp.stack(jnp.broadcast_arrays(*features), axis=-1, dtype=jnp.float32)


def _matches(level: jax.Array, state: State) -> tuple[jax.Array, jax.Array]:
    return level == state.current, (level == state.next) & (level != NO_FRUIT)


def _height(y: jax.Array, line: jax.Array) -> jax.Array:
    return jnp.minimum(y / line, _HIGHEST)


def _fruit_table(state: State, line: jax.Array) -> dict[str, jax.Array]:
    mask = state.level != NO_FRUIT
    table = _features(
        state.x / WIDTH,
        _height(state.y, line),
        radius_of(state.level) / RADII[-1],
        state.level / jnp.float32(LEVELS - 1),
        *_matches(state.level, state),
    )
    return {
        "fruits": jnp.where(mask[:, None], table, 0),
        "mask": mask,
        "current": state.current,
        "next": jnp.where(state.next == NO_FRUIT, UNKNOWN, state.next),
    }


def _paint(state: State, line: jax.Array, size: tuple[int, int]) -> tuple[jax.Array, jax.Array]:
    """The level at each pixel, [height, width], and the y of each row, [height, 1].

    The current fruit shows above the line in the middle, and the next one to its right.
    """
    height, width = size
    x = (jnp.arange(width, dtype=jnp.float32) + 0.5) * (WIDTH / width)
    y = ((jnp.arange(height, 0, -1, dtype=jnp.float32) - 0.5) * ((line + _SKY) / height))[:, None]
    level = jnp.concatenate([state.level, state.current[None], state.next[None]])
    centre_x = jnp.concatenate([state.x, jnp.array(list(_PREVIEW_X.values()), jnp.float32)])
    centre_y = jnp.concatenate([state.y, jnp.full(2, line + DROP_CLEARANCE)])
    # A pixel is inside a circle if its squared offset across is under what its row leaves over.
    across = stored(jnp.square(x - centre_x[:, None]))
    squared_radius = jnp.square(jnp.maximum(radius_of(level), 0))
    left_over = stored(squared_radius[:, None] - jnp.square(y[:, 0] - centre_y[:, None]))
    painted = jnp.full(size, NO_FRUIT, jnp.int32)
    for fruit in range(len(level)):
        painted = jnp.where(across[fruit] < left_over[fruit, :, None], level[fruit], painted)
    return stored(painted), y


def _colour(level: jax.Array, on_line: jax.Array) -> jax.Array:
    colours = jnp.array([palette.LINE, palette.BACKGROUND, *palette.FRUITS], jnp.uint8)
    return colours[jnp.where(on_line & (level == NO_FRUIT), 0, level + 2)]
