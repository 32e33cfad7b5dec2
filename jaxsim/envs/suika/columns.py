"""The "columns" observation: geometry alone, with no physics. docs/suika-agents.md lists it.

Arrays are [slots, columns], and reductions run down the slots.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxsim.core.fusion import stored
from jaxsim.envs.suika import fall
from jaxsim.envs.suika.physics import Fruits
from jaxsim.envs.suika.rules import COLUMNS, DROPPED_LEVELS, LEVELS, NO_FRUIT, WIDTH, radius_of
from jaxsim.envs.suika.state import State

FEATURES = 32
_NEARBY, _TOUCHING = 60.0, 15.0  # px: wider gaps all look alike
_FAR = 1e3


class _Nearest(NamedTuple):
    """[columns] each."""

    gap: jax.Array
    x: jax.Array
    y: jax.Array


def features(state: State, line: jax.Array) -> list[jax.Array]:
    """Each is [columns], or a scalar that holds for them all."""
    fruits, level, current = stored(state.fruits).with_axis(1), state.level[:, None], state.current
    slot = jnp.arange(len(level), dtype=jnp.int32)[:, None]
    radius = stored(radius_of(current + jnp.arange(3)))
    position = jnp.arange(COLUMNS, dtype=jnp.float32) / (COLUMNS - 1)
    x = stored(fall.drop_x(position, radius[0]))
    heights = stored(fall.touch_heights(fruits, x, radius[0]))
    y = stored(jnp.maximum(heights.max(axis=0), radius[0]))
    hit = stored(jnp.where(heights == y, slot, -1).max(axis=0))
    floor = hit < 0
    first = stored(jnp.where(floor, NO_FRUIT, state.level[hit]))
    struck = stored(Fruits(state.x[hit], state.y[hit], radius_of(first)))
    slope = stored(jnp.where(floor, 0, (x - struck.x) / (radius[0] + struck.radius)))
    gaps = stored(fruits.gap_to(Fruits(x, y, radius[0])))

    def least(which: jax.Array, gaps: jax.Array = gaps) -> jax.Array:
        return stored(jnp.where(which, gaps, _FAR).min(axis=0))

    def nearest(which: jax.Array, gaps: jax.Array) -> _Nearest:
        gap = least(which, gaps)
        found = stored(jnp.where(which & (gaps == gap), slot, 0).max(axis=0))
        return stored(_Nearest(gap, state.x[found], state.y[found]))

    equal = nearest(level == current, gaps)
    larger, following = least(level == current + 1), least(level == state.next)
    rest, passed = _downhill(y, slope)
    merges = _nearness(stored(jnp.where(passed, equal.gap[:, None], _FAR).min(axis=0)), _TOUCHING)

    merged = Fruits((x + equal.x) / 2, (y + equal.y) / 2, radius[1])
    second = nearest(level == current + 1, stored(fruits.gap_to(merged)))
    merged = Fruits((merged.x + second.x) / 2, (merged.y + second.y) / 2, radius[2])
    third = least(level == current + 2, fruits.gap_to(merged))
    chains = merges * _nearness(second.gap, 2 * _TOUCHING)

    twin = nearest((level == first) & (slot != hit) & ~floor, stored(fruits.gap_to(struck)))
    under = (gaps < _TOUCHING) & (fruits.y < y) & (jnp.abs(fruits.x - x) < radius[0])
    buried = stored(jnp.where(under, jnp.maximum(current - level, 0), 0).sum(axis=0))
    area = jnp.pi * jnp.square(jnp.maximum(fruits.radius, 0)).sum() / (WIDTH * line)
    return [
        (y + radius[0]) / line,
        (y - y.min()) / line,
        jnp.abs(2 * position - 1),
        current / jnp.float32(DROPPED_LEVELS - 1),
        floor,
        jnp.where(floor, 0, (first - current) / jnp.float32(LEVELS - 1)),
        first == current,
        ~floor & (first == state.next),
        first == current + 1,
        ~floor & (first < current),
        jnp.clip(slope, -1, 1),
        jnp.minimum(jnp.abs(slope), 1),
        _nearness(equal.gap),
        _nearness(least((level == current) & ((fruits.x - x) * slope > 0))),
        _nearness(larger),
        _nearness(least(level == current + 2)),
        _nearness(least(level == current - 1)),
        _nearness(following),
        (y[rest] + radius[0]) / line,
        jnp.abs(x[rest] - x) / WIDTH,
        _nearness(equal.gap[rest]),
        _nearness(larger[rest], _TOUCHING),
        _nearness(following[rest], _TOUCHING),
        buried[rest] / jnp.float32(DROPPED_LEVELS),
        merges,
        chains,
        chains * _nearness(third, 2 * _TOUCHING),
        _nearness(twin.gap),
        _nearness(twin.gap) * jnp.clip(slope, -1, 1) * jnp.sign(struck.x - twin.x),
        state.next == current,
        area,
        (state.level != NO_FRUIT).sum() / jnp.float32(50),
    ]


def _nearness(gap: jax.Array, reach: float = _NEARBY) -> jax.Array:
    return jnp.clip(1 - gap / reach, 0, 1)


def _downhill(y: jax.Array, slope: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The hollow that each column slopes down to, and bool [passed, columns]: the way there."""
    column = jnp.arange(COLUMNS, dtype=jnp.int32)
    other = column[:, None]
    stops_right = jnp.append(y[1:] >= y[:-1], True)[:, None] & (other >= column)
    stops_left = jnp.append(True, y[:-1] >= y[1:])[:, None] & (other <= column)
    right = jnp.where(stops_right, other, COLUMNS).min(axis=0)
    left = jnp.where(stops_left, other, 0).max(axis=0)
    rest = stored(jnp.where(slope > 0, right, jnp.where(slope < 0, left, column)))
    return rest, (other >= jnp.minimum(column, rest)) & (other <= jnp.maximum(column, rest))
