"""What a learned value reads of a board. A board and its mirror image read the same.

Arrays over pairs are [other, fruit], and reductions run down the others.
"""

from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.core.fusion import stored
from jaxsim.envs.suika import fall
from jaxsim.envs.suika.physics import Fruits
from jaxsim.envs.suika.rules import DROPPED_LEVELS, LEVELS, NO_FRUIT, RADII, WIDTH, radius_of
from jaxsim.envs.suika.state import State

ROWS = 32  # the highest fruits get a row each; any below them are only counted
_FAR = 400.0  # px: the gap to a fruit that is not there
_CLOSE = 12.0  # px: the gap at which `_closeness` is a half
_PROBES = 16


def features(env: Any, state: State) -> dict[str, jax.Array]:
    """A row for each fruit, which rows are in use, and figures for the whole board."""
    line = jnp.asarray(env.line, jnp.float32)
    level, fruits = _highest(state)
    return {
        "fruits": _rows(level, fruits, state.current, line),
        "mask": level != NO_FRUIT,
        "board": _summary(state, fruits, line),
    }


def points_owed(env: Any, level: jax.Array) -> jax.Array:
    """What a fruit of each `level` has yet to earn: its share of every merge above it."""
    points, owed, found = jnp.asarray(env.points, jnp.float32), jnp.float32(0), jnp.float32(0)
    for index in reversed(range(LEVELS)):
        owed = (points[index] + owed) / 2
        found = jnp.where(level == index, owed, found)
    return found


def points_a_drop(env: Any) -> jax.Array:
    """The mean, in a game that never ends."""
    return points_owed(env, jnp.arange(DROPPED_LEVELS)).mean()


def _highest(state: State) -> tuple[jax.Array, Fruits]:
    spare = (0, max(ROWS - len(state.level), 0))
    level = jnp.pad(state.level, spare, constant_values=NO_FRUIT)
    x, y = jnp.pad(state.x, spare), jnp.pad(state.y, spare)
    chosen = jax.lax.top_k(y + radius_of(level), ROWS)[1]
    level = stored(level[chosen])
    return level, stored(Fruits(x[chosen], y[chosen], radius_of(level)))


def _closeness(gap: jax.Array) -> jax.Array:
    return _CLOSE / (_CLOSE + jnp.maximum(gap, 0))


def _rows(level: jax.Array, fruits: Fruits, current: jax.Array, line: jax.Array) -> jax.Array:
    others, index = fruits.with_axis(1), jnp.arange(ROWS)
    radius = jnp.maximum(fruits.radius, 1)
    gaps = stored(jnp.where(index[:, None] == index, _FAR, fruits.gap_to(others)))
    steps = (level[:, None] - level).astype(jnp.float32)
    across, above = others.x - fruits.x, others.y > fruits.y

    def total(values: jax.Array) -> jax.Array:
        return stored(values.sum(axis=0, dtype=jnp.float32))

    def nearest(step: int) -> jax.Array:
        return stored(jnp.minimum(jnp.where(steps == step, gaps, _FAR).min(axis=0), _FAR))

    def way_to(step: int, gap: jax.Array) -> list[jax.Array]:
        """How the nearest fruit `step` levels up lies, and how much is in between."""
        partner = (steps == step) & (gaps == gap)
        count = jnp.maximum(total(partner), 1)
        x = stored(total(jnp.where(partner, across, 0)) / count)
        y = stored(total(jnp.where(partner, others.y - fruits.y, 0)) / count)
        length = stored(jnp.sqrt(x * x + y * y) + 1e-3)
        x, y = stored((x / length, y / length))
        along = across * x + (others.y - fruits.y) * y
        aside = jnp.abs(across * y - (others.y - fruits.y) * x)
        between = (along > 0) & (along < length) & ~partner
        depth = jnp.clip(others.radius + radius / 2 - aside, 0, 2 * jnp.abs(others.radius))
        return [y, jnp.sqrt(total(jnp.where(between, depth, 0)) / 100), jnp.minimum(gap / 200, 1)]

    def open_at(offset: float) -> jax.Array:
        """Whether an equal fruit, dropped this many radii to the side, gets down to it."""
        intrusion = others.radius + radius - jnp.abs(across - offset * radius)
        deepest = stored(jnp.where(above, intrusion, 0).max(axis=0))
        inside = jnp.abs(fruits.x + offset * radius - WIDTH / 2) < WIDTH / 2 - radius + 2
        return jnp.clip(1 - deepest / radius, 0, 1) * inside

    equal, larger = nearest(0), nearest(1)
    touch = jnp.clip(1 - gaps / _CLOSE, 0, 1)
    shade = jnp.clip((others.radius + radius - jnp.abs(across)) / (2 * radius), 0, 1) * above
    top, side = stored((open_at(0), jnp.maximum(open_at(-1.2), open_at(1.2))))
    weight = jnp.square(jnp.maximum(fruits.radius, 0)) ** 2
    heavy_x = (weight * (fruits.x - WIDTH / 2)).sum() / jnp.maximum(weight.sum(), 1)
    columns = [
        *(level == index for index in range(LEVELS)),
        radius / RADII[-1],
        fruits.y / line,
        _closeness(line - fruits.y - radius),
        _closeness(fruits.y - radius),
        _closeness(WIDTH / 2 - jnp.abs(fruits.x - WIDTH / 2) - radius),
        jnp.abs(2 * fruits.x / WIDTH - 1),
        (2 * fruits.x / WIDTH - 1) * stored(jnp.tanh(heavy_x / 40)),
        *(_closeness(gap) for gap in (equal, larger, nearest(2), nearest(-1))),
        *way_to(0, equal),
        *way_to(1, larger),
        top,
        side,
        level == current,
        level == current + 1,
        (level == current) * jnp.maximum(top, side),
        jnp.sqrt(total(shade * (steps > 0) * others.radius) / 100),
        jnp.sqrt(total(shade * (steps <= 0) * jnp.abs(others.radius)) / 100),
        total(touch * above * jnp.maximum(steps, 0)) / 8,
        total(touch * ~above * jnp.maximum(steps, 0)) / 8,
        total(touch * ~above * (steps < 0)) / 3,
        total(touch * above * (steps < 0)) / 3,
    ]
    table = stored(jnp.stack(columns, dtype=jnp.float32))
    return jnp.where(level != NO_FRUIT, table, 0).T


def _summary(state: State, fruits: Fruits, line: jax.Array) -> jax.Array:
    counts = (state.level[:, None] == jnp.arange(LEVELS)).sum(axis=0, dtype=jnp.float32)
    area = (counts * jnp.square(jnp.array(RADII, jnp.float32))).sum() * jnp.pi / (WIDTH * line)
    radius = jnp.float32(RADII[1])
    x = fall.drop_x(jnp.linspace(0, 1, _PROBES, dtype=jnp.float32), radius)
    surface = stored(fall.touch_heights(fruits.with_axis(1), x, radius).max(axis=0) / line)
    figures = [
        *(state.current == index for index in range(DROPPED_LEVELS)),
        area,
        counts.sum() / ROWS,
        state.height / line,
        surface.mean(),
        surface.min(),
        surface.mean() - area,
        jnp.abs(jnp.diff(surface)).sum(),
        jnp.abs(surface[: _PROBES // 2].mean() - surface[_PROBES // 2 :].mean()),
    ]
    return jnp.concatenate([counts, jnp.stack(figures, dtype=jnp.float32)])
