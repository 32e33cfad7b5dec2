"""Where a person plays: in a window if the env runs live, and otherwise in the terminal."""

from jaxsim.play.game import Game
from jaxsim.play.session import Session
from jaxsim.play.terminal import in_terminal
from jaxsim.play.window import Window


def by_hand(session: Session, fps: float | None = None) -> Game:
    """Let a person play their seat, in the way that the env's `controls` ask for.

    `fps` is the steps in a second of a live game.
    """
    live = session.env.controls().idle is not None
    return Window(session, fps).run() if live else in_terminal(session)
