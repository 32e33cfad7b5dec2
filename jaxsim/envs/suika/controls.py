"""Suika in the terminal: fruits in colour, under the one that is being aimed."""

from typing import Any

import numpy as np
from rich.text import Text

from jaxsim.core.controls import Controls
from jaxsim.envs.suika import drawing, palette
from jaxsim.envs.suika.drawing import SYMBOLS, TEXT_COLUMNS
from jaxsim.envs.suika.rules import COLUMNS, DROP_CLEARANCE, RADII, WIDTH
from jaxsim.envs.suika.state import State

_ROWS_AROUND_THE_BOX, _FEWEST_COLUMNS = 5, 24
_STYLES = {
    symbol: "black on rgb({},{},{})".format(*colour)
    for symbol, colour in zip(SYMBOLS, palette.FRUITS, strict=True)
}


class SuikaControls(Controls):
    @property
    def hint(self) -> str:
        place = "position from 0 to 1" if self.env.continuous else f"column from 0 to {COLUMNS - 1}"
        return f"Type a {place}."

    def board(self, state: State, aim: Any, rows: int | None) -> Text:
        line, columns = float(self.env.line), TEXT_COLUMNS
        if rows is not None:
            fitting = 2 * WIDTH * (rows - _ROWS_AROUND_THE_BOX) / (line + DROP_CLEARANCE)
            columns = int(np.clip(fitting, _FEWEST_COLUMNS, TEXT_COLUMNS))
        held = [self._held(state, aim, columns)] * (not state.over)
        box = Text("\n".join([*held, *drawing.box_rows(state, line, columns)]))
        for symbol, style in _STYLES.items():
            box.highlight_regex(f"{symbol}+", style)
        return Text("\n").join(
            [Text(drawing.heading(state)), box, Text(self._ruler(state, columns))]
        )

    def _held(self, state: State, aim: Any, columns: int) -> str:
        level, position = int(state.current), 0.5 if aim is None else aim / self.space.high
        width = max(round(2 * RADII[level] * columns / WIDTH), 1)
        return (
            " " * round(1 + _across(state, position, columns) - width / 2) + SYMBOLS[level] * width
        )

    def _ruler(self, state: State, columns: int) -> str:
        """Where this fruit would fall for a few of the actions."""
        marks = [0, 0.25, 0.5, 0.75, 1] if self.env.continuous else [*range(0, 30, 5), COLUMNS - 1]
        ruler = ""
        for mark in marks:
            start = int(1 + _across(state, mark / self.space.high, columns))
            if start > len(ruler):
                ruler = f"{ruler:<{start}}{mark}"
        return ruler


def _across(state: State, position: float, columns: int) -> float:
    """In characters from the left wall."""
    return float(drawing.landing(state, np.float32(position))[0]) * columns / WIDTH
