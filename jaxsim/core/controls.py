"""How a person plays an environment: what they type, and what their clicks do."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from jaxsim.core import spaces
from jaxsim.core.errors import InputError

ARROWS = ("up", "right", "down", "left")
_MOST_TYPED_NUMBERS = 16
_NUDGES_ACROSS = 32  # of a continuous action's range


class Controls:
    """What `env.controls()` returns. These suit any env; a subclass adds what is its own.

    An action is typed as the start of one of `env.action_names` or, without those, as numbers.
    """

    idle: ClassVar[Any] = None  # the action of doing nothing: with one, play is live, in a window
    sliders: ClassVar[Mapping[str, tuple[float, float]]] = {}  # the window's settings and ranges

    def __init__(self, env: Any) -> None:
        self.env, self.space, self.names = env, env.action_space, tuple(env.action_names)

    def check(self) -> None:
        """Refuse an env that no person could play."""
        if self.idle is None and _count(self.space) > _MOST_TYPED_NUMBERS:
            raise InputError(
                f"An action of {type(self.env).__name__} is {_count(self.space):,} numbers, and a "
                f"person can type at most {_MOST_TYPED_NUMBERS}. Give the env its own `controls`."
            )

    @property
    def hint(self) -> str:
        """One sentence that says what to do."""
        if self.names:
            return f"Type one of: {', '.join(self.names)}."
        if isinstance(self.space, spaces.Discrete):
            return f"Type an action from 0 to {self.space.high}."
        return f"Type {_count(self.space)} number(s) for {self.space}."

    def board(self, state: Any, aim: Any, rows: int | None) -> Any:
        """The text, or Rich `Text`, that a player sees.

        Args:
            state: The state to draw.
            aim: The action that has been typed and not yet entered, or None.
            rows: How many lines the terminal has room for, or None if it is no terminal.
        """
        return self.env.render(state, "text")

    def name(self, action: Any) -> str:
        """What a person would type for this action."""
        if isinstance(action, Mapping):
            return " ".join(self.name(action[key]) for key in sorted(action))
        if self.names and 0 <= action < len(self.names):
            return self.names[int(action)]
        numbers = np.ravel(action).tolist()
        return " ".join(f"{n:.3g}" if isinstance(n, float) else str(int(n)) for n in numbers)

    def action(self, text: str) -> Any:
        """The action that was typed. Text that names none is an `InputError`."""
        word = text.strip().lower()
        try:
            if self.names:
                return np.int32(self._named(word))
            numbers = [float(number) for number in word.replace(",", " ").split()]
            action = _filled(self.space, numbers)
            if not numbers and spaces.misfit(self.space, action, "") is None:
                return action
        except (ValueError, IndexError):
            pass
        raise InputError(f"{text.strip()!r} is no move. {self.hint}")

    def _named(self, word: str) -> int:
        """The name that starts so. Of "up" and "up-left", "u" is the one that both start with."""
        names = [name.lower() for name in self.names]
        found = sorted(name for name in names if word and name.startswith(word))
        if not all(name.startswith(found[0]) for name in found):
            raise ValueError(word)
        return names.index(found[0])

    def nudged(self, action: Any, direction: int) -> Any:
        """The action beside this one, for the left and right keys. None starts in the middle."""
        space = self.space
        if _count(space) != 1 or isinstance(space, Mapping):
            return None
        low, high = float(np.min(space.low)), float(np.max(space.high))
        if not math.isfinite(high - low):
            return None
        step = (high - low) / _NUDGES_ACROSS if space.dtype.kind == "f" else 1
        value = (low + high) / 2 if action is None else action + direction * step
        return np.full(space.shape, np.clip(value, low, high)).astype(space.dtype)

    def click(self, across: float, down: float, button: int) -> Any:
        """The action for a click in the window, or None.

        `across` and `down` run from 0 to 1 over the picture. Button 1 is left, and 3 is right.
        """
        return None


def _count(space: spaces.Space) -> int:
    if isinstance(space, Mapping):
        return sum(map(_count, space.values()))
    return math.prod(space.shape)


def _filled(space: spaces.Space, numbers: list[float]) -> Any:
    """An action made of the first numbers, which are taken off the list."""
    if isinstance(space, Mapping):
        return {name: _filled(space[name], numbers) for name in sorted(space)}
    typed = np.reshape([numbers.pop(0) for _ in range(_count(space))], space.shape)
    with np.errstate(all="ignore"):
        action = typed.astype(space.dtype)
    if not np.isfinite(action).all() or (space.dtype.kind != "f" and np.any(action != typed)):
        raise ValueError(typed)
    return action
