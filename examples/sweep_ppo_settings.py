"""Which learning rate and entropy weight suit PPO on four rooms? Each trial is a whole run."""

import argparse
import functools
from pathlib import Path

import jax
from matplotlib.figure import Figure

import jaxsim
from jaxsim.experiments import plot_curves, plot_heatmap, summarise

GRID = {"learning_rate": [1e-3, 3e-3, 1e-2, 3e-2, 1e-1], "entropy_weight": [0.0, 0.03, 0.3, 1.0]}


def trial(steps, key, learning_rate, entropy_weight):
    env, (training_key, test_key) = jaxsim.make("four_rooms"), jax.random.split(key)
    trainer = jaxsim.learn.PPO(
        total_steps=steps, num_envs=64, learning_rate=learning_rate, entropy_weight=entropy_weight
    )
    run = trainer.train(env, training_key)
    # Nearly every agent finds the goal in the end, so what tells them apart is how soon.
    length = jaxsim.evaluate(env, run.agent, test_key, episodes=32).lengths.mean()
    return {"length": length, "steps": run.history["steps"], "entropy": run.history["entropy"]}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("sweep_ppo_settings.png"))
    parser.add_argument("--folder", help="keep the results here, and resume from it")
    parser.add_argument("--quick", action="store_true", help="two points, and short runs")
    options = parser.parse_args(arguments)
    grid, seeds, steps = GRID, 16, 2**15
    if options.quick:
        grid, seeds, steps = {"learning_rate": [3e-3], "entropy_weight": [0.0, 1.0]}, 2, 2**13

    run = functools.partial(trial, steps)
    table = jaxsim.sweep(run, grid, jax.random.key(0), seeds=seeds, out=options.folder)
    summary = summarise(table, "length")
    print(summary.round(1).to_string())

    figure = Figure(figsize=(8.4, 3.3), layout="constrained")
    cells, curves = figure.subplots(1, 2)
    plot_heatmap(table, "learning_rate", "entropy_weight", "length", axes=cells)
    best_rate, _ = summary["mean"].idxmin()
    plot_curves(table[table["learning_rate"] == best_rate], "entropy", "steps", axes=curves)
    curves.set_title(f"learning_rate = {best_rate:g}", fontsize=10)
    curves.locator_params("x", nbins=4)
    figure.savefig(options.out)
    return table


if __name__ == "__main__":
    jaxsim.use_all_cores()
    main()
