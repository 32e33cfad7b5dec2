"""Do random items, or new friends of unlike taste, open a cocoon? Branches from round 50.

python examples/society_remedies.py [--quick] [--out FILE]
"""

import argparse

import jax
import jax.numpy as jnp
import pandas as pd
from matplotlib.figure import Figure

import jaxsim
from jaxsim.envs import society
from jaxsim.envs.society.interventions import RandomItems, add_unlike_friends
from jaxsim.experiments import plot_lines, summarise

BRANCH = ROUNDS_AFTER = 50
REMEDIES = {"random items": (1, 0), "new friends": (0, 1), "both": (1, 1)}
AXES = ["items", "items_every", "friends", "friends_every"]
FIGURES = ["entropy", "watched_entropy", "alignment", "watch_rate"]


def trial(key, items, items_every, friends, friends_every, users):
    """Each figure's mean over the rounds after the branching. One seed's trials share all luck."""
    env = society.Society(num_users=users)
    learner = society.recommenders.Factorisation()
    agent = RandomItems(agent=learner, count=items, start=BRANCH, every=items_every)

    def befriend(env, state, key):
        due = (state.round >= BRANCH) & ((state.round - BRANCH) % friends_every == 0)
        return add_unlike_friends(env, state, key, jnp.where(due, friends, 0))

    _, curves = society.start(env, agent, key).advance(BRANCH + ROUNDS_AFTER, each_round=befriend)
    return {name: curves[name][BRANCH:].mean() for name in FIGURES}


def design(strengths, gaps):
    """By strength, items come every round and friends once. By frequency, the strength is 1."""
    rows = []
    for remedy, (items, friends) in REMEDIES.items():
        rows += [
            ("strength", remedy, k, k * items, 1, k * friends, ROUNDS_AFTER) for k in strengths
        ]
        rows += [("rounds between", remedy, gap, items, gap, friends, gap) for gap in gaps]
    return pd.DataFrame(rows, columns=["study", "remedy", "level", *AXES])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="few arms, users and seeds")
    parser.add_argument("--out", default="society_remedies.png", help="where to save the plot")
    options = parser.parse_args(arguments)

    arms, users, seeds = design((1, 3, 5), (1, 5, 10, 25)), 200, 8
    if options.quick:
        arms, users, seeds = design((3,), (5,)), 16, 2
    control = pd.DataFrame([(0, 1, 0, 1)], columns=AXES)
    points = pd.concat([control, arms[AXES]], ignore_index=True).assign(users=users)
    table = jaxsim.sweep(trial, points, jax.random.key(0), seeds=seeds, static=["users"])

    untreated = table.query("items == 0 and friends == 0").set_index("seed")[FIGURES]
    print(f"Control:\n{untreated.mean().round(3).to_string()}")
    effects = arms.merge(table, on=AXES)
    effects[FIGURES] -= untreated.loc[effects["seed"]].to_numpy()
    rows = {name: summarise(effects, name, ["study", "remedy", "level"]) for name in FIGURES}
    cell = "{:+.3f} ± {:.3f}".format
    cells = {
        name: row["mean"].combine(row["high"] - row["mean"], cell) for name, row in rows.items()
    }
    print(f"Paired effects:\n{pd.DataFrame(cells).to_string()}")

    figure = Figure(figsize=(10, 5.6), layout="constrained")
    for row, (study, part) in zip(
        figure.subplots(2, 3), effects.groupby("study", sort=False), strict=True
    ):
        for axes, name in zip(row, ("entropy", "watched_entropy", "watch_rate"), strict=True):
            plot_lines(part, "level", name, "remedy", axes=axes)
            axes.set(xlabel=study, ylabel=f"change in {name.replace('_', ' ')}")
            axes.axhline(0, color="grey", linewidth=0.5)
            axes.get_legend().set_visible(axes is figure.axes[0])
    figure.savefig(options.out, dpi=90)


if __name__ == "__main__":
    main()
