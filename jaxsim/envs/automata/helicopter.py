"""Fight the forest fire from the air. The task is after gym-cellular-automata's."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.drawing import cell_picture, cell_text
from jaxsim.core.env import Agent
from jaxsim.core.fusion import stored
from jaxsim.core.lockstep import if_any_lane
from jaxsim.core.pytree import where
from jaxsim.core.spaces import Box, Discrete
from jaxsim.envs.automata import planes
from jaxsim.envs.automata.forest import Forest, ForestLattice
from jaxsim.envs.automata.lattice import Edges

HOVER = 4
STEPS_A_TICK = 4
_HERE, _CLOCK = 3, 4  # the observation's planes after the cells'
_FAR = np.iinfo(np.int32).max
_SYMBOL, _COLOUR = "H", (235, 245, 255)


class State(Forest):
    row: jax.Array  # int32
    column: jax.Array
    countdown: jax.Array  # int32, steps until the tick: 0 only in an afterstate


class Helicopter(ForestLattice):
    """Move, and put out the cell underneath. The forest ticks on every fourth step.

    Actions 0 to 8 are the 3 x 3 block around the helicopter in reading order, so 4 hovers, as
    does any action out of range. The reward is (trees - burning) / cells, after the step.
    """

    height: int = 16
    width: int = 16
    edges: Edges = "open"
    f: float = 0.002
    start_burning: float = 0.0
    max_steps = 512

    action_names = (
        *("up-left", "up", "up-right"),
        *("left", "hover", "right"),
        *("down-left", "down", "down-right"),
    )

    @property
    def action_space(self) -> Discrete:
        return Discrete(9)

    @property
    def observation_space(self) -> Box:
        return Box(0, 1, (self.height, self.width, 5))

    @property
    def centre(self) -> tuple[int, int]:
        return self.height // 2, self.width // 2

    def init(self, key: jax.Array) -> State:
        return self._take_off(self.sow(key))

    def from_grid(self, cells: Any) -> State:
        """The start of an episode with these cells, [H, W]: 0 empty, 1 tree, 2 burning."""
        return self._take_off(self.pack(cells))

    def _take_off(self, forest: Forest) -> State:
        row, column = map(jnp.int32, self.centre)
        return State(**vars(forest), row=row, column=column, countdown=jnp.int32(STEPS_A_TICK))

    def act(self, state: State, action: jax.Array) -> tuple[State, jax.Array]:
        move = jnp.where((action >= 0) & (action < 9), action, HOVER).astype(jnp.int32)
        row = jnp.clip(state.row + move // 3 - 1, 0, self.height - 1)
        column = jnp.clip(state.column + move % 3 - 1, 0, self.width - 1)
        burning = state.burning & ~planes.single(self, row * self.width + column)
        countdown = state.countdown - 1
        after = state.replace(burning=burning, row=row, column=column, countdown=countdown)
        return after, jnp.float32(0)

    def chance(self, afterstate: State, key: jax.Array) -> tuple[State, jax.Array]:
        due = afterstate.countdown == 0
        forest = if_any_lane(due, type(self).tick, _no_tick, self, afterstate, key)
        ticked = afterstate.replace(**vars(forest), countdown=jnp.int32(STEPS_A_TICK))
        state = where(due, ticked, afterstate)
        return state, self.reward(state)

    def observe(self, state: State) -> jax.Array:
        rows, columns = np.indices((self.height, self.width), np.int32, sparse=True)
        here = (rows == state.row) & (columns == state.column)
        flags = 1 << self.grid(state).astype(jnp.int32) | here << _HERE
        plane = jnp.arange(_CLOCK + 1, dtype=jnp.int32)
        # Cutting a spare row off the stored planes keeps their readers fast: see `stored`.
        lit = jnp.pad(flags, ((0, 1), (0, 0)))[..., None] >> plane & 1
        quarters = jnp.where(plane == _CLOCK, state.countdown, lit * STEPS_A_TICK)
        return stored(quarters.astype(jnp.int8))[:-1].astype(jnp.float32) / STEPS_A_TICK

    def strategies(self) -> dict[str, Agent]:
        return {"greedy": greedy, "hover": hover}

    def draw_text(self, state: State) -> str:
        return cell_text(self._scene(state), self.symbols + _SYMBOL)

    def draw_rgb(self, state: State) -> np.ndarray:
        return cell_picture(self._scene(state), (*self.colours, _COLOUR))

    def _scene(self, state: State) -> np.ndarray:
        scene = np.array(self.grid(state))
        scene[int(state.row), int(state.column)] = len(self.symbols)
        return scene


def _no_tick(env: Helicopter, state: State, key: jax.Array) -> Forest:
    return Forest(trees=state.trees, burning=state.burning)


def greedy(env: Helicopter, state: State, key: jax.Array) -> jax.Array:
    """Head for the nearest fire in king moves, or for the centre if nothing burns."""
    cells = jnp.arange(env.height * env.width, dtype=jnp.int32)
    rows, columns = stored(divmod(cells, env.width))
    distance = jnp.maximum(abs(rows - state.row), abs(columns - state.column))
    distance = jnp.where(planes.unpack(env, state.burning).ravel() == 1, distance, _FAR)
    # Two plain minima cost a fraction of one `argmin`.
    nearest = jnp.where(distance == distance.min(), cells, _FAR).min()
    centre = env.centre[0] * env.width + env.centre[1]
    row, column = divmod(jnp.where(state.burning.any(), nearest, centre), env.width)
    return HOVER + 3 * jnp.sign(row - state.row) + jnp.sign(column - state.column)


def hover(env: Helicopter, state: State, key: jax.Array) -> jax.Array:
    """Stay put."""
    return jnp.int32(HOVER)
