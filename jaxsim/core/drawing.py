"""Simple drawings: a picture of text, and a grid of small integers as text or a picture."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_CELL_WIDTH, _CELL_HEIGHT = 20, 28
_PICTURE_SIDE, _LARGEST_CELL = 400, 32  # pixels


def text_picture(text: str) -> np.ndarray:
    """uint8 [H, W, 3]: each character in a cell of its own, so that columns line up."""
    lines = text.splitlines() or [""]
    size = (max(map(len, lines)) + 2) * _CELL_WIDTH, (len(lines) + 1) * _CELL_HEIGHT
    picture = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(22)
    for row, line in enumerate(lines):
        for column, character in enumerate(line):
            centre = (column + 1.5) * _CELL_WIDTH, (row + 1) * _CELL_HEIGHT
            pen.text(centre, character, "black", font, anchor="mm")
    return np.asarray(picture)


def cell_text(cells: np.ndarray, symbols: str) -> str:
    """One line a row, with `symbols[cell]` for each cell."""
    return "\n".join(map("".join, np.array(list(symbols))[cells]))


def cell_picture(cells: np.ndarray, colours: Sequence[tuple[int, int, int]]) -> np.ndarray:
    """uint8 [H * n, W * n, 3]: a square of `colours[cell]` for each cell."""
    scale = min(max(_PICTURE_SIDE // max(cells.shape), 1), _LARGEST_CELL)
    return np.array(colours, np.uint8)[cells].repeat(scale, axis=0).repeat(scale, axis=1)
