"""A person plays by typing."""

import contextlib
import sys
from collections.abc import Iterable
from typing import Any, TextIO

from rich.console import Console

from jaxsim.core.controls import ARROWS
from jaxsim.core.errors import InputError
from jaxsim.play import keyboard
from jaxsim.play.game import Game
from jaxsim.play.panels import progress
from jaxsim.play.session import Session

_QUIT = ("q", "quit", "exit")
_ROWS_UNDER_THE_BOARD = 3


def in_terminal(
    session: Session, *, moves: TextIO | None = None, screen: TextIO | None = None
) -> Game:
    """Ask for each of the person's moves, until the game or the input ends, or they type q.

    On a terminal the board is redrawn in place, and arrow keys work. Otherwise each line is a move.

    Args:
        session: A game with "human" in at least one seat.
        moves: Where moves are read. By default, standard input.
        screen: Where boards are written. By default, standard output.
    """
    moves = moves or sys.stdin
    console = Console(file=screen, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if console.is_terminal and keyboard.available(moves):
        with keyboard.keys_from(moves) as keys:
            table = _Table(session, console, in_place=True)
            table.play_keys(keys)
    else:
        table = _Table(session, console, in_place=False)
        try:
            table.play_lines(moves)
        except UnicodeDecodeError as error:
            raise InputError(f"The moves are not {error.encoding} text. Save them so.") from None
    return session.game()


class _Table:
    """What is on the screen, and what has been typed."""

    def __init__(self, session: Session, console: Console, in_place: bool) -> None:
        self.session, self.console, self.in_place = session, console, in_place
        self.controls = session.env.controls()
        self.controls.check()
        self.typed, self.note, self.stopped = "", "", False
        self.steering = bool(set(ARROWS) & set(self.controls.names))  # arrows are moves
        self.cursor = None if self.steering else self.controls.nudged(None, 0)

    def play_lines(self, lines: Iterable[str]) -> None:
        self.console.print(f"{self.controls.hint} q quits.")
        self._let_agents_move()
        waiting = iter(lines)
        while not self._ended and (line := next(waiting, None)) is not None:
            if text := line.lstrip("\ufeff").strip():
                self._enter(text)

    def play_keys(self, keys: Iterable[str]) -> None:
        waiting = iter(keys)
        try:
            self._let_agents_move()
            while not self._ended and (key := next(waiting, None)) is not None:
                self._press(key)
        finally:
            self.console.print()

    @property
    def _ended(self) -> bool:
        return self.stopped or self.session.over

    def _press(self, key: str) -> None:
        names = self.controls.names
        quits = key == "q" and not self.typed and not any(name.startswith(key) for name in names)
        if quits or (key in ARROWS and key in names):
            self._enter(key)
        elif key == keyboard.ENTER and (self.typed or self.cursor is not None):
            self._enter(self.typed or self.controls.name(self.cursor))
        else:
            self._edit(key)
            self._draw()

    def _edit(self, key: str) -> None:
        if key in ("left", "right") and self.cursor is not None:
            self.cursor = self.controls.nudged(self._aim(), 1 if key == "right" else -1)
            self.typed = ""
        elif key == keyboard.BACKSPACE:
            self.typed = self.typed[:-1]
        elif len(key) == 1:
            self.typed += key

    def _aim(self) -> Any:
        """The action that Enter would take: what is typed, or else where the arrows were left."""
        with contextlib.suppress(InputError):
            return self.controls.action(self.typed)
        return self.cursor

    def _enter(self, text: str) -> None:
        self.typed, self.note = "", ""
        try:
            action = self.session.step(self.controls.action(text))
        except InputError as error:
            self.stopped = text.strip().lower() in _QUIT
            self.note = "" if self.stopped else str(error)
            if self.in_place:
                self._draw()
            elif self.note:
                self.console.print(self.note)
        else:
            self.cursor = None if self.cursor is None else action
            self._let_agents_move()

    def _let_agents_move(self) -> None:
        while not (self.session.over or self.session.waiting):
            if self.in_place:
                self.note = "Thinking..."
                self._draw()
            self.note = f"Your opponent played {self.controls.name(self.session.step())}."
        self._draw()

    def _draw(self) -> None:
        now, console = self.session.now, self.console
        status = progress(self.session.env, now)
        if not self.in_place:
            console.print(self.controls.board(now.state, None, None))
            console.print(f"{self.note} {status}\n".lstrip())
            return
        board = self.controls.board(now.state, self._aim(), console.height - _ROWS_UNDER_THE_BOARD)
        with console:  # One write, so that the screen does not flicker.
            console.clear()
            console.print(board)
            if self._ended or not self.session.waiting:
                console.print(self.note, end="")
            else:
                cursor = "" if self.cursor is None else f" [{self.controls.name(self.cursor)}]"
                console.print(f"{self.controls.hint} {self._keys_hint} q quits.\n{self.note}")
                console.print(f"{status}{cursor} > {self.typed}", end="")

    @property
    def _keys_hint(self) -> str:
        if self.steering:
            return "Or press an arrow."
        return "Then Enter." if self.cursor is None else "Or aim with arrows. Enter plays."
