"""The options that commands share, and what they turn into."""

import ast
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import jaxsim
from jaxsim.core.errors import InputError

if TYPE_CHECKING:
    from jaxsim.core.env import Agent, Env

EnvName = Annotated[str, typer.Argument(metavar="ENV", help="The environment, such as suika.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a setting of the environment."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Fixes all luck.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """Values are Python literals, such as 0.5 or (64, 48). Anything else is text."""
    settings = {}
    for assignment in assignments or []:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals):
            raise InputError(
                f"Write a setting as name=value, as in friction=0.2, not {assignment!r}."
            )
        try:
            settings[name] = (
                _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
            )
        except (ValueError, SyntaxError, TypeError):
            settings[name] = text
    return settings


def start_jax() -> None:
    """Use every core, and keep compiled programs for the next run."""
    import jax
    import platformdirs

    jaxsim.use_all_cores()
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("jaxsim"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


def make_env(name: str, assignments: list[str] | None) -> "Env":
    """Every command's first step, so it also starts JAX."""
    settings = parse_settings(assignments)
    start_jax()
    return jaxsim.make(name, **settings)


def make_agent(name: str, env: "Env") -> "Agent":
    """An agent by name, or from a file that `jaxsim.save` wrote."""
    from jaxsim.core.actor import check_agent

    path = Path(name)
    is_file = (
        path.suffix
        or len(path.parts) > 1
        or (path.is_file() and name not in jaxsim.agents.names(env))
    )
    agent = jaxsim.load(path) if is_file else jaxsim.agents.make(name, env)
    check_agent(env, agent)
    return agent


def print_json(record: dict[str, Any]) -> None:
    """Strict JSON has no NaN or infinity, so those become null."""

    def strict(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: strict(inner) for name, inner in value.items()}
        if isinstance(value, list | tuple):
            return [strict(inner) for inner in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(strict(record)), flush=True)
