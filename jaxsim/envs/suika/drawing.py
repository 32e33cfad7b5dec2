"""A board as text, and as a picture."""

import functools
import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from jaxsim.envs.suika import palette
from jaxsim.envs.suika.palette import Colour
from jaxsim.envs.suika.rules import DROP_CLEARANCE, NO_FRUIT, RADII, WIDTH
from jaxsim.envs.suika.state import State, fruits_of

_SYMBOLS = "0123456789W"
_TEXT_COLUMNS, _TEXT_ROW_HEIGHT = 48, 15.0

_MARGIN, _HEADER = 12, 84
_OVERSAMPLING = 4
_WOOD: Colour = (196, 148, 92)
_INK: Colour = (92, 60, 30)
_LEAF: Colour = (58, 150, 60)
_SEEDED, _CROSSED, _STRIPED = (1,), (8, 9), (10,)  # levels


def board_text(state: State, line: float) -> str:
    """Each fruit is filled with its level, and W stands for the watermelon."""
    x = (np.arange(_TEXT_COLUMNS) + 0.5) * WIDTH / _TEXT_COLUMNS
    y = np.arange(_TEXT_ROW_HEIGHT / 2, line + DROP_CLEARANCE, _TEXT_ROW_HEIGHT)[::-1, None]
    cells = np.full((len(y), len(x)), " ")
    cells[np.abs(y - line).argmin()] = "-"
    for level, centre_x, centre_y in fruits_of(state):
        cells[np.hypot(x - centre_x, y - centre_y) < RADII[level]] = _SYMBOLS[level]
    upcoming = "?" if state.next == NO_FRUIT else int(state.next)
    header = f"score {float(state.score):g}   now {int(state.current)}   next {upcoming}"
    rows = ["|" + "".join(row) + "|" for row in cells]
    return "\n".join([header + "   game over" * bool(state.over), *rows, f"+{'-' * len(x)}+"])


def board_picture(state: State, line: float) -> np.ndarray:
    width, floor = int(WIDTH) + 2 * _MARGIN, _HEADER + round(line)
    picture = Image.new("RGB", (width, floor + _MARGIN), palette.BACKGROUND)
    pen = ImageDraw.Draw(picture)
    for left in 0, width - _MARGIN:
        pen.rectangle((left, _HEADER, left + _MARGIN - 1, floor), _WOOD)
    pen.rectangle((0, floor, width, floor + _MARGIN), _WOOD)
    for left in range(_MARGIN + 3, width - _MARGIN, 18):
        pen.line((left, _HEADER, left + 11, _HEADER), palette.LINE, 2)

    def place(level: int, x: float, y: float) -> None:
        sprite = _sprite(level)
        corner = round(_MARGIN + x - sprite.width / 2), round(floor - y - sprite.height / 2)
        picture.paste(sprite, corner, sprite)

    for fruit in sorted(fruits_of(state), key=lambda fruit: -fruit[2]):
        place(*fruit)
    if not state.over:
        place(int(state.current), WIDTH / 2, line + DROP_CLEARANCE)
        pen.text((width - 88, 44), "next", _INK, _font(15), anchor="rm")
        if state.next != NO_FRUIT:
            place(int(state.next), WIDTH - DROP_CLEARANCE, line + DROP_CLEARANCE)
    pen.text((_MARGIN, 14), "game over" if state.over else "score", _INK, _font(15))
    pen.text((_MARGIN, 32), f"{float(state.score):,g}", _INK, _font(30))
    return np.asarray(picture)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _shade(colour: Colour, amount: float) -> Colour:
    """Toward white if `amount` is positive, and toward black if it is negative."""
    red, green, blue = (round(c + ((255 - c) if amount > 0 else c) * amount) for c in colour)
    return red, green, blue


@functools.cache
def _sprite(level: int) -> Image.Image:
    """One fruit, drawn large and scaled down for smooth edges."""
    colour, radius = palette.FRUITS[level], RADII[level] * _OVERSAMPLING
    size = 2 * radius, 2 * radius
    skin = Image.new("RGB", size, colour)
    pen = ImageDraw.Draw(skin, "RGBA")

    def at(*coordinates: float) -> list[float]:
        """From units of the radius about the centre, with y pointing down."""
        return [radius * (1 + value) for value in coordinates]

    def oval(x: float, y: float, across: float, down: float, fill: tuple[int, ...]) -> None:
        pen.ellipse(at(x - across, y - down, x + across, y + down), fill)

    if level in _STRIPED:
        for spread in 0.22, 0.6, 0.9:
            pen.ellipse(at(-spread, -1.05, spread, 1.05), None, _shade(colour, -0.5), radius // 9)
    if level in _CROSSED:
        ink = _shade(colour, -0.2 if level == _CROSSED[0] else 0.55)
        for offset in np.arange(-1.8, 2, 0.4):
            for lean in -1, 1:
                pen.line(at(offset - lean, -1, offset + lean, 1), ink, radius // 28)
    if level in _SEEDED:
        for angle in np.arange(0, math.tau, math.tau / 9):
            oval(0.7 * math.sin(angle), 0.7 * math.cos(angle), 0.05, 0.08, (255, 232, 150))
    oval(-0.45, -0.48, 0.2, 0.14, (255, 255, 255, 130))
    oval(0.24, -0.76, 0.24, 0.12, _LEAF)
    pen.line(at(0, -0.66, -0.06, -0.96), _INK, max(radius // 14, 5))
    for side in -1, 1:
        oval(0.3 * side, 0.02, 0.07, 0.09, (50, 30, 20))
        oval(0.5 * side, 0.24, 0.12, 0.07, (255, 110, 110, 110))
    pen.arc(at(-0.17, 0.04, 0.17, 0.34), 20, 160, (50, 30, 20), max(radius // 22, 4))
    pen.ellipse(at(-1, -1, 1, 1), None, _shade(colour, -0.35), 6 + radius // 40)

    disc = Image.new("L", size)
    ImageDraw.Draw(disc).ellipse(at(-1, -1, 1, 1), 255)
    skin.putalpha(disc)
    return skin.reduce(_OVERSAMPLING)
