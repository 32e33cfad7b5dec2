"""The environments, by name. Each is imported when it is first made."""

from importlib import import_module
from typing import Any

from jaxsim.core.env import Env
from jaxsim.core.errors import unknown_name

_CLASSES = {
    "connect_four": "connect_four:ConnectFour",
    "forest_fire": "automata:ForestFire",
    "four_rooms": "grid:FourRooms",
    "go_right": "grid.go_right:GoRight",
    "grid": "grid:Grid",
    "helicopter": "automata:Helicopter",
    "maze": "grid:Maze",
    "recogym": "recogym:RecoGym",
    "society": "society:Society",
    "suika": "suika:Suika",
}


def env_names() -> list[str]:
    """The names that `make` takes."""
    return sorted(_CLASSES)


def env_class(name: str) -> type[Env]:
    """The class that `make` builds for this name."""
    if not isinstance(name, str) or name not in _CLASSES:
        raise unknown_name("environment", name, _CLASSES)
    module, _, attribute = _CLASSES[name].partition(":")
    return getattr(import_module(f"jaxsim.envs.{module}"), attribute)


def make(name: str, /, **settings: Any) -> Env:
    """Build an environment by name. An unknown name, or a bad setting, is an `InputError`."""
    return env_class(name)(**settings)
