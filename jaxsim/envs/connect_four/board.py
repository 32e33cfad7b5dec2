"""A whole position in two uint32 words, and the rules as arithmetic on them.

Each column is seven bits, bottom first: a 1 for each stone of the player to move, a 0 for each of
the other's, and then a single 1 that marks the first free cell. (John Tromp's encoding.)
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.fusion import stored

ROWS, COLUMNS = 6, 7
_STRIDE = ROWS + 1
_SPARE_CELLS = 4
_LEFT_COLUMNS = 4
_LEFT_BITS = _LEFT_COLUMNS * _STRIDE
# [7, 2]: the bottom cell of each column, in the word that holds it.
_BOTTOMS = np.array(
    [divmod(1 << _STRIDE * column, 1 << _LEFT_BITS)[::-1] for column in range(COLUMNS)], np.uint32
)
_BOTTOM_ROW = _BOTTOMS.sum(axis=0, dtype=np.uint32)
# The right word has bits to spare.
_SECOND_TO_MOVE, _OVER, _WON, _FORFEITED = (np.uint32(1 << bit) for bit in range(28, 32))

Bits = tuple[jax.Array, jax.Array]
"""A set of cells: those in the left word, and those in the right."""


class Board(NamedTuple):
    """A position, as two 32-bit words."""

    left: jax.Array  # uint32: columns 0 to 3
    right: jax.Array  # uint32: columns 4 to 6, and the flags


def _each_column(pattern: int) -> np.uint32:
    return _BOTTOM_ROW[0] * np.uint32(pattern)


def _flag(flag: np.uint32, raised: jax.Array) -> jax.Array:
    return jnp.where(raised, flag, np.uint32(0))


def empty() -> Board:
    return Board(*map(jnp.uint32, _BOTTOM_ROW))


def _filled(word: jax.Array) -> jax.Array:
    """The cells below each column's marker."""
    below = (word >> 1) & _each_column(0b0111111)
    below |= (below >> 1) & _each_column(0b0111111)
    below |= (below >> 2) & _each_column(0b0011111)
    return below | (below >> 4) & _each_column(0b0000111)


def _with_partner(cells: Bits, distance: int) -> Bits:
    """The cells that have another `distance` bits further on."""
    left, right = cells
    return left & (left >> distance | right << _LEFT_BITS - distance), right & right >> distance


def _has_four(cells: Bits) -> jax.Array:
    # The spare bit on top of each column keeps lines from wrapping round.
    found = jnp.uint32(0)
    for direction in 1, _STRIDE - 1, _STRIDE, _STRIDE + 1:
        left, right = _with_partner(_with_partner(cells, direction), 2 * direction)
        found |= left | right
    return found != 0


def _column_cells(column: jax.Array) -> Bits:
    """None, if there is no such column."""
    place = column.astype(jnp.uint32)  # Negative numbers wrap to large ones.
    cells = np.uint32(2**ROWS - 1) << place % _LEFT_COLUMNS * _STRIDE
    on_left = place < _LEFT_COLUMNS
    return jnp.where(on_left, cells, 0), jnp.where(~on_left & (place < COLUMNS), cells, 0)


def drop(board: Board, column: jax.Array) -> Board:
    """The board after the player to move drops a stone. One that has no place forfeits the game."""
    words, mine = [], []
    stone = jnp.uint32(0)
    for word, cells in zip(board, _column_cells(column), strict=True):
        filled = _filled(word)
        marker = word & ~filled & cells
        # Swapping the colours and then moving the marker up leaves a stone of the opponent's.
        words.append((word ^ filled) + marker)
        mine.append(word & filled | marker)
        stone |= marker
    left, right = words
    tops = _BOTTOM_ROW << ROWS
    full = (left & tops[0] == tops[0]) & (right & tops[1] == tops[1])
    right ^= _SECOND_TO_MOVE
    right |= _flag(_OVER | _WON, _has_four((mine[0], mine[1]))) | _flag(_OVER, full)
    return Board(left, right | _flag(_OVER | _FORFEITED, stone == 0))


def is_over(board: Board) -> jax.Array:
    return board.right & _OVER != 0


def to_move(board: Board) -> jax.Array:
    return (board.right & _SECOND_TO_MOVE != 0).astype(jnp.int32)


def result(board: Board) -> jax.Array:
    """float32, for whoever moved last: 1 for four in a row, -1 for a forfeit, else 0."""
    won = (board.right & _WON != 0).astype(jnp.float32)
    return jnp.where(board.right & _FORFEITED != 0, -1, won)


def open_columns(board: Board) -> jax.Array:
    """bool [7]."""
    left, right = _BOTTOMS.T << ROWS
    return board.left & left | board.right & right == 0


def planes(board: Board) -> jax.Array:
    """bool [6, 7, 2], top row first: the stones of the player to move, then the other's."""
    cells = np.indices((ROWS, COLUMNS, 2), np.uint32).reshape(3, -1)
    # Spare cells fill the last vector, and cutting them off keeps readers fast: see `stored`.
    row, column, plane = np.pad(cells, ((0, 0), (0, _SPARE_CELLS)))
    bit = np.uint32(1) << (column % _LEFT_COLUMNS * _STRIDE + ROWS - 1 - row)
    on_left = column < _LEFT_COLUMNS
    word = jnp.where(on_left, board.left, board.right)
    filled = jnp.where(on_left, _filled(board.left), _filled(board.right))
    stones = stored((word ^ bit * plane) & filled & bit != 0)
    return stones[:-_SPARE_CELLS].reshape(ROWS, COLUMNS, 2)
