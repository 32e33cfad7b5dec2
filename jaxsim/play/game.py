"""The record of one episode."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import jax

from jaxsim.core.drawing import figure
from jaxsim.core.env import Env, overrides
from jaxsim.core.files import Place


class Moment(NamedTuple):
    """A game after `step` steps."""

    step: int
    state: Any
    score: float  # so far; in a game for two, from player 0's side
    action: Any = None  # the one taken next, if any


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Game:
    """One episode, or as much of it as was played. A notebook shows it as an animation.

    Attributes:
        env: The environment.
        moments: The start, the end, and every state between; of a long game, every 2nd, 4th, ...
        actions: Every action, for `replay`. None if one action is over 256 bytes.
        terminated: Whether it ended by the rules.
        truncated: Whether the time limit cut it off.
        agent: Who played, if that was one agent alone.
        key: The key that its luck came from.
        episode: Its number under that key.
    """

    env: Env
    moments: list[Moment]
    actions: list[Any] | None = None
    terminated: bool = False
    truncated: bool = False
    agent: Any = None
    key: jax.Array | None = None
    episode: int = 0

    @property
    def score(self) -> float:
        """The episode's return; in a game for two, from player 0's side."""
        return self.moments[-1].score

    @property
    def length(self) -> int:
        """How many steps were played."""
        return self.moments[-1].step

    @property
    def state(self) -> Any:
        """The last state."""
        return self.moments[-1].state

    @property
    def summary(self) -> str:
        """The result in words, such as "score 340 after 52 drops"."""
        result = f"score {figure(self.score)}"
        if overrides(self.env, "player") and self.terminated:
            result = f"the {'first' if self.score > 0 else 'second'} player won"
            result = result if self.score else "a draw"
        ending = "" if self.terminated else " (the limit)" if self.truncated else " (unfinished)"
        steps = self.env.step_name + "s" * (self.length != 1)
        return f"{result} after {self.length:,} {steps}{ending}"

    def save(self, path: Place, *, progress: bool | None = None, **options: Any) -> Path:
        """Write it as a .gif, an .mp4 or a .png. `options` are those of `Animation`."""
        from jaxsim.play.animation import Animation

        return Animation(self, **options).save(path, progress=progress)

    def _repr_html_(self) -> str:
        from jaxsim.play.animation import Animation

        return Animation(self)._repr_html_()

    def __repr__(self) -> str:
        return f"<Game of {type(self.env).__name__}: {self.summary}>"
