"""RecoGym's flips make what a user clicks differ from what they view. Which agent wins then?"""

import argparse
from pathlib import Path

import jax
from matplotlib.ticker import PercentFormatter

import jaxsim
from jaxsim import recommend
from jaxsim.experiments import plot_lines, summarise


def fitted_agents(flips, key, users):
    """Fitting reads a DataFrame, which `jit` cannot trace, so it comes before the sweep."""
    env = jaxsim.make("recogym", number_of_flips=flips)
    logs = recommend.generate_logs(env, recommend.Random(), key, users=users)
    return {
        "bandit count": recommend.BanditCount().fit(env, logs),
        "organic count": recommend.OrganicCount().fit(env, logs),
        "user's most viewed": recommend.UserPopularity(greedy=True),
        "random": recommend.Random(),
    }


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("sweep_recogym_flips.png"))
    parser.add_argument("--folder", help="keep the results here, and resume from it")
    parser.add_argument("--quick", action="store_true", help="every flip, and two agents")
    options = parser.parse_args(arguments)
    counts, seeds, logged = ([5], 1, 3000) if options.quick else (range(6), 16, 10_000)

    log_key, test_key = jax.random.split(jax.random.key(0))
    agents = {flips: fitted_agents(flips, log_key, logged) for flips in counts}

    def trial(key, flips, agent):
        env = jaxsim.make("recogym", number_of_flips=flips)
        users = jaxsim.evaluate(env, agents[flips][agent], key, episodes=2000).metrics
        return {"ctr": users["clicks"].sum() / users["ads"].sum()}

    grid = {"flips": counts, "agent": list(agents[5])[: 2 if options.quick else None]}
    table = jaxsim.sweep(trial, grid, test_key, seeds=seeds, static=list(grid), out=options.folder)
    rates = summarise(table, "ctr")["mean"].unstack()
    print((100 * rates).round(2).assign(winner=rates.idxmax(axis=1)).to_string())

    figure = plot_lines(table, "flips", "ctr", by="agent")
    figure.set_size_inches(6.4, 3.4)
    figure.axes[0].set_ylabel("Click-through rate")
    figure.axes[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    figure.savefig(options.out)
    return rates


if __name__ == "__main__":
    jaxsim.use_all_cores()
    main()
