"""Fit a society to real ratings, and compare its popularity and ratings with the real ones.

python examples/society_movielens.py FILE_OR_FOLDER [--quick] [--out FILE]
"""

import argparse

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from jaxsim.envs import society


def watched(env, state):
    return state.log.item, state.log.rating


def simulate(env, recommender, seed):
    """The item and rating of every watch."""
    run = society.start(env, env.strategies()[recommender], jax.random.key(0), seed)
    item, rating = map(np.ravel, run.advance(env.max_steps, measure=watched)[1])
    return item[item >= 0], rating[item >= 0]


def stars(rating):
    """The share of ratings at each of 1 to 5 stars."""
    return np.bincount(np.ceil(rating / 2).clip(1).astype(int), minlength=6)[1:] / len(rating)


def describe(item, rating, real_counts):
    counts = np.bincount(item, minlength=len(real_counts))
    cumulative = np.sort(counts)[::-1].cumsum() / counts.sum()
    return {
        "watches": len(item),
        "share of the top tenth": cumulative[max(len(counts) // 10, 1) - 1],
        "rank correlation with real": stats.spearmanr(counts, real_counts).statistic,
        "mean rating": rating.mean(),
        "sd of ratings": rating.std(),
        "cumulative": cumulative,
        "stars": stars(rating),
    }


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings", help="MovieLens files, or a CSV of user, item and rating")
    parser.add_argument("--quick", action="store_true", help="one recommender, and two seeds")
    parser.add_argument("--out", default="society_movielens.png", help="where to save the plot")
    options = parser.parse_args(arguments)

    real = society.read_ratings(options.ratings)
    env, real_counts = society.fit(real, jax.random.key(0)), np.bincount(real.item)
    names, seeds = (["random"], 2) if options.quick else (["random", "popularity", "feature_mf"], 8)
    rows = [{"source": "real"} | describe(real.item, real.rating, real_counts)]
    for name in names:
        runs = (simulate(env, name, seed) for seed in range(seeds))
        rows += [{"source": name} | describe(*run, real_counts) for run in runs]
    sources = pd.DataFrame(rows).groupby("source", sort=False)
    print(sources.mean(numeric_only=True).round(2).to_string())
    print(
        f"Standard deviation over seeds:\n{sources.std(numeric_only=True)[1:].round(3).to_string()}"
    )

    figure = Figure(figsize=(10, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for number, (name, part) in enumerate(sources):
        share = np.arange(env.num_items + 1) / env.num_items
        left.plot(share, [0, *np.stack(part["cumulative"]).mean(axis=0)], label=name)
        right.bar(
            np.arange(1, 6) + 0.2 * (number - len(names) / 2),
            np.stack(part["stars"]).mean(axis=0),
            0.2,
        )
    left.set(xlabel="share of items, most watched first", ylabel="share of watches")
    left.legend()
    right.set(xlabel="stars", ylabel="share of ratings")
    figure.savefig(options.out, dpi=90)


if __name__ == "__main__":
    main()
