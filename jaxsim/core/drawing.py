"""Simple drawings: text, bars and grids of cells as pictures, and pictures side by side."""

import functools
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]

PAPER: Colour = (255, 255, 255)
INK: Colour = (51, 51, 51)
_BAR: Colour = (66, 133, 200)
_PICTURE_SIDE, _LARGEST_CELL = 400, 32  # pixels
_LARGEST_LETTER, _SMALLEST_LETTER, _TEXT_WIDTH = 48, 16, 800
_BAR_ROW, _BAR_LEFT, _BAR_LENGTH, _BAR_CHARACTERS = 20, 120, 220, 30


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@functools.lru_cache(4096)
def _lettering(text: str, size: int, anchor: str) -> tuple[Image.Image, int, int]:
    left, top, right, bottom = map(round, font(size).getbbox(text, anchor=anchor))
    mask = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(mask).text((-left, -top), text, 255, font(size), anchor)
    return mask, left, top


def write(
    picture: Image.Image,
    place: tuple[float, float],
    text: str,
    size: int,
    colour: Colour = INK,
    anchor: str = "lm",
) -> None:
    """Put one line on the picture. Setting type costs more than a whole board, so it is cached."""
    mask, left, top = _lettering(text, size, anchor)
    picture.paste(colour, (round(place[0]) + left, round(place[1]) + top), mask)


def text_picture(text: str) -> np.ndarray:
    """uint8 [H, W, 3]: each character in a cell of its own, so that columns line up."""
    lines = text.splitlines() or [""]
    columns = max(map(len, lines)) + 2
    small = max(columns, 2 * len(lines)) * _LARGEST_LETTER <= _TEXT_WIDTH
    size = _LARGEST_LETTER if small else _SMALLEST_LETTER
    width, height = size * 3 // 4, size * 5 // 4
    picture = Image.new("RGB", (columns * width, (len(lines) + 1) * height), PAPER)
    for row, line in enumerate(lines, start=1):
        for column, character in enumerate(line):
            write(picture, ((column + 1.5) * width, row * height), character, size, anchor="mm")
    return np.asarray(picture)


class Bars(NamedTuple):
    """A bar chart: the lines of its title, and the length of each labelled bar."""

    title: Sequence[str]
    values: Mapping[str, Any]

    def text(self) -> str:
        width = max(map(len, self.values), default=0)
        bars = (
            f"{label:>{width}} {'#' * length} {value}"
            for label, length, value in self._bars(_BAR_CHARACTERS)
        )
        return "\n".join([*self.title, *bars])

    def picture(self, rows: int) -> np.ndarray:
        """uint8 [H, W, 3], with room for `rows` bars."""
        picture = Image.new("RGB", (_PICTURE_SIDE, (len(self.title) + rows + 1) * _BAR_ROW), PAPER)
        for row, line in enumerate(self.title):
            write(picture, (_PICTURE_SIDE / 2, (row + 0.7) * _BAR_ROW), line, 14, anchor="mm")
        for row, (label, length, value) in enumerate(self._bars(_BAR_LENGTH), len(self.title) + 1):
            y, end = row * _BAR_ROW, _BAR_LEFT + length
            write(picture, (_BAR_LEFT - 8, y), label, 13, anchor="rm")
            picture.paste(_BAR, (_BAR_LEFT, y - 7, end, y + 7))
            write(picture, (end + 6, y), value, 13)
        return np.asarray(picture)

    def _bars(self, longest: int) -> Iterator[tuple[str, int, str]]:
        most = float(max(self.values.values(), default=0)) or 1
        for label, value in self.values.items():
            yield label, math.ceil(longest * float(value) / most), figure(float(value))


def figure(value: float) -> str:
    """A score or a count for the eye: 1,234 or 0.7, and never 1.234e+03."""
    if abs(value) >= 1000 or not math.isfinite(value):
        return f"{value:,.0f}"
    return f"{round(value, 4) + 0.0:.4g}"


def cell_text(cells: np.ndarray, symbols: str) -> str:
    """One line a row, with `symbols[cell]` for each cell."""
    return "\n".join(map("".join, np.array(list(symbols))[cells]))


def cell_picture(cells: np.ndarray, colours: Sequence[Colour]) -> np.ndarray:
    """uint8 [H * n, W * n, 3]: a square of `colours[cell]` for each cell."""
    scale = min(max(_PICTURE_SIDE // max(cells.shape), 1), _LARGEST_CELL)
    return np.array(colours, np.uint8)[cells].repeat(scale, axis=1).repeat(scale, axis=0)


def tiled(pictures: Sequence[Image.Image], across: int, gap: int = 8) -> Image.Image:
    """The pictures in rows of `across`, each with as much room as the largest needs."""
    if len(pictures) == 1:
        return pictures[0]
    width, height = (max(sides) + gap for sides in zip(*(p.size for p in pictures), strict=True))
    columns, rows = min(across, len(pictures)), -(-len(pictures) // across)
    sheet = Image.new("RGB", (columns * width - gap, rows * height - gap), PAPER)
    for place, picture in enumerate(pictures):
        sheet.paste(picture, (place % across * width, place // across * height))
    return sheet


class Picture:
    """What `env.show` returns: a picture in a notebook, and text at a prompt or in `print`."""

    def __init__(self, image: Image.Image, text: str) -> None:
        self.image, self.text = image, text

    def __repr__(self) -> str:
        return self.text

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.image.save(file, "png")
        return file.getvalue()
