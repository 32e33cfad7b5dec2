"""Draw a grid of small integers, as text or as a picture."""

from collections.abc import Sequence

import numpy as np

_PICTURE_SIDE, _LARGEST_CELL = 400, 32  # pixels


def cell_text(cells: np.ndarray, symbols: str) -> str:
    """One line a row, with `symbols[cell]` for each cell."""
    return "\n".join(map("".join, np.array(list(symbols))[cells]))


def cell_picture(cells: np.ndarray, colours: Sequence[tuple[int, int, int]]) -> np.ndarray:
    """uint8 [H * n, W * n, 3]: a square of `colours[cell]` for each cell."""
    scale = min(max(_PICTURE_SIDE // max(cells.shape), 1), _LARGEST_CELL)
    return np.array(colours, np.uint8)[cells].repeat(scale, axis=0).repeat(scale, axis=1)
