"""A board as text and as a picture, and a drop as a few pictures."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image, ImageDraw

from jaxsim.core.drawing import figure, write
from jaxsim.envs.suika import fall, palette, rules
from jaxsim.envs.suika.palette import Colour
from jaxsim.envs.suika.rules import DROP_CLEARANCE, NO_FRUIT, RADII, WIDTH
from jaxsim.envs.suika.sprites import sprite
from jaxsim.envs.suika.state import State, fruits_of

SYMBOLS = "0123456789W"
TEXT_COLUMNS = 48

_MARGIN, _HEADER, _NEXT_RADIUS = 12, 120, 17
_WOOD: Colour = (196, 148, 92)
_INK: Colour = (92, 60, 30)
_BACK: Colour = (252, 233, 196)
_FALLEN = 0, 0.35, 1  # the share of the way down, in each picture of a drop


def board_text(state: State, line: float) -> str:
    """Each fruit is filled with its level, and W stands for the watermelon."""
    return "\n".join([heading(state), *box_rows(state, line, TEXT_COLUMNS)])


def heading(state: State) -> str:
    upcoming = "?" if state.next == NO_FRUIT else int(state.next)
    words = f"score {figure(float(state.score))}   now {int(state.current)}   next {upcoming}"
    return words + "   game over" * bool(state.over)


def box_rows(state: State, line: float, columns: int) -> list[str]:
    """The box in characters that are twice as high as they are wide."""
    width = WIDTH / columns
    x = (np.arange(columns) + 0.5) * width
    y = np.arange(width, line + DROP_CLEARANCE, 2 * width)[::-1, None]
    cells = np.full((len(y), columns), " ")
    cells[np.abs(y - line).argmin()] = "-"
    for level, centre_x, centre_y in fruits_of(state):
        distance = np.hypot(x - centre_x, y - centre_y)
        cells[(distance < RADII[level]) | (distance == distance.min())] = SYMBOLS[level]
    return [*("|" + "".join(row) + "|" for row in cells), f"+{'-' * columns}+"]


def board_picture(state: State, line: float) -> np.ndarray:
    picture = _board(state, line)
    if not state.over:
        _place(picture, int(state.current), WIDTH / 2, line + DROP_CLEARANCE)
    return np.asarray(picture)


def drop_pictures(state: State, line: float, position: float) -> list[np.ndarray]:
    """The fruit held at a position from 0 to 1, on its way down, and as it first touches."""
    board, top, pictures = _board(state, line), line + DROP_CLEARANCE, []
    x, bottom = map(float, landing(state, np.float32(np.clip(position, 0, 1))))
    for share in _FALLEN:
        picture = board.copy()
        _place(picture, int(state.current), x, top + share * (bottom - top))
        pictures.append(np.asarray(picture))
    return pictures


@jax.jit
def landing(state: State, position: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The x and y at which the current fruit would first touch."""
    radius = rules.radius_of(state.current)
    x = fall.drop_x(position, radius)
    return x, jnp.maximum(fall.touch_heights(state.fruits, x, radius).max(), radius)


def _board(state: State, line: float) -> Image.Image:
    picture = _empty_box(round(line)).copy()
    for fruit in sorted(fruits_of(state), key=lambda fruit: -fruit[2]):
        _place(picture, *fruit)
    write(picture, (_MARGIN, 24), figure(float(state.score)), 28, _INK)
    right = picture.width - _MARGIN
    if state.over:
        write(picture, (right, 24), "game over", 22, palette.LINE, "rm")
    elif state.next != NO_FRUIT:
        icon = sprite(int(state.next), min(RADII[int(state.next)], _NEXT_RADIUS))
        write(picture, (right - 2 * _NEXT_RADIUS - 8, 24), "next", 15, _INK, "rm")
        picture.paste(icon, (right - _NEXT_RADIUS - icon.width // 2, 24 - icon.height // 2), icon)
    return picture


@functools.lru_cache(4)
def _empty_box(line: int) -> Image.Image:
    width, floor = int(WIDTH) + 2 * _MARGIN, _HEADER + line
    picture = Image.new("RGB", (width, floor + _MARGIN), palette.BACKGROUND)
    pen = ImageDraw.Draw(picture)
    pen.rounded_rectangle((0, _HEADER - 4, width - 1, picture.height - 1), 6, _WOOD)
    inside = _MARGIN, _HEADER - 4, width - _MARGIN - 1, floor - 1
    pen.rectangle(inside, palette.BACKGROUND)
    pen.rectangle((inside[0], _HEADER, *inside[2:]), _BACK)
    for left in range(_MARGIN + 3, width - _MARGIN, 18):
        pen.line((left, _HEADER, left + 11, _HEADER), palette.LINE, 2)
    return picture


def _place(picture: Image.Image, level: int, x: float, y: float) -> None:
    fruit, radius = sprite(level), RADII[level]
    corner = round(_MARGIN + x - radius), round(picture.height - _MARGIN - y - radius)
    picture.paste(fruit, corner, fruit)
