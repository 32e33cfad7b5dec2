"""Learn the value that Suika's "best" agent searches with. An interrupted run goes on.

python examples/suika_best.py [--quick] [--out FOLDER]
"""

import argparse
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import jaxsim
from jaxsim.agents.suika import WEIGHTS, BoardNetwork
from jaxsim.envs.suika import appraisal
from jaxsim.learn import AfterstateTD, Shaped

# Trying fewer positions a move gives more moves a second, and more lost games to learn from.
STAGES = (
    {"total_steps": 150_000, "candidates": 6, "discount": 0.98, "learning_rate": 3e-3},
    {"total_steps": 450_000, "candidates": 14, "discount": 0.99, "learning_rate": 1.5e-3},
)
QUICK = (STAGES[0] | {"total_steps": 40_000},)


def tidiness(env, state, action, afterstate):
    """A drop pays 1, less the clutter. Points alone are too noisy, and losses too rare."""
    return 1 - jnp.maximum(state.fruits.radius, 0).sum() / 1000


def train(folder, stages):
    """The learned value, which is also saved in `folder`."""
    env = Shaped(jaxsim.make("suika", continuous=True, points=(0,) * 11), bonus=tidiness)
    source = {"network": BoardNetwork, "features": appraisal.features}
    # Candidates are drawn afresh each move, which is exploration enough.
    common = {"td_lambda": 0.35, "exploration": 0.0, "replays": 8, "samples": 1}
    for number, stage in enumerate(stages, start=1):
        trainer = AfterstateTD(**common | stage, **source)
        run = trainer.train(
            env, jax.random.key(number), checkpoint=folder / f"stage{number}.jaxsim"
        )
        source = {"start": run.value}
        ended = np.array_split(run.history["episodes"], 4)
        drops = np.array_split(np.nan_to_num(run.history["length"]) * run.history["episodes"], 4)
        means = [f"{d.sum() / e.sum():.0f}" for d, e in zip(drops, ended, strict=True) if e.any()]
        print(f"Stage {number}, drops a game as it went on: {', '.join(means)}", flush=True)
    jaxsim.save(folder / WEIGHTS, run.value)
    return run.value


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="one short stage")
    parser.add_argument("--out", type=Path, default=Path("runs/suika_best"), metavar="FOLDER")
    options = parser.parse_args()
    jaxsim.use_all_cores()
    train(options.out, QUICK if options.quick else STAGES)
    print(f"Saved {options.out / WEIGHTS}")
