"""Round-robin tournaments."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxsim.agents.table import make
from jaxsim.core import random
from jaxsim.core.actor import check_agent
from jaxsim.core.env import Agent, Env
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.matches import Match, match


def tournament(
    env: Env,
    agents: Iterable[str] | Mapping[str, Agent | str],
    key: jax.Array,
    games: int = 100,
    **options: Any,
) -> pd.DataFrame:
    """Play a `match` between every two agents.

    Args:
        env: A zero-sum game for two.
        agents: Names for `agents.make`, or a dict from labels to agents or such names.
        key: The source of all luck.
        games: How many each pair plays.
        options: As for `match`.

    Returns:
        A row for each agent, best first: its `wins`, `draws` and `losses`; its `score`, with a
        draw as half a win; that score's 95% interval, `low` to `high`; and under "vs <label>",
        its score against each opponent.
    """
    entrants = _entrants(env, agents)
    random.check_key(key)
    results: dict[str, dict[str, Match]] = {label: {} for label in entrants}
    for number, (one, other) in enumerate(itertools.combinations(entrants, 2)):
        pair = entrants[one], entrants[other]
        result = match(env, *pair, random.fold_in(key, number), games, **options)
        results[one][other], results[other][one] = result, result.replace(returns=-result.returns)

    table = pd.DataFrame.from_dict({label: _row(results[label]) for label in entrants}, "index")
    table = table.sort_values("score", ascending=False, kind="stable").rename_axis("agent")
    opponents = [f"vs {label}" for label in table.index]
    return table[["wins", "draws", "losses", "score", "low", "high", *opponents]]


def _row(matches: dict[str, Match]) -> dict[str, float]:
    whole = jax.tree.map(lambda *parts: np.concatenate(parts), *matches.values())
    totals = {name: getattr(whole, name) for name in ("wins", "draws", "losses", "score")}
    scores = {f"vs {opponent}": result.score for opponent, result in matches.items()}
    return totals | dict(zip(("low", "high"), whole.interval, strict=True)) | scores


def _entrants(env: Env, agents: Iterable[str] | Mapping[str, Agent | str]) -> dict[str, Agent]:
    """All are checked before any game is played."""
    if not isinstance(agents, Mapping):
        names = list(agents) if np.iterable(agents) and not isinstance(agents, str) else None
        if names is None or not all(isinstance(name, str) for name in names):
            raise InputTypeError(
                f"agents must be a list of names, such as ['random', 'mcts'], or a dict from "
                f"labels to agents, but it is {agents!r}."
            )
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{twice[0]!r} is entered twice. For that, pass a dict with labels.")
        agents = {name: name for name in names}
    if len(agents) < 2:
        raise InputError(f"A tournament needs at least two agents, but it has {len(agents)}.")
    entrants = {
        str(label): make(agent, env) if isinstance(agent, str) else agent
        for label, agent in agents.items()
    }
    for agent in entrants.values():
        check_agent(env, agent)
    return entrants
