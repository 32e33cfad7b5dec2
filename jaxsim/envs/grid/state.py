"""The state of a walk, packed in one word: XLA repeats a step's draws for each array it writes."""

from typing import Any, Self

import jax
import jax.numpy as jnp

from jaxsim.core.pytree import PyTree

# From the lowest bit: column, row, the tile underfoot, and the move that `chance` has yet to make.
_ROW, _TILE, _HEADING, _AIMED, _CLEAR = 10, 20, 22, 24, 25
_COORDINATE = (1 << _ROW) - 1


def step_of(heading: jax.Array) -> tuple[jax.Array, jax.Array]:
    """`MOVES[heading]`, as arithmetic, which is cheaper than a lookup."""
    sideways = heading & 1
    return (heading - 1) * (1 - sideways), (2 - heading) * sideways


def pack(row: Any, column: Any, tile: Any) -> jax.Array:
    return jnp.asarray(column | row << _ROW | tile << _TILE, jnp.int32)


class State(PyTree):
    """An afterstate also holds the move that was aimed. The properties work on batches too."""

    word: jax.Array  # int32
    cells: jax.Array | None = None  # int8 [H, W], where each episode has a map of its own

    @property
    def origin(self) -> tuple[jax.Array, jax.Array]:
        """The row and column that the agent stands on."""
        return self.word >> _ROW & _COORDINATE, self.word & _COORDINATE

    @property
    def position(self) -> tuple[jax.Array, jax.Array]:
        """The agent's row and column. In an afterstate, where it gets to unless it slips."""
        (row, column), (down, right) = self.origin, step_of(self.heading)
        clear = self.word >> _CLEAR
        return row + down * clear, column + right * clear

    @property
    def tile(self) -> jax.Array:
        return self.word >> _TILE & 3

    @property
    def heading(self) -> jax.Array:
        return self.word >> _HEADING & 3

    @property
    def aimed(self) -> jax.Array:
        return self.word >> _AIMED & 1 == 1

    def aim(self, heading: jax.Array, valid: jax.Array, clear: jax.Array) -> Self:
        move = heading << _HEADING | 1 << _AIMED | clear.astype(jnp.int32) << _CLEAR
        return self.replace(word=self.word & (1 << _HEADING) - 1 | jnp.where(valid, move, 0))
