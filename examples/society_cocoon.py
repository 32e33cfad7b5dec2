"""Does a recommender that learns spin an information cocoon? Six arms, on paired seeds.

python examples/society_cocoon.py [--quick] [--out FILE]
"""

import argparse

import jax
import jax.numpy as jnp
import pandas as pd
from matplotlib.figure import Figure

import jaxsim
from jaxsim.envs import society
from jaxsim.experiments import plot_curves, summarise

ARMS = {  # The recommender, the weight of memory, and whether users are blind to their taste.
    "feature MF": ("feature_mf", 2.0, False),
    "feature MF, no memory": ("feature_mf", 0.0, False),
    "feature MF, taste-blind": ("feature_mf", 0.0, True),
    "ID MF": ("id_mf", 2.0, False),
    "popularity": ("popularity", 2.0, False),
    "random": ("random", 2.0, False),
}
AXES = ["recommender", "memory_weight", "blind"]


def trial(key, recommender, memory_weight, blind, users):
    env = society.Society(num_users=users, memory_weight=memory_weight)
    run = society.start(env, env.strategies()[recommender], key)
    own_taste = run.state.profile.taste

    def blindfold(env, state, key):
        dealt = society.interventions.shuffle_tastes(env, state, key).profile
        profile = jax.tree.map(lambda new, old: jnp.where(blind, new, old), dealt, state.profile)
        return state.replace(profile=profile)

    def measure(env, state):
        alignment = society.metrics.alignment(env, state, own_taste).mean()
        return env.metrics(state) | {"alignment": alignment}

    return run.advance(env.max_steps, each_round=blindfold, measure=measure)[1]


def report(table):
    """Means over seeds, with half the width of their 95% intervals."""
    figures = {
        "entropy, peak": table["entropy"].map(max),
        "entropy, 50": table["entropy"].str[49],
        "entropy, 100": table["entropy"].str[-1],
        "watched entropy": table["watched_entropy"].str[-1],
        "alignment": table["alignment"].str[-1],
        "watches a visit": table["watch_rate"].map(lambda curve: curve[-10:].mean()),
        "rating": table["rating"].map(lambda curve: curve[-10:].mean()),
        "promotions": table["promotions"].str[-1],
    }
    rows = {name: summarise(table.assign(x=values), "x", "arm") for name, values in figures.items()}
    cell = "{:.2f} ± {:.2f}".format
    return pd.DataFrame(
        {name: row["mean"].combine(row["high"] - row["mean"], cell) for name, row in rows.items()}
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="feature MF only, and few users")
    parser.add_argument("--out", default="society_cocoon.png", help="where to save the plot")
    options = parser.parse_args(arguments)

    arms, users, seeds = (list(ARMS)[:3], 16, 2) if options.quick else (list(ARMS), 200, 8)
    points = [dict(zip(AXES, ARMS[arm], strict=True), users=users) for arm in arms]
    key = jax.random.key(0)
    table = jaxsim.sweep(trial, points, key, seeds=seeds, static=["recommender", "users"])
    names = {settings: arm for arm, settings in ARMS.items()}
    table.insert(0, "arm", [names[row] for row in table[AXES].itertuples(index=False, name=None)])
    print(report(table).to_string())

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    plot_curves(table, "entropy", by="arm", axes=left)
    plot_curves(table, "alignment", by="arm", axes=right)
    left.set(xlabel="round", ylabel="entropy of first pages (bits)")
    left.get_legend().remove()
    right.set(xlabel="round", ylabel="alignment with taste")
    figure.savefig(options.out, dpi=90)


if __name__ == "__main__":
    main()
