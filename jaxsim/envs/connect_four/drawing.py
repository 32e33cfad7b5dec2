"""A grid of stones as text and as a picture."""

import numpy as np

Status = tuple[int | None, str]
"""The player that it is about, if any, and what to say."""

_MARKS, _NAMES = ".XO", ("Red", "Yellow")
_COLOURS = "#f4f6fa", "#d7332f", "#f7c531"
_FRAME = "#1f55a8"
_CELL, _MARGIN, _OVERSAMPLING = 48, 8, 3


def _caption(status: Status, names: str | tuple[str, str]) -> str:
    player, words = status
    return words if player is None else f"{names[player]} {words}"


def text(grid: np.ndarray, status: Status) -> str:
    rows = [" ".join(_MARKS[cell] for cell in row) for row in grid]
    numbers = " ".join(str(column + 1) for column in range(grid.shape[1]))
    return "\n".join([*rows, numbers, _caption(status, _MARKS[1:])])


def picture(grid: np.ndarray, status: Status) -> np.ndarray:
    from PIL import Image, ImageDraw, ImageFont

    cell, margin = _CELL * _OVERSAMPLING, _MARGIN * _OVERSAMPLING
    height, width = (count * cell + 2 * margin for count in grid.shape)
    image = Image.new("RGB", (width, height + cell), _FRAME)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(cell * 0.36)
    for (row, column), stone in np.ndenumerate(grid):
        x, y = margin + (column + 0.5) * cell, margin + (row + 0.5) * cell
        radius = 0.41 * cell
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), _COLOURS[stone])
        if row == 0:
            pen.text((x, height + 0.1 * cell), str(column + 1), "#b9cdf0", font, anchor="mm")
    pen.text((width / 2, height + 0.62 * cell), _caption(status, _NAMES), "white", font, "mm")
    return np.asarray(image.reduce(_OVERSAMPLING))
