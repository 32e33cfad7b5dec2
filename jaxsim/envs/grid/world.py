"""The rules that every grid shares. A subclass says where the map comes from."""

from typing import Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random
from jaxsim.core.drawing import cell_picture, cell_text
from jaxsim.core.env import Agent, Env
from jaxsim.core.fusion import stored
from jaxsim.core.pytree import field
from jaxsim.core.spaces import Box, Discrete
from jaxsim.envs.grid.layout import FLOOR, GOAL, LAVA, START, SYMBOLS, WALL, Cell
from jaxsim.envs.grid.state import State, pack, step_of

Observation = Literal["coordinates", "map", "window"]

_PLANES = np.array([WALL, GOAL, LAVA], np.int8)
_AGENT = len(SYMBOLS)
_COLOURS = ((245, 243, 238), (60, 64, 72), (46, 160, 67), (235, 90, 30), (40, 100, 220))
_STEPS_A_CELL, _SHORTEST_LIMIT = 2, 100


class GridWorld(Env):
    """Walk to a goal. Actions 0 to 3 go up, right, down and left; any other stays put.

    `act` aims the move, and `chance` makes it and pays for it, since a slip decides both.
    """

    slip: float = field(
        default=0.0, low=0, high=1
    )  # the chance of going one of the three other ways
    observation: Observation = "coordinates"
    radius: int = field(default=2, low=1, high=100)  # of the window

    step_reward: ClassVar[float] = -0.1
    goal_reward: ClassVar[float] = 1.0
    action_names = ("up", "right", "down", "left")

    def __post_init__(self) -> None:
        if self.max_steps is None:
            object.__setattr__(self, "max_steps", self._usual_limit)

    def replace(self, **changes: Any) -> Self:
        """A time limit that follows from the size of the map goes on following it."""
        if self.max_steps == self._usual_limit:
            changes.setdefault("max_steps", None)
        return super().replace(**changes)

    @property
    def _usual_limit(self) -> int:
        return max(_STEPS_A_CELL * self.shape[0] * self.shape[1], _SHORTEST_LIMIT)

    @property
    def shape(self) -> tuple[int, int]:
        raise self._missing("shape")

    @property
    def goal(self) -> Cell:
        """The goal that is nearest to the start."""
        raise self._missing("goal")

    def tiles(self, state: State) -> jax.Array:
        """int8 [H, W]: 0 floor, 1 wall, 2 goal, 3 lava."""
        raise self._missing("tiles")

    def routes(self, state: State) -> jax.Array:
        """int8 [H, W]: from each cell, the first action of a shortest walk to a goal."""
        raise self._missing("routes")

    @property
    def lava_reward(self) -> float:
        """What running out the whole clock would cost, so that giving up never pays."""
        return self.step_reward * (self.max_steps or 0)

    @property
    def action_space(self) -> Discrete:
        return Discrete(4)

    @property
    def observation_space(self) -> Box:
        if self.observation == "coordinates":
            return Box(-1, 1, (4,))
        if self.observation == "map":
            return Box(0, 1, (*self.shape, len(_PLANES) + 1))
        return Box(0, 1, (2 * self.radius + 1, 2 * self.radius + 1, len(_PLANES)))

    def act(self, state: State, action: jax.Array) -> tuple[State, jax.Array]:
        heading = jnp.asarray(action).astype(jnp.int32) & 3
        *_, tile = self._ahead(state, heading)
        return state.aim(heading, valid=heading == action, clear=tile != WALL), jnp.float32(0)

    def chance(self, afterstate: State, key: jax.Array) -> tuple[State, jax.Array]:
        draw, slip = random.uniform(key), jnp.asarray(self.slip, jnp.float32)
        turns = sum((draw < slip * share).astype(jnp.int32) for share in (1 / 3, 2 / 3, 1))
        row, column, tile = self._ahead(afterstate, stored((afterstate.heading + turns) & 3))
        staying = pack(*afterstate.origin, afterstate.tile)
        moves = afterstate.aimed & (tile != WALL)
        state = afterstate.replace(word=stored(jnp.where(moves, pack(row, column, tile), staying)))
        ending = jnp.where(self.lost(state), np.float32(self.lava_reward), self.goal_reward)
        return state, jnp.where(self.terminal(state), ending, self.step_reward)

    def _ahead(self, state: State, heading: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        """The row, column and tile of the next cell. Beyond the edge is wall."""
        (row, column), (down, right) = state.origin, step_of(heading)
        row, column, (height, width) = row + down, column + right, self.shape
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        tile = self.tiles(state).ravel().at[row * width + column].get(mode="clip")
        return row, column, jnp.where(inside, tile.astype(jnp.int32), WALL)

    def terminal(self, state: State) -> jax.Array:
        return state.tile != FLOOR

    def lost(self, state: State) -> jax.Array:
        return state.tile == LAVA

    def metrics(self, state: State) -> dict[str, jax.Array]:
        return {"success": (state.tile == GOAL).astype(jnp.float32)}

    def observe(self, state: State) -> jax.Array:
        row, column = state.position
        if self.observation == "coordinates":
            last = np.tile(self.shape, 2).astype(np.int32) - 1
            place = jnp.stack([row, column, *np.array(self.goal, np.int32)])
            return (2 * place - last).astype(jnp.float32) / np.maximum(last, 1).astype(np.float32)
        tiles = self.tiles(state)
        if self.observation == "window":
            padded = jnp.pad(tiles, self.radius, constant_values=WALL)
            window = jax.lax.dynamic_slice(padded, (row, column), (2 * self.radius + 1,) * 2)
            return (window[..., None] == _PLANES).astype(jnp.float32)
        # Bit t - 1 for tile t, then the agent's. Stored flat, they spread cheaply to any shape.
        here = jnp.arange(tiles.size, dtype=jnp.int32) == row * self.shape[1] + column
        flags = stored(1 << tiles.ravel().astype(jnp.int32) >> 1 | here << len(_PLANES))
        planes = flags[:, None] >> jnp.arange(len(_PLANES) + 1, dtype=jnp.int32) & 1
        return planes.astype(jnp.float32).reshape(*self.shape, -1)

    def strategies(self) -> dict[str, Agent]:
        return {"shortest_path": shortest_path, "best": shortest_path}

    def draw_text(self, state: State) -> str:
        return cell_text(self._scene(state), SYMBOLS + START)

    def draw_rgb(self, state: State) -> np.ndarray:
        return cell_picture(self._scene(state), _COLOURS)

    def _scene(self, state: State) -> np.ndarray:
        scene, (row, column) = np.array(self.tiles(state)), state.position
        scene[int(row), int(column)] = _AGENT
        return scene


def shortest_path(env: GridWorld, state: State, key: jax.Array) -> jax.Array:
    """Read the whole map, and walk to the nearest goal. It does not allow for slips."""
    return env.routes(state)[state.position].astype(jnp.int32)
