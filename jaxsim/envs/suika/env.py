"""The rules of Suika."""

import math
from collections.abc import Iterable
from typing import Any, ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random, spaces
from jaxsim.core.controls import Controls
from jaxsim.core.env import Agent, Env
from jaxsim.core.errors import InputError, check_count
from jaxsim.core.pytree import field, is_traced
from jaxsim.envs.suika import fall, observations, rules
from jaxsim.envs.suika.physics import Fruits, settle
from jaxsim.envs.suika.physics.world import MOST_SLOTS
from jaxsim.envs.suika.rules import COLUMNS, DROP_CLEARANCE, DROPPED_LEVELS, LEVELS, NO_FRUIT
from jaxsim.envs.suika.state import Fruit, State, fruits_of, new_state, table_of


class Suika(Env):
    """Drop fruit into a box, where equal ones merge and score, until the pile passes the line.

    The action is one of 32 columns or, if `continuous`, a position from 0 to 1. Inside `jit`, an
    action outside that range forfeits: nothing is dropped, and the game is lost.
    """

    gravity: float = field(rules.GRAVITY, low=10, high=1e6)  # px/s²
    friction: float = field(0.4, low=0, high=2)
    line: float = field(rules.LINE, low=1, high=1e5)  # px above the floor
    points: jax.Array | np.ndarray | tuple[float, ...] = field(rules.POINTS, static=False)
    observation: Literal["fruits", "columns", "channels", "levels", "rgb"] = "fruits"
    image_size: tuple[int, int] = (96, 72)  # height and width of the picture observations
    continuous: bool = False
    slots: int = field(80, low=8, high=MOST_SLOTS)  # the most fruits that a board can hold

    step_name: ClassVar[str] = "drop"

    def __post_init__(self) -> None:
        if not is_traced(self.points):
            object.__setattr__(self, "points", _checked_points(self.points))
        if len(self.image_size) != 2:
            raise InputError(f"image_size must be (height, width), not {self.image_size}.")
        for side in self.image_size:
            check_count("Each side of image_size", side, 8, 2048)

    @property
    def action_space(self) -> spaces.Space:
        return spaces.Box(0, 1, ()) if self.continuous else spaces.Discrete(COLUMNS)

    @property
    def observation_space(self) -> spaces.Space:
        return observations.space(self.observation, self.slots, self.image_size)

    def init(self, key: jax.Array) -> State:
        current, upcoming = random.randint(key, DROPPED_LEVELS, (2,))
        return new_state(table_of([], self.slots), current, upcoming)

    def act(self, state: State, action: Any) -> tuple[State, jax.Array]:
        position = action if self.continuous else action / jnp.float32(COLUMNS - 1)
        valid = jnp.asarray((action >= 0) & (action <= (1 if self.continuous else COLUMNS - 1)))
        radius, line = rules.radius_of(state.current), jnp.asarray(self.line, jnp.float32)
        new = Fruits(fall.drop_x(position, radius), line + DROP_CLEARANCE, radius)
        drag = fall.relative_drag(self.gravity)
        fruits, merges = settle(
            fall.impact(state.fruits, new, self.friction, drag, valid & ~state.over)
        )
        points = jnp.asarray(self.points, jnp.float32)
        reward = sum((merges[level] * points[level] for level in range(LEVELS)), jnp.float32(0))
        present = fruits.radius > 0
        after = state.replace(
            x=jnp.where(present, fruits.x, 0),
            y=jnp.where(present, fruits.y, 0),
            level=rules.level_of(fruits.radius),
            current=state.next,
            next=jnp.int32(NO_FRUIT),
            score=state.score + reward,
            vanished=state.vanished + merges[-1],
        )
        # With no slot free the next fruit would be lost, so the game ends; `metrics` says so.
        over = state.over | ~valid | (after.height > line) | present.all()
        return after.replace(over=over), reward

    def chance(self, afterstate: State, key: jax.Array) -> tuple[State, jax.Array]:
        return afterstate.replace(next=random.randint(key, DROPPED_LEVELS)), jnp.float32(0)

    def terminal(self, state: State) -> jax.Array:
        return state.over

    def lost(self, state: State) -> jax.Array:
        return state.over

    def observe(self, state: State) -> Any:
        line = jnp.asarray(self.line, jnp.float32)
        return observations.observe(self.observation, state, line, self.image_size)

    def metrics(self, state: State) -> dict[str, jax.Array]:
        return {
            "fruits": (state.level != NO_FRUIT).sum(dtype=jnp.int32),
            "largest": state.level.max(),
            "height": state.height,
            "vanished": state.vanished,
            "out_of_slots": (state.level != NO_FRUIT).all(),
        }

    def strategies(self) -> dict[str, Agent]:
        return {"centre": centre}

    def from_fruits(self, fruits: Iterable[Any], current: int, next: int = 0) -> State:
        """A board with these fruits, each (level, x, y). Unsettled ones move at the next drop."""
        levels = (
            check_count(name, np.asarray(level).tolist(), 0, DROPPED_LEVELS - 1)
            for name, level in (("current", current), ("next", next))
        )
        ceiling = math.inf if is_traced(self.line) else float(self.line) + 2 * rules.RADII[-1]
        state = new_state(table_of(fruits, self.slots, ceiling), *levels)
        return state.replace(over=state.height > self.line)

    def fruits(self, state: State) -> list[Fruit]:
        """The fruits of one concrete board, each (level, x, y)."""
        return fruits_of(state)

    def draw_text(self, state: State) -> str:
        from jaxsim.envs.suika.drawing import board_text

        return board_text(state, float(self.line))

    def draw_rgb(self, state: State) -> np.ndarray:
        from jaxsim.envs.suika.drawing import board_picture

        return board_picture(state, float(self.line))

    def draw_move(self, state: State, action: Any) -> list[np.ndarray]:
        from jaxsim.envs.suika.drawing import drop_pictures

        position = action if self.continuous else action / (COLUMNS - 1)
        return drop_pictures(state, float(self.line), position)

    def controls(self) -> Controls:
        from jaxsim.envs.suika.controls import SuikaControls

        return SuikaControls(self)


def centre(env: Suika, state: State, key: jax.Array) -> jax.Array:
    """Always drop in the middle: column 16, or position 0.5."""
    return jnp.float32(0.5) if env.continuous else jnp.int32(COLUMNS // 2)


def _checked_points(points: Any) -> np.ndarray:
    values = np.asarray(points) if isinstance(points, jax.Array) else np.array(points, object)
    numeric = all(isinstance(value, int | float | np.number) for value in values.flat)
    if not numeric or values.shape[-1:] != (LEVELS,) or not np.isfinite(values.astype(float)).all():
        raise InputError(f"points must be {LEVELS} finite numbers, one a level, not {points!r}.")
    return values.astype(np.float32)
