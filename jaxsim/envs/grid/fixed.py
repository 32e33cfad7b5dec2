"""Grids whose map is the same in every episode."""

from typing import ClassVar

import jax
import jax.numpy as jnp

from jaxsim.envs.grid.layout import FLOOR, Cell, read_layout
from jaxsim.envs.grid.state import State, pack
from jaxsim.envs.grid.world import GridWorld

_LAVA_GAP = """
    #######
    #A.L..#
    #..L..#
    #.....#
    #..L.G#
    #######
"""

# The map of Sutton, Precup and Singh (1999), with the start and goal of gymnax.
_FOUR_ROOMS = """
    #############
    #.....#.....#
    #.....#.....#
    #...........#
    #A....#.....#
    #.....#.....#
    ##.####.....#
    #.....###.###
    #.....#..G..#
    #.....#.....#
    #...........#
    #.....#.....#
    #############
"""


class Grid(GridWorld):
    """Walk to a goal on a map drawn as text: `#` wall, `.` floor, `A` start, `G` goal, `L` lava."""

    layout: str = _LAVA_GAP

    def __post_init__(self) -> None:
        # Layouts that read the same are equal, and so share compiled programs.
        vars(self)["layout"] = read_layout(self.layout).text
        super().__post_init__()

    @property
    def shape(self) -> tuple[int, int]:
        height, width = read_layout(self.layout).tiles.shape
        return height, width

    @property
    def goal(self) -> Cell:
        return read_layout(self.layout).goal

    def tiles(self, state: State) -> jax.Array:
        return jnp.asarray(read_layout(self.layout).tiles)

    def routes(self, state: State) -> jax.Array:
        return jnp.asarray(read_layout(self.layout).routes)

    def init(self, key: jax.Array) -> State:
        return State(word=pack(*read_layout(self.layout).start, FLOOR))


class FourRooms(Grid):
    """The classic four rooms, with the slip, rewards and time limit of gymnax's FourRooms-misc."""

    slip: float = 1 / 3

    step_reward: ClassVar[float] = 0.0

    @property  # type: ignore[misc]
    def layout(self) -> str:
        return _FOUR_ROOMS

    @property
    def _usual_limit(self) -> int:
        return 500
