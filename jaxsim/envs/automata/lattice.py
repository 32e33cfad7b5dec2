"""What every automaton shares: a size, a neighbourhood, edges, and cells of a few kinds."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import spaces
from jaxsim.core.env import Env
from jaxsim.core.errors import InputError
from jaxsim.core.pytree import field, is_traced
from jaxsim.envs.grid.pictures import cell_picture, cell_text

Edges = Literal["wrap", "open"]
Shift = Callable[[jax.Array, int, int, Edges], jax.Array]

LONGEST_SIDE = 16_384


def shift(array: jax.Array, step: int, axis: int, edges: Edges) -> jax.Array:
    """Each entry's neighbour, a `step` of 1 or -1 along `axis`. Past an open edge is 0."""
    if edges == "wrap":
        return jnp.roll(array, -step, axis)
    padding = [(-step, step, 0) if each == axis else (0, 0, 0) for each in range(array.ndim)]
    return jax.lax.pad(array, np.zeros((), array.dtype), padding)


class Lattice(Env):
    """A rectangle of cells that never ends. A subclass says how its state holds them."""

    height: int = field(50, low=1, high=LONGEST_SIDE)
    width: int = field(50, low=1, high=LONGEST_SIDE)
    neighbours: Literal[4, 8] = 4
    edges: Edges = "wrap"

    symbols: ClassVar[str] = ".#"  # one for each kind of cell
    colours: ClassVar[tuple[tuple[int, int, int], ...] | None] = None  # by default, greys

    def grid(self, state: Any) -> jax.Array:
        """int8 [H, W]: the kind of each cell."""
        raise self._missing("grid")

    def around(self, cells: jax.Array, shift: Shift = shift) -> list[jax.Array]:
        """For each neighbour in reading order, an array like `cells` that holds its value."""
        above, below = (shift(cells, step, 0, self.edges) for step in (-1, 1))

        def widen(row: jax.Array) -> list[jax.Array]:
            return [shift(row, -1, 1, self.edges), row, shift(row, 1, 1, self.edges)]

        left, _, right = widen(cells)
        if self.neighbours == 4:
            return [above, left, right, below]
        return [*widen(above), left, right, *widen(below)]

    def checked_grid(self, cells: Any) -> jax.Array:
        """`cells` as int8 [H, W], if it is a grid of this automaton."""
        try:
            cells = jnp.asarray(cells) if is_traced(cells) else np.asarray(cells)
        except ValueError as error:
            raise InputError("cells is ragged. Make every row as long.") from error
        if cells.shape != (self.height, self.width):
            raise InputError(
                f"cells has shape {cells.shape}, but this grid is {self.height} by {self.width}. "
                "Make the environment with a height and width that match."
            )
        kinds = np.arange(len(self.symbols))
        if not is_traced(cells) and (strange := cells[~np.isin(cells, kinds)].tolist()):
            raise InputError(
                f"cells holds {strange[0]!r}, but a cell is a whole number from 0 to {kinds[-1]}."
            )
        return jnp.asarray(cells.astype(np.int8))

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (self.height, self.width, len(self.symbols)))

    def observe(self, state: Any) -> jax.Array:
        return jax.nn.one_hot(self.grid(state), len(self.symbols), dtype=jnp.float32)

    def terminal(self, state: Any) -> jax.Array:
        return jnp.bool_(False)

    def draw_text(self, state: Any) -> str:
        return cell_text(np.asarray(self.grid(state)), self.symbols)

    def draw_rgb(self, state: Any) -> np.ndarray:
        greys = [(level,) * 3 for level in np.linspace(245, 30, len(self.symbols)).astype(int)]
        return cell_picture(np.asarray(self.grid(state)), self.colours or greys)
