"""What there is to know about an environment before using it."""

import dataclasses
import inspect
import typing
from typing import Any, Literal

from jaxsim.agents.table import names
from jaxsim.core.env import Env, check_is_env, overrides
from jaxsim.core.spaces import Space


@dataclasses.dataclass(frozen=True)
class Setting:
    """One setting of an environment.

    Attributes:
        value: What this instance has.
        default: What it has when none is given. None too, if one must be given.
        static: Whether a new value compiles a new program.
        low: The smallest value allowed, if there is one.
        high: The largest value allowed, if there is one.
        choices: The values allowed, if they are a fixed few.
    """

    value: Any
    default: Any
    static: bool
    low: float | None
    high: float | None
    choices: tuple[Any, ...]


@dataclasses.dataclass(frozen=True)
class Description:
    """What `describe` returns. `agents` are the names that `agents.make` takes for the env."""

    about: str
    players: int
    action_space: Space
    observation_space: Space
    settings: dict[str, Setting]
    agents: list[str]


def describe(env: Env) -> Description:
    """An environment's docstring, spaces, settings and agents, as `jaxsim list` shows them."""
    check_is_env(env)
    fields = dataclasses.fields(env)
    return Description(
        about=written_docstring(type(env)),
        players=2 if overrides(env, "player") else 1,
        action_space=env.action_space,
        observation_space=env.observation_space,
        settings={field.name: _setting(env, field) for field in fields},
        agents=names(env),
    )


def written_docstring(kind: type) -> str:
    """Empty if it has none, where a dataclass would fill in its signature."""
    text = inspect.cleandoc(kind.__doc__ or "")
    return "" if text.startswith(f"{kind.__name__}(") else text


def _setting(env: Env, field: dataclasses.Field[Any]) -> Setting:
    rule, missing = env._rules[field.name], dataclasses.MISSING
    default = field.default if field.default_factory is missing else field.default_factory()
    options = rule.annotation, *typing.get_args(rule.annotation)
    literals = [option for option in options if typing.get_origin(option) is Literal]
    return Setting(
        value=getattr(env, field.name),
        default=None if default is missing else default,
        static=rule.static,
        low=rule.low,
        high=rule.high,
        choices=tuple(choice for literal in literals for choice in typing.get_args(literal)),
    )
