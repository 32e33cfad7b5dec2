"""What every automaton shares: a size, a neighbourhood, edges, and cells of a few kinds."""

from typing import Any, ClassVar, Literal

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import spaces
from jaxsim.core.drawing import cell_picture, cell_text
from jaxsim.core.env import Env
from jaxsim.core.errors import InputError
from jaxsim.core.fusion import stored
from jaxsim.core.pytree import field, is_traced

Edges = Literal["wrap", "open"]

LONGEST_SIDE = 16_384
_OFFSETS = {
    4: [(-1, 0), (0, -1), (0, 1), (1, 0)],
    8: [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)],
}


def _next_row(array: jax.Array, step: int, edges: Edges) -> jax.Array:
    """For each row, the one above (`step` -1) or below (1). Past an open edge is 0."""
    rows = np.arange(len(array), dtype=np.int32) + step
    present = (rows >= 0) & (rows < len(array)) | (edges == "wrap")
    return array.at[rows % len(array)].get(mode="promise_in_bounds") * present[:, None]


def _with_side_columns(array: jax.Array, edges: Edges) -> jax.Array:
    """[H, W + 2]. Fused into its readers, a `roll` or `pad` would branch at every cell."""
    wraps = np.bool_(edges == "wrap")
    parts = stored([array[:, -1:] * wraps, array, array[:, :1] * wraps])
    return stored(jnp.concatenate(parts, axis=1))


class Lattice(Env):
    """A rectangle of cells that never ends. A subclass says how its state holds them."""

    height: int = field(default=50, low=1, high=LONGEST_SIDE)
    width: int = field(default=50, low=1, high=LONGEST_SIDE)
    neighbours: Literal[4, 8] = 4
    edges: Edges = "wrap"

    symbols: ClassVar[str] = ".#"  # one for each kind of cell
    colours: ClassVar[tuple[tuple[int, int, int], ...] | None] = None  # by default, greys

    def grid(self, state: Any) -> jax.Array:
        """int8 [H, W]: the kind of each cell."""
        raise self._missing("grid")

    def around(self, cells: jax.Array) -> list[jax.Array]:
        """For each neighbour in reading order, an array like `cells` that holds its value."""
        wide = _with_side_columns(cells, self.edges)
        rows = _next_row(wide, -1, self.edges), wide, _next_row(wide, 1, self.edges)
        return [
            rows[1 + down][:, 1 + right : 1 + right + self.width]
            for down, right in _OFFSETS[self.neighbours]
        ]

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
        return spaces.Box(0, 1, (self.height, self.width, len(self.symbols)), bool)

    def observe(self, state: Any) -> jax.Array:
        return jax.nn.one_hot(self.grid(state), len(self.symbols), dtype=bool)

    def terminal(self, state: Any) -> jax.Array:
        return jnp.bool_(False)

    def draw_text(self, state: Any) -> str:
        return cell_text(np.asarray(self.grid(state)), self.symbols)

    def draw_rgb(self, state: Any) -> np.ndarray:
        greys = [(level,) * 3 for level in np.linspace(245, 30, len(self.symbols)).astype(int)]
        return cell_picture(np.asarray(self.grid(state)), self.colours or greys)
