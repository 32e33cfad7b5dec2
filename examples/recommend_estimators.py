"""Plot the bias of each off-policy estimator, and how often its interval covers the truth.

python examples/recommend_estimators.py [--quick] [--out FILE]

Every replication logs new users under random ads, and values per-user popularity from that log.
The truth comes from running per-user popularity itself on far more users.
"""

import argparse

import jax
import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.ticker import PercentFormatter

import jaxsim
from jaxsim import recommend


def replicate(env, target, truth, replications, users):
    """A row for each replication and estimator: its relative error, and whether it covered."""
    keys = jax.random.split(jax.random.key(1), replications)
    logs = (recommend.generate_logs(env, recommend.Random(), key, users) for key in keys)
    runs = pd.concat(recommend.estimate_ctr(env, target, log) for log in logs)
    covered = (runs.low <= truth) & (truth <= runs.high)
    return pd.DataFrame({"error": runs.estimate / truth - 1, "covered": covered})


def plot(runs, title):
    groups = runs.groupby("estimator", sort=False)
    figure, axes = plt.subplots(1, 3, figsize=(9, 2.8), sharey=True, layout="constrained")
    panels = ("error", "Bias", 0), ("covered", "Coverage of the 95% interval", 0.95)
    for panel, (column, label, ideal) in zip(axes, panels, strict=False):
        mean = groups[column].mean()
        panel.errorbar(mean, mean.index, xerr=1.96 * groups[column].sem(), fmt="o")
        panel.axvline(ideal, color="gray", linestyle="--", linewidth=1)
        panel.set_xlabel(label)
    rms = (runs.error**2).groupby("estimator", sort=False).mean() ** 0.5
    axes[2].barh(rms.index, rms, height=0.5)
    axes[2].set_xlabel("Root mean square error")
    axes[0].invert_yaxis()
    for panel in axes:
        panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        panel.locator_params(axis="x", steps=[1, 2, 10])
        panel.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title)
    return figure


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="4 replications in place of 1,000")
    parser.add_argument("--out", default="recommend_estimators.png", help="where to save the plot")
    options = parser.parse_args(arguments)
    replications, users, online = (4, 200, 2000) if options.quick else (1000, 500, 1_000_000)

    env, target = jaxsim.make("recogym"), recommend.UserPopularity()
    truth = recommend.test_agent(env, target, num_online_users=online).median
    runs = replicate(env, target, truth, replications, users)
    summary = runs.groupby("estimator", sort=False).agg(
        bias=("error", "mean"), spread=("error", "std"), coverage=("covered", "mean")
    )
    print(f"True CTR: {truth:.5f}. Bias and spread are shares of it.\n{summary.round(3)}")
    title = f"{replications:,} logs of {users} users, against a true CTR of {truth:.2%}"
    plot(runs, title).savefig(options.out)


if __name__ == "__main__":
    main()
