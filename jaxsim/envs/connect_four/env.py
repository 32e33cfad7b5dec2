"""Connect Four as an environment."""

import re
from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.env import Env
from jaxsim.core.errors import InputError, InputTypeError, check_count
from jaxsim.core.spaces import Box, Discrete
from jaxsim.envs.connect_four import board, drawing
from jaxsim.envs.connect_four.board import COLUMNS, ROWS, Board


class ConnectFour(Env):
    """Two players drop stones into seven columns of six. Four in a row wins, and pays 1.

    A full or out-of-range column forfeits: no stone is placed, the game ends, and the move pays -1.
    """

    action_space = Discrete(COLUMNS)
    observation_space = Box(0, 1, (ROWS, COLUMNS, 2), bool)
    action_names = tuple(str(column + 1) for column in range(COLUMNS))

    def init(self, key: jax.Array) -> Board:
        return board.empty()

    def act(self, state: Board, action: jax.Array) -> tuple[Board, jax.Array]:
        after = board.drop(state, jnp.asarray(action))
        return after, board.result(after)

    def terminal(self, state: Board) -> jax.Array:
        return board.is_over(state)

    def observe(self, state: Board) -> jax.Array:
        """bool [6, 7, 2], top row first: the stones of the player to move, then the other's."""
        return board.planes(state)

    def legal(self, state: Board) -> jax.Array:
        """bool [7]: the columns that are not full."""
        return board.open_columns(state)

    def player(self, state: Board) -> jax.Array:
        return board.to_move(state)

    def position_key(self, state: Board) -> jax.Array:
        """uint32 [2]: equal for two states exactly when they are the same position."""
        return jnp.stack([state.left, state.right], axis=-1)

    def grid(self, state: Board) -> jax.Array:
        """int32 [6, 7], top row first: 0 if empty, 1 for the first player, 2 for the second."""
        mine, theirs = jnp.moveaxis(self.observe(state), -1, 0)
        return mine * (1 + self.player(state)) + theirs * (2 - self.player(state))

    def from_moves(self, moves: str | Iterable[int]) -> Board:
        """The position after these moves: columns 1-7 in text ("4453"), or actions 0-6."""
        state = board.empty()
        for number, column in enumerate(_actions(moves), start=1):
            if self.terminal(state):
                raise InputError(
                    f"The game ends at move {number - 1} of {moves!r}. Remove the moves after it."
                )
            state, reward = jax.device_get(_act(self, state, column))
            if reward < 0:
                raise InputError(
                    f"Move {number} of {moves!r} is into a full column. A column holds {ROWS}."
                )
        return jax.device_put(state)

    def draw_text(self, state: Board) -> str:
        return drawing.text(np.asarray(self.grid(state)), self._status(state))

    def draw_rgb(self, state: Board) -> np.ndarray:
        return drawing.picture(np.asarray(self.grid(state)), self._status(state))

    def _status(self, state: Board) -> drawing.Status:
        player, result = int(self.player(state)), float(board.result(state))
        if result:
            return (1 - player, "wins") if result > 0 else (player, "wins by forfeit")
        return (None, "Draw") if self.terminal(state) else (player, "to move")


_act = jax.jit(ConnectFour.act)


def _actions(moves: str | Iterable[int]) -> list[int]:
    if isinstance(moves, str):
        if stray := re.search(r"[^1-7\s,]", moves):
            raise InputError(
                f"{stray[0]!r} in {moves!r} is no column. In text, columns are the digits 1 to 7."
            )
        return [int(digit) - 1 for digit in re.findall("[1-7]", moves)]
    if not np.iterable(moves):
        raise InputTypeError(f"moves must be text such as '4453', or actions, not {moves!r}.")
    return [
        check_count(f"The action of move {number}", action, low=0, high=COLUMNS - 1)
        for number, action in enumerate(np.asarray(list(moves)).tolist(), start=1)
    ]
