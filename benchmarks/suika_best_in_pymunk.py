"""Does Suika's best agent exploit our physics? `python -m benchmarks.suika_best_in_pymunk`."""

import argparse
from typing import Any

import jax
import numpy as np

import jaxsim
from benchmarks import pymunk_suika as peer
from benchmarks.suika_fidelity import RULES, agreement, boards_in_play, placement, rounded
from jaxsim.core.statistics import mean_interval


@jax.jit
def _choose(env: Any, agent: Any, state: Any, key: jax.Array, drop: int) -> jax.Array:
    return agent(env, state, jax.random.fold_in(key, drop))


def score_in_pymunk(env: Any, agent: Any, seed: int) -> int:
    """One game in Pymunk. The agent sees Pymunk's board, and plans with our physics."""
    rng, key, game = np.random.default_rng(seed), jax.random.key(seed), peer.Game(RULES)
    current, upcoming = rng.integers(peer.DROPPED_LEVELS, size=2).tolist()
    score, drops, over = 0, 0, False
    while not over and drops != env.max_steps:
        state = env.from_fruits(game.board(), current, upcoming)
        points, over = game.drop(current, int(_choose(env, agent, state, key, drops)))
        current, upcoming = upcoming, int(rng.integers(peer.DROPPED_LEVELS))
        score, drops = score + points, drops + 1
    return score


def judged_by_pymunk(env: Any, states: Any, count: int, seed: int) -> list[dict]:
    """A sample of these boards, each with the points that every column earns in Pymunk."""
    places = np.random.default_rng(seed).permutation(np.argwhere(~states.over))[:count]
    boards = []
    for place in places:
        state = jax.tree.map(lambda leaf, place=place: leaf[tuple(place)], states)
        fruits, level = env.fruits(state), int(state.current)
        points = peer.points_by_column(RULES, fruits, level)
        boards.append({"fruits": fruits, "drop": level, "points": points})
    return boards


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7000)
    parser.add_argument("--games", type=int, default=24, help="to play in Pymunk, for each agent")
    parser.add_argument("--boards", type=int, default=200, help="to compare with Pymunk")
    options = parser.parse_args()
    env = jaxsim.make("suika")
    best = jaxsim.agents.make("best", env)

    states = boards_in_play(env, best, jax.random.key(options.seed), envs=8, steps=1000)
    print(f"{states.over.size:,} of its boards:", rounded(placement(states)))
    boards = judged_by_pymunk(env, states, options.boards, options.seed)
    print(f"{len(boards)} of them:", rounded(agreement(env, boards)), flush=True)

    for name in "best", "greedy":
        agent, seeds = jaxsim.agents.make(name, env), options.seed + np.arange(options.games)
        scores = np.array([score_in_pymunk(env, agent, seed) for seed in seeds.tolist()])
        low, high = mean_interval(scores)
        print(
            f"{name}, played in Pymunk: {scores.mean():.0f} ({low:.0f} to {high:.0f})", flush=True
        )


if __name__ == "__main__":
    main()
