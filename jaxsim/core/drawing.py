"""Pictures of text, for environments that draw nothing better."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_CELL_WIDTH, _CELL_HEIGHT = 20, 28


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
