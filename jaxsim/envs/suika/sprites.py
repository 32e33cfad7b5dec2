"""The picture of each fruit. All are round, as the physics has them."""

import functools
import math
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw

from jaxsim.envs.suika import palette
from jaxsim.envs.suika.palette import Colour
from jaxsim.envs.suika.rules import RADII

_OVERSAMPLING = 4
_STEM: Colour = (104, 66, 32)
_LEAF: Colour = (58, 150, 60)
_FACE: Colour = (50, 30, 20)
Fill = tuple[int, ...]


def shade(colour: Colour, amount: float) -> Colour:
    """Toward white if `amount` is positive, and toward black if it is negative."""
    red, green, blue = (round(c + ((255 - c) if amount > 0 else c) * amount) for c in colour)
    return red, green, blue


class _Skin:
    """A pen that measures in radii from the fruit's centre, with y pointing down."""

    def __init__(self, colour: Colour, radius: int) -> None:
        self.colour, self.radius = colour, radius
        self.image = Image.new("RGB", (2 * radius, 2 * radius), colour)
        self.pen = ImageDraw.Draw(self.image, "RGBA")

    def at(self, *coordinates: float) -> list[float]:
        return [self.radius * (1 + value) for value in coordinates]

    def thick(self, width: float) -> int:
        return max(round(width * self.radius), _OVERSAMPLING)

    def oval(self, x: float, y: float, across: float, down: float, fill: Fill) -> None:
        self.pen.ellipse(self.at(x - across, y - down, x + across, y + down), fill)

    def line(self, points: list[float], fill: Fill, width: float) -> None:
        self.pen.line(self.at(*points), fill, self.thick(width), joint="curve")

    def leaf(self, x: float, y: float, degrees: float, length: float, girth: float = 0.25) -> None:
        """From a point, at an angle clockwise from the right."""
        along = np.linspace(0, 1, 12)
        edge = along + 1j * girth * np.sin(np.pi * along)
        turn = length * np.exp(1j * math.radians(degrees))
        outline = complex(x, y) + turn * np.concatenate([edge, edge[::-1].conj()])
        corners = self.at(*outline.view(float))
        self.pen.polygon(corners, _LEAF, shade(_LEAF, -0.35), self.thick(0.015) // 2)

    def stem(self, fill: Fill = _STEM) -> None:
        self.line([0, -0.64, -0.02, -0.8, -0.1, -0.97], fill, 0.075)

    def dots(self, spacing: float) -> list[tuple[float, float]]:
        """The points of a honeycomb."""
        span = range(-math.ceil(1.2 / spacing), math.ceil(1.2 / spacing) + 1)
        return [((i + j % 2 / 2) * spacing, j * spacing * 0.87) for j in span for i in span]


def _cherry(skin: _Skin) -> None:
    skin.line([0, -0.5, 0.1, -0.8, 0.35, -1], shade(_LEAF, 0.2), 0.16)


def _strawberry(skin: _Skin) -> None:
    for x, y in skin.dots(0.42):
        if math.hypot(x, y - 0.1) > 0.55:
            skin.oval(x, y, 0.05, 0.08, (255, 236, 160))
    for degrees in 15, 55, 90, 125, 165:
        skin.leaf(0, -0.95, degrees, 0.66)


def _grapes(skin: _Skin) -> None:
    for x, y in reversed(skin.dots(0.6)):
        skin.oval(x, y + 0.1, 0.38, 0.38, shade(skin.colour, -0.3))
        skin.oval(x, y + 0.08, 0.33, 0.33, shade(skin.colour, 0.08))
        skin.oval(x - 0.11, y - 0.06, 0.08, 0.06, shade(skin.colour, 0.5))
    skin.leaf(0, -0.85, 25, 0.6, 0.33)
    skin.stem()


def _tangerine(skin: _Skin) -> None:
    for x, y in skin.dots(0.26):
        if math.hypot(x, y) > 0.62:
            skin.oval(x, y, 0.028, 0.028, shade(skin.colour, -0.16))
    skin.leaf(0, -0.76, 10, 0.6)
    skin.oval(0, -0.76, 0.09, 0.07, shade(_LEAF, -0.3))


def _persimmon(skin: _Skin) -> None:
    for degrees, length in (5, 0.55), (175, 0.55), (60, 0.4), (120, 0.4):
        skin.leaf(0, -0.78, degrees, length, 0.34)
    skin.line([0, -0.74, 0, -0.96], _STEM, 0.09)


def _apple(skin: _Skin) -> None:
    skin.pen.arc(skin.at(-0.28, -0.86, 0.28, -0.58), 20, 160, shade(skin.colour, -0.4), 6)
    skin.leaf(0, -0.74, -4, 0.55)
    skin.stem()


def _pear(skin: _Skin) -> None:
    for x, y in skin.dots(0.2):
        if math.hypot(x, y) > 0.6:
            skin.oval(x + 0.04 * math.sin(40 * y), y, 0.016, 0.016, shade(skin.colour, -0.28))
    skin.leaf(-0.03, -0.76, 178, 0.45)
    skin.stem()


def _peach(skin: _Skin) -> None:
    for size in np.linspace(1.1, 0.4, 6):
        skin.oval(0.35, -0.55, size, size, (255, 110, 120, 22))
    skin.pen.arc(skin.at(-0.6, -1, 0.36, 0.5), 275, 335, shade(skin.colour, -0.25), 7)
    for degrees in 200, 340:
        skin.leaf(0, 0.93, degrees, 0.58)


def _pineapple(skin: _Skin) -> None:
    for offset in np.arange(-1.8, 2, 0.4):
        for lean in -1, 1:
            skin.line([offset - lean, -1, offset + lean, 1], shade(skin.colour, -0.22), 0.03)
    for degrees in 195, 345, 225, 315, 250, 290, 270:
        skin.leaf(0, -0.5, degrees, 0.52, 0.17)


def _melon(skin: _Skin) -> None:
    along = np.linspace(-1, 1, 40)
    for offset in np.arange(-1.9, 2, 0.27):
        for lean in -1, 1:
            across = offset + lean * along + 0.035 * np.sin(11 * along + 9 * offset)
            skin.line(np.stack([across, along], 1).ravel().tolist(), shade(skin.colour, 0.6), 0.02)
    for points in [0, -0.68, 0, -0.88], [-0.22, -0.86, 0.22, -0.9]:
        skin.line(points, shade(_LEAF, -0.2), 0.06)


def _watermelon(skin: _Skin) -> None:
    down = np.linspace(-1, 1, 90)
    for offset in -0.9, -0.56, 0, 0.56, 0.9:
        across = offset * np.sqrt(1 - down**2) + 0.028 * np.sin(26 * down + 7 * offset)
        skin.line(np.stack([across, down], 1).ravel().tolist(), shade(skin.colour, -0.5), 0.13)
    skin.oval(0, 0.12, 0.42, 0.3, skin.colour)
    skin.stem()


_MARKINGS: tuple[Callable[[_Skin], None], ...] = (
    *(_cherry, _strawberry, _grapes, _tangerine, _persimmon, _apple),
    *(_pear, _peach, _pineapple, _melon, _watermelon),
)


@functools.cache
def sprite(level: int, radius: int | None = None) -> Image.Image:
    """RGBA, at the fruit's own radius by default. It is drawn large, for smooth edges."""
    skin = _Skin(palette.FRUITS[level], (radius or RADII[level]) * _OVERSAMPLING)
    _MARKINGS[level](skin)
    skin.pen.ellipse(skin.at(-1.45, -1.5, 1.15, 1.1), None, (60, 20, 0, 34), skin.thick(0.3))
    skin.oval(-0.5, -0.46, 0.16, 0.12, (255, 255, 255, 140))
    for side in -1, 1:
        skin.oval(0.28 * side, 0.04, 0.07, 0.09, _FACE)
        skin.oval(0.28 * side - 0.02, 0.01, 0.025, 0.03, (255, 255, 255))
        skin.oval(0.48 * side, 0.24, 0.12, 0.07, (255, 110, 110, 110))
    skin.pen.arc(skin.at(-0.16, 0.06, 0.16, 0.34), 20, 160, _FACE, skin.thick(0.045))
    whole = skin.at(-1, -1, 1, 1)
    skin.pen.ellipse(whole, None, shade(skin.colour, -0.4), 6 + skin.radius // 40)

    disc = Image.new("L", skin.image.size)
    ImageDraw.Draw(disc).ellipse(whole, 255)
    skin.image.putalpha(disc)
    return skin.image.reduce(_OVERSAMPLING)
