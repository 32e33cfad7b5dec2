"""The state of a game, and its conversion from and to a list of fruits."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.errors import InputError, InputTypeError, check_count
from jaxsim.core.pytree import PyTree
from jaxsim.envs.suika.physics import Fruits
from jaxsim.envs.suika.rules import LEVELS, NO_FRUIT, RADII, WIDTH, radius_of

Fruit = tuple[int, float, float]
"""(level, x, y)."""

_WALL_TOLERANCE = 8.0  # px: other engines leave fruits a little way into the walls


class State(PyTree):
    """A board, and the fruits to come."""

    x: jax.Array  # float32 [slots], px from the left wall
    y: jax.Array  # float32 [slots], px above the floor
    level: jax.Array  # int32 [slots]; -1 in an empty slot
    current: jax.Array  # the level to drop now
    next: jax.Array  # the level to drop after it; -1 in an afterstate
    score: jax.Array
    vanished: jax.Array  # pairs of the top level
    over: jax.Array

    @property
    def fruits(self) -> Fruits:
        return Fruits(self.x, self.y, radius_of(self.level))

    @property
    def height(self) -> jax.Array:
        """Of the highest fruit's top."""
        return jnp.maximum((self.y + radius_of(self.level)).max(), 0)


def new_state(table: Any, current: Any, next: Any) -> State:
    """`table` is [slots, 3], a fruit a row."""
    table = jnp.asarray(table, jnp.float32)
    return State(
        x=table[:, 1],
        y=table[:, 2],
        level=table[:, 0].astype(jnp.int32),
        current=jnp.asarray(current, jnp.int32),
        next=jnp.asarray(next, jnp.int32),
        score=jnp.float32(0),
        vanished=jnp.int32(0),
        over=jnp.bool_(False),
    )


def table_of(fruits: Iterable[Any], slots: int, ceiling: float = math.inf) -> np.ndarray:
    """Check a user's fruits, and pad them to a table."""
    if not np.iterable(fruits):
        raise InputTypeError(f"fruits must be a list of (level, x, y), but it is {fruits!r}.")
    rows = [_checked(fruit, index, ceiling) for index, fruit in enumerate(fruits)]
    if len(rows) >= slots:
        raise InputError(
            f"{len(rows)} fruits leave none of the {slots} slots free for the next. "
            "Make the env with more `slots`."
        )
    return np.array(rows + [(NO_FRUIT, 0, 0)] * (slots - len(rows)), np.float32)


def _checked(fruit: Any, index: int, ceiling: float) -> Fruit:
    values = np.asarray(fruit).tolist() if isinstance(fruit, jax.Array | np.ndarray) else fruit
    if not (
        isinstance(values, list | tuple)
        and len(values) == 3
        and all(isinstance(value, numbers.Real) for value in values)
    ):
        raise InputTypeError(f"Fruit {index} must be three numbers, (level, x, y), not {fruit!r}.")
    level, x, y = values
    whole = int(level) if float(level).is_integer() else level
    level = check_count(f"The level of fruit {index}", whole, 0, LEVELS - 1)
    radius = RADII[level]
    reach = radius - _WALL_TOLERANCE
    if not (reach <= x <= WIDTH - reach and reach <= y <= ceiling):
        raise InputError(
            f"Fruit {index}, {tuple(values)}, is outside the box. With a radius of {radius}, it "
            f"needs x from {radius} to {WIDTH - radius:g} and y from {radius} to {ceiling:g}."
        )
    return level, x, y


def fruits_of(state: State) -> list[Fruit]:
    level, x, y = (np.asarray(leaf) for leaf in (state.level, state.x, state.y))
    if level.ndim != 1:
        raise InputError(
            f"This state is a batch of shape {level.shape[:-1]}. Pick one game, as in "
            "jax.tree.map(lambda leaf: leaf[0], state)."
        )
    rows = zip(level.tolist(), x.tolist(), y.tolist(), strict=True)
    return [fruit for fruit in rows if fruit[0] != NO_FRUIT]
