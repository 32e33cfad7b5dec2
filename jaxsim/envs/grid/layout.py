"""Maps as people type them: `#` wall, `.` floor, `A` start, `G` goal, `L` lava."""

import dataclasses
import functools
from collections import deque

import numpy as np

from jaxsim.core.errors import InputError

FLOOR, WALL, GOAL, LAVA = range(4)
SYMBOLS = ".#GL"
START = "A"
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
"""The (row, column) step of each action: up, right, down, left."""
LONGEST_SIDE = 1000

Cell = tuple[int, int]


@dataclasses.dataclass(frozen=True)
class Layout:
    text: str  # in upper case, with no margins
    tiles: np.ndarray  # int8 [H, W]
    routes: np.ndarray  # int8 [H, W]: the first action of a shortest safe walk to a goal
    start: Cell
    goal: Cell  # the one nearest to the start


@functools.lru_cache(maxsize=64)
def read_layout(text: str) -> Layout:
    """Case, indentation, line endings and blank lines around the map make no difference."""
    lines = _numbered_lines(text)
    symbols = np.array([list(line) for line in lines.values()])
    numbers = list(lines)

    def quote(row: int) -> str:
        return f"line {numbers[row]} ({lines[numbers[row]]!r})"

    whole = quote(0) if len(lines) == 1 else f"lines {numbers[0]} to {numbers[-1]}"
    starts = [(row, column) for row, column in np.argwhere(symbols == START).tolist()]
    if not starts:
        raise InputError(f"The layout has no start on {whole}. Mark one cell with A.")
    if len(starts) > 1:
        raise InputError(f"The layout has a second start on {quote(starts[1][0])}. Keep one A.")
    tiles = np.zeros(symbols.shape, np.int8)
    for tile, symbol in enumerate(SYMBOLS):
        tiles[symbols == symbol] = tile
    goals = [(row, column) for row, column in np.argwhere(tiles == GOAL).tolist()]
    if not goals:
        raise InputError(f"The layout has no goal on {whole}. Mark at least one cell with G.")
    routes, nearest = _flood(tiles, goals)
    if starts[0] not in nearest:
        raise InputError(
            f"The layout has no reachable goal: walls or lava part the start on "
            f"{quote(starts[0][0])} from the goal on {quote(goals[0][0])}. Open a path of floor."
        )
    return Layout("\n".join(lines.values()), tiles, routes, starts[0], nearest[starts[0]])


def _numbered_lines(text: str) -> dict[int, str]:
    """The rows of a rectangle of known symbols, by their line numbers in `text`."""
    stripped = [line.strip() for line in text.removeprefix("\ufeff").splitlines()]
    filled = [index for index, line in enumerate(stripped) if line]
    if not filled:
        raise InputError("The layout is empty. Give rows of cells, such as 'A..G'.")
    lines = {index + 1: stripped[index] for index in range(filled[0], filled[-1] + 1)}
    widths = [len(line) for line in lines.values()]
    if max(len(lines), *widths) > LONGEST_SIDE:
        raise InputError(
            f"The layout is {len(lines):,} by {max(widths):,} cells, "
            f"but a side may be at most {LONGEST_SIDE:,}."
        )
    known = SYMBOLS + START
    usual = max(filter(None, widths), key=widths.count)
    for number, line in lines.items():
        if rest := line.lstrip(known + known.lower()):
            raise InputError(
                f"The layout has {rest[0]!r} on line {number} ({line!r}). Use # for wall, "
                ". for floor, A for the start, G for a goal and L for lava, one row to a line."
            )
    for number, line in lines.items():
        if len(line) != usual:
            raise InputError(
                f"The layout is ragged: line {number} ({line!r}) has {len(line)} cells, but line "
                f"{filled[0] + 1 + widths.index(usual)} has {usual}. Make every row as long."
            )
    return {number: line.upper() for number, line in lines.items()}


def _flood(tiles: np.ndarray, goals: list[Cell]) -> tuple[np.ndarray, dict[Cell, Cell]]:
    """Search breadth first from the goals. Returns the routes, and where each one ends."""
    routes = np.zeros_like(tiles)
    floor = {(row, column) for row, column in np.argwhere(tiles == FLOOR).tolist()}
    nearest, frontier = {goal: goal for goal in goals}, deque(goals)
    while frontier:
        cell = frontier.popleft()
        for action, (down, right) in enumerate(MOVES):
            origin = cell[0] - down, cell[1] - right
            if origin in floor and origin not in nearest:
                routes[origin], nearest[origin] = action, nearest[cell]
                frontier.append(origin)
    return routes, nearest
