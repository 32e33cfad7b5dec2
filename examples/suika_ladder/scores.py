"""Play every agent on the same fruit sequences, and tabulate the results."""

import jax
import numpy as np
import pandas as pd
from rungs import TABLE, kept

import jaxsim
from jaxsim.core.statistics import mean_interval

SEED = 31_415  # No agent was trained or tuned on its games.
CURVES = {"search": "The plain value", "best": "Best's value"}
_LANES = 8  # of searchers, each of which tries 32 drops


def _games(folder, name, env, agent, games, sizes):
    def play():
        lanes = _LANES if isinstance(agent, jaxsim.search.Searcher) else None
        settings = {"max_steps": sizes.max_steps, "lanes": lanes, "label": name}
        result = jaxsim.evaluate(env, agent, jax.random.key(SEED), games, **settings)
        return {"score": result.returns, "drops": result.lengths}

    return kept(folder, f"games_{name}", play)


def _summary(scores):
    low, high = mean_interval(scores)
    return {"mean": scores.mean(), "low": low, "high": high}


def ladder_table(folder, rungs, sizes):
    rows = {}
    for name, rung in rungs.items():
        games = _games(folder, name, rung.env, rung.agent, sizes.games, sizes)
        rows[name] = _summary(games["score"]) | {
            "median": np.median(games["score"]),
            "drops": games["drops"].mean(),
            "study": rung.study,
            "match": rung.match,
            "exact_match": rung.exact_match,
        }
    table = pd.DataFrame.from_dict(rows, orient="index", dtype=float)
    table.insert(0, "agent", [rung.label for rung in rungs.values()])
    table["ratio"] = table["mean"] / table["mean"]["greedy"]
    table["study_ratio"] = table["study"] / table["study"]["greedy"]
    return table


def curve_table(folder, rungs, sizes):
    """Game i is the same game whatever the count, so the ladder's own games are used again."""
    rows = []
    for searcher, label in CURVES.items():
        agent = rungs[searcher].agent
        played = {0: "greedy", agent.value_weight: searcher}
        for weight in sizes.weights:
            name = played.get(weight, f"{searcher}_at_{weight}")
            weighted = agent.replace(value_weight=float(weight))
            games = _games(folder, name, TABLE, weighted, sizes.curve_games, sizes)
            scores = games["score"][: sizes.curve_games]
            rows.append({"value": label, "weight": weight} | _summary(scores))
    return pd.DataFrame(rows)


def first_game(folder, name, rung, sizes):
    """Of the games that were scored."""

    def play():
        key = jax.random.key(SEED)
        game = jaxsim.play.record(rung.env, rung.agent, key, max_steps=sizes.max_steps)
        rows = ([each.step, each.score, *jax.tree.leaves(each.state)] for each in game.moments)
        return [np.stack(column) for column in zip(*rows, strict=True)]

    form = jax.tree.structure(TABLE.from_fruits([], 0))
    rows = zip(*jax.device_get(kept(folder, f"game_{name}", play)), strict=True)
    moments = [
        jaxsim.play.Moment(int(step), jax.tree.unflatten(form, leaves), float(score))
        for step, score, *leaves in rows
    ]
    return jaxsim.play.Game(env=TABLE, moments=moments)
