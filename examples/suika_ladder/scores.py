"""Play every agent on the same fruit sequences, and tabulate the results."""

import jax
import numpy as np
import pandas as pd
from rungs import TABLE, kept

import jaxsim
from jaxsim.core.batch import Stream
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


@jax.jit
def _choose(env, agent, batch):
    return jax.vmap(lambda state, key: agent(env, state, key))(
        batch.state, batch.keys(Stream.AGENT)
    )


def first_game(folder, name, rung, sizes):
    """The board after each drop."""
    vector = jaxsim.VectorEnv(TABLE.replace(max_steps=sizes.max_steps), 1)

    def play():
        batch, boards, done = vector.reset(jax.random.key(SEED))[0], [], False
        while not done:
            batch, step = vector.step(batch, _choose(rung.env, rung.agent, batch))
            boards.append(jax.device_get(jax.tree.leaves(step.final_state)))
            done = step.done[0]
        return [np.concatenate(leaves) for leaves in zip(*boards, strict=True)]

    form = jax.tree.structure(TABLE.from_fruits([], 0))
    drops = zip(*kept(folder, f"boards_{name}", play), strict=True)
    return [jax.tree.unflatten(form, leaves) for leaves in drops]
