"""Agents by name, as the command line takes them."""

from collections.abc import Callable

from jaxsim.agents.baselines import Random
from jaxsim.core.env import Agent, Env, check_is_env
from jaxsim.core.errors import unknown_name
from jaxsim.search import Lookahead


def _makers(env: Env) -> dict[str, Callable[[], Agent]]:
    check_is_env(env)
    makers: dict[str, Callable[[], Agent]] = {"random": Random, "greedy": Lookahead}
    for name, strategy in env.strategies().items():
        makers[name] = lambda strategy=strategy: strategy  # type: ignore[misc]
    return makers


def names(env: Env) -> list[str]:
    """The names that `make` takes for this environment."""
    return sorted(_makers(env))


def make(name: str, env: Env) -> Agent:
    """The agent of that name for this environment."""
    makers = _makers(env)
    if name not in makers:
        raise unknown_name(f"agent for {type(env).__name__}", name, makers)
    return makers[name]()
