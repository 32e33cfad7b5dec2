"""A new maze for each episode."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import random
from jaxsim.core.errors import InputError
from jaxsim.core.fusion import stored
from jaxsim.core.pytree import field
from jaxsim.envs.grid.layout import FLOOR, GOAL, LONGEST_SIDE, MOVES, WALL, Cell
from jaxsim.envs.grid.state import State, pack, step_of
from jaxsim.envs.grid.world import GridWorld, Observation

# A cell holds its tile in the low two bits, and above them the way to the goal.
_ROUTE = 2


class Maze(GridWorld):
    """Walk from the top left to the bottom right of a maze with one path between any two cells."""

    height: int = field(default=9, low=5, high=LONGEST_SIDE)  # in cells, with the outer walls
    width: int = field(default=9, low=5, high=LONGEST_SIDE)
    observation: Observation = "window"

    def __post_init__(self) -> None:
        for name, side in ("height", self.height), ("width", self.width):
            if side % 2 == 0:
                raise InputError(
                    f"{name} must be odd, as walls and corridors alternate, but it is {side}. "
                    f"Use {side - 1}."
                )
        super().__post_init__()

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def goal(self) -> Cell:
        return self.height - 2, self.width - 2

    def tiles(self, state: State) -> jax.Array:
        return jnp.asarray(state.cells) & 3

    def routes(self, state: State) -> jax.Array:
        return jnp.asarray(state.cells) >> _ROUTE

    def init(self, key: jax.Array) -> State:
        return State(word=pack(1, 1, FLOOR), cells=_carve(key, self.height, self.width))


def _carve(key: jax.Array, height: int, width: int) -> jax.Array:
    """Dig depth first from the goal. The way back from each room serves as the stack."""
    rows, columns = height // 2, width // 2
    unvisited, root = np.int8(-1), np.int8(4)
    # A border of visited rooms keeps the digger inside.
    stride = columns + 2
    offsets = np.array([down * stride + right for down, right in MOVES], np.int32)
    rooms = np.pad(np.full((rows, columns), unvisited), 1, constant_values=root)
    rooms[rows, columns] = root

    def dig(carry: tuple[jax.Array, jax.Array], key: jax.Array) -> tuple[tuple, None]:
        back, room = carry
        fresh = stored([back[room + offset] == unvisited for offset in offsets])
        onward = functools.reduce(jnp.logical_or, fresh)
        retreat = stored(back[room])
        heading = stored(jnp.where(onward, random.choose(key, jnp.stack(fresh)), retreat))
        down, right = step_of(heading)
        room += down * stride + right
        way_back = jnp.where(onward, heading.astype(jnp.int8) ^ 2, back[room])
        return (back.at[room].set(way_back), room), None

    # Each door is passed once on the way in and once on the way out.
    keys = random.split(key, 2 * (rows * columns - 1))
    start = jnp.asarray(rooms.ravel()), jnp.int32(rows * stride + columns)
    back = jax.lax.scan(dig, start, keys)[0][0].reshape(rooms.shape)[1:-1, 1:-1]

    def spread(values: jax.Array, down: int, right: int) -> jax.Array:
        """Put each room's value on the cell at this offset from it, and 0 on all others."""
        padding = (1 + down, 1 - down, 1), (1 + right, 1 - right, 1)
        return jax.lax.pad(values, np.int8(0), padding)

    dug = jnp.where(back == root, GOAL, FLOOR | back << _ROUTE) ^ WALL
    cells = WALL ^ spread(dug, 0, 0)
    for heading, move in enumerate(MOVES):
        cells ^= spread(jnp.where(back == heading, dug, 0), *move)
    return cells
