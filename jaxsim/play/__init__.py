"""Record, replay, watch and play single games of any environment."""

from jaxsim.play.animation import Animation
from jaxsim.play.game import Game, Moment
from jaxsim.play.people import by_hand
from jaxsim.play.session import HUMAN, Session, record, replay
from jaxsim.play.terminal import in_terminal
from jaxsim.play.window import Window

__all__ = [
    "HUMAN",
    "Animation",
    "Game",
    "Moment",
    "Session",
    "Window",
    "by_hand",
    "in_terminal",
    "record",
    "replay",
]
