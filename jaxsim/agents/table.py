"""Agents by name, as the command line takes them."""

from collections.abc import Callable
from pathlib import Path

from jaxsim.agents.baselines import Random
from jaxsim.core import files
from jaxsim.core.actor import check_agent
from jaxsim.core.env import Agent, Env, check_is_env, overrides
from jaxsim.core.errors import InputError, InputTypeError, unknown_name
from jaxsim.envs.suika import Suika
from jaxsim.search import MCTS, Lookahead, Minimax, Searcher

# Each takes a number after a colon, as in "minimax:4".
_SEARCHERS: dict[str, Callable[[int], Searcher]] = {
    "lookahead": lambda depth: Lookahead(depth=depth),
    "minimax": lambda depth: Minimax(depth=depth),
    "mcts": lambda simulations: MCTS(simulations=simulations),
}
_MOST_POSITIONS_FOR_BEST, _DEEPEST_FOR_BEST = 2000, 4


def _strongest_search(env: Env) -> Agent:
    """For an env that names no best agent of its own."""
    if overrides(env, "player"):
        return MCTS(simulations=1024)
    searchers = (Lookahead(depth=depth) for depth in range(_DEEPEST_FOR_BEST, 1, -1))
    affordable = (agent for agent in searchers if agent.positions(env) <= _MOST_POSITIONS_FOR_BEST)
    return next(affordable, Lookahead())


def _learned_best(env: Env) -> Agent | None:
    """Weights are read, and Flax is imported, only when they are asked for."""
    if not isinstance(getattr(env, "unshaped", env), Suika):
        return None
    from jaxsim.agents import suika

    return suika.best()


def _agents(env: Env) -> dict[str, Agent]:
    check_is_env(env)
    own = env.strategies()
    general: dict[str, Agent] = {
        "random": Random(),
        "greedy": Lookahead(),
        "lookahead": Lookahead(depth=2),
        "mcts": MCTS(),
        "best": own.get("greedy") or _strongest_search(env),
    }
    if overrides(env, "player"):
        general["minimax"] = Minimax()
    return general | own


def find(name: str, env: Env, folder: Path = Path()) -> Agent:
    """As `make`, but the name may also be a file that `jaxsim.save` wrote, from `folder`."""
    path = Path(name).expanduser() if isinstance(name, str) else Path()
    like_a_file = path.suffix or len(path.parts) > 1 or (folder / path).is_file()
    agent = files.load(folder / path) if like_a_file and name not in names(env) else make(name, env)
    check_agent(env, agent)
    return agent


def names(env: Env) -> list[str]:
    """The names that suit this environment."""
    return sorted(_agents(env))


def make(name: str, env: Env) -> Agent:
    """The agent of that name for this environment, whose own strategies come first.

    "lookahead:3" and "minimax:4" set the depth, and "mcts:256" the simulations.
    """
    if not isinstance(name, str):
        raise InputTypeError(f"An agent's name must be text, such as 'random', not {name!r}.")
    agents = {"minimax": Minimax()} | _agents(env)
    kind, colon, size = (part.strip() for part in name.lower().partition(":"))
    if kind == "best" and "best" not in env.strategies():
        agents["best"] = _learned_best(env) or agents["best"]
    if name in agents:
        return agents[name]
    if kind not in agents:
        raise unknown_name(f"agent for {type(env).__name__}", name, names(env))
    if not colon:
        return agents[kind]
    if kind not in _SEARCHERS:
        raise InputError(f"{name!r} has a number, but only {', '.join(_SEARCHERS)} take one.")
    if not size.isdecimal():
        raise InputError(f"{name!r} needs a whole number after the colon, as in '{kind}:4'.")
    return _SEARCHERS[kind](int(size))
