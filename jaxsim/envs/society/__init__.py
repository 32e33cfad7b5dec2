"""A society of users, their friends and a recommender."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jaxsim.envs.society import interventions, metrics, opinions, recommenders, roleplay
from jaxsim.envs.society.behaviour import View
from jaxsim.envs.society.env import Society
from jaxsim.envs.society.recommenders import Recommender
from jaxsim.envs.society.runs import Effect, Run, paired_effect, start
from jaxsim.envs.society.state import State

if TYPE_CHECKING:
    from jaxsim.envs.society.fitting import fit
    from jaxsim.envs.society.ratings import read_ratings

__all__ = [
    "Effect",
    "Recommender",
    "Run",
    "Society",
    "State",
    "View",
    "fit",
    "interventions",
    "metrics",
    "opinions",
    "paired_effect",
    "read_ratings",
    "recommenders",
    "roleplay",
    "start",
]

_NEEDING_PANDAS = {"fit": "fitting", "read_ratings": "ratings"}


def __getattr__(name: str) -> Any:
    if name in _NEEDING_PANDAS:
        return getattr(import_module(f"{__name__}.{_NEEDING_PANDAS[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
