"""Worlds of cells to walk through."""

from jaxsim.envs.grid.fixed import FourRooms, Grid
from jaxsim.envs.grid.maze import Maze

__all__ = ["FourRooms", "Grid", "Maze"]
