"""Where is the forest fire's edge of chaos? Sweep growth and size, and see which fires last."""

import argparse
from pathlib import Path

import jax
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter
from scipy.optimize import isotonic_regression

import jaxsim
from jaxsim.experiments import plot_lines, summarise


def trial(key, p, size):
    env = jaxsim.make("forest_fire", height=size, width=size, p=p)
    result = jaxsim.evaluate(env, jaxsim.agents.make("watch", env), key, episodes=1)
    return {"survives": result.metrics["still_burning"][0] > 0}


def crossing(table):
    """The p at which half of the fires survive, on the nearest curve that never falls."""
    shares = summarise(table, "survives", by="p")["mean"]
    return float(np.interp(0.5, isotonic_regression(shares).x, shares.index))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("sweep_fire_edge.png"))
    parser.add_argument("--folder", help="keep the results here, and resume from it")
    parser.add_argument("--quick", action="store_true", help="one size, and few seeds")
    options = parser.parse_args(arguments)
    sizes, seeds = ([50], 16) if options.quick else ([25, 50, 100, 200], 256)

    # A fire lasts if the forest regrows before the front comes round, so p x size is what counts.
    points = [
        {"p": tenths / 10 / size, "size": size} for size in sizes for tenths in range(8, 33, 2)
    ]
    table = jaxsim.sweep(
        trial, points, jax.random.key(0), seeds=seeds, static=["size"], out=options.folder
    )
    crossings = {size: crossing(rows) for size, rows in table.groupby("size")}
    for size, p in crossings.items():
        print(f"size {size:3}: half survive at p = {p:.4f}, so p x size = {p * size:.2f}")

    figure = Figure(figsize=(8.4, 3.3), layout="constrained")
    plain, scaled = figure.subplots(1, 2, sharey=True)
    plot_lines(table, "p", "survives", "size", axes=plain)
    plot_lines(table.assign(p=table["p"] * table["size"]), "p", "survives", "size", axes=scaled)
    plain.set(xscale="log", ylabel="Share still burning at step 2,000")
    plain.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    plain.get_legend().remove()
    scaled.set(xlabel="p x size", ylabel="")
    figure.savefig(options.out)
    return crossings


if __name__ == "__main__":
    jaxsim.use_all_cores()
    main()
