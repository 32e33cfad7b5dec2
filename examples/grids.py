"""Score two baselines on each kind of grid, and draw the maps."""

import argparse
from pathlib import Path

import jax
from matplotlib.figure import Figure

import jaxsim


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("grids.png"))
    parser.add_argument("--quick", action="store_true", help="score only the first grid")
    options = parser.parse_args()

    key, figure = jax.random.key(0), Figure(figsize=(7.5, 2.9), layout="constrained")
    for axes, name in zip(figure.subplots(1, 3), ["grid", "four_rooms", "maze"], strict=True):
        env = jaxsim.make(name)
        axes.imshow(env.render(env.init(key), "rgb"), interpolation="nearest")
        axes.set(title=name, xticks=[], yticks=[])
        if options.quick and name != "grid":
            continue
        for agent in "random", "shortest_path":
            result = jaxsim.evaluate(env, jaxsim.agents.make(agent, env), key, episodes=1000)
            success, steps = result.metrics["success"].mean(), result.lengths.mean()
            print(f"{name:10} {agent:13} {success:4.0%} reach the goal, {steps:5.1f} steps")
    figure.savefig(options.out)


if __name__ == "__main__":
    main()
