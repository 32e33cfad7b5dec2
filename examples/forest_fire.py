"""Burn forests at three growth rates, in one compiled program, and draw how a typical one ends."""

import argparse
from operator import itemgetter
from pathlib import Path

import jax
import jax.numpy as jnp
from matplotlib.figure import Figure

import jaxsim

GROWTH_RATES = [0.013, 0.05, 1.0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("forest_fire.png"))
    parser.add_argument("--quick", action="store_true", help="fewer and shorter runs")
    options = parser.parse_args()
    runs, steps = (4, 100) if options.quick else (128, 2000)

    env = jaxsim.make("forest_fire", max_steps=steps)
    watch, key = jaxsim.agents.make("watch", env), jax.random.key(0)

    def burn(p: jax.Array) -> jaxsim.Evaluation:
        return jaxsim.evaluate(env.replace(p=p), watch, key, runs, final_states=True)

    results = jax.jit(jax.vmap(burn))(jnp.array(GROWTH_RATES))
    figure = Figure(figsize=(7.5, 3.1), layout="constrained")
    for index, axes in enumerate(figure.subplots(1, len(GROWTH_RATES))):
        burning = int(results.metrics["still_burning"][index].sum())
        title = f"p = {GROWTH_RATES[index]:g}\n{burning} of {runs} burn at step {steps:,}"
        median = results.metrics["burning"][index].argsort()[runs // 2]
        state = jax.tree.map(itemgetter((index, median)), results.states)
        axes.imshow(env.render(state, "rgb"), interpolation="nearest")
        axes.set(xticks=[], yticks=[])
        axes.set_title(title, fontsize=10)
        print(title.replace("\n", ": "))
    figure.savefig(options.out)


if __name__ == "__main__":
    main()
