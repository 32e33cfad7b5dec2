"""How does Suika's score depend on friction, and on the height of the line?"""

import argparse
from pathlib import Path

import jax
from matplotlib.figure import Figure

import jaxsim
from jaxsim.experiments import plot_heatmap, plot_lines, summarise

GRID = {"friction": [0.0, 0.1, 0.2, 0.4, 0.8, 1.6], "line": [200.0, 300.0, 400.0, 500.0]}


def trial(key, friction, line):
    env = jaxsim.make("suika", friction=friction, line=line)
    game = jaxsim.evaluate(env, jaxsim.agents.Random(), key, episodes=1)
    return {"score": game.returns[0], "full": game.metrics["out_of_slots"][0]}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("sweep_suika_physics.png"))
    parser.add_argument("--folder", help="keep the results here, and resume from it")
    parser.add_argument("--quick", action="store_true", help="four points, and few seeds")
    options = parser.parse_args(arguments)
    grid, seeds = GRID, 256
    if options.quick:
        grid, seeds = {"friction": [0.0, 0.8], "line": [60.0, 180.0]}, 2

    table = jaxsim.sweep(trial, grid, jax.random.key(0), seeds=seeds, out=options.folder)
    summary = summarise(table, "score")
    print(summary.round().to_string())
    print(f"{table['full'].sum()} of {len(table):,} games ended for want of a slot.")

    figure = Figure(figsize=(8.4, 3.3), layout="constrained")
    lines, cells = figure.subplots(1, 2)
    plot_lines(table, "friction", "score", axes=lines)
    plot_heatmap(table, "friction", "line", "score", axes=cells)
    figure.savefig(options.out)
    return summary


if __name__ == "__main__":
    jaxsim.use_all_cores()
    main()
