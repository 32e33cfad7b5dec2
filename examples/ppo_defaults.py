"""Train PPO with its defaults on several seeds, and compare each agent with the shortest path.

python examples/ppo_defaults.py [--quick] [--seeds N]
"""

import argparse

import jax

import jaxsim
from jaxsim.agents import Constant
from jaxsim.learn import PPO

MAZE = """
    ###########
    #A#.....#.#
    #.#.###.#.#
    #.#.#...#.#
    #.#.#.###.#
    #...#.#...#
    #.###.#.#.#
    #...#...#G#
    ###########
"""


def main(quick=False, seeds=5):
    envs = {"go_right": jaxsim.make("go_right")}
    if not quick:
        envs |= {name: jaxsim.make(name) for name in ("four_rooms", "grid")}
        envs["typed maze"] = jaxsim.make("grid", layout=MAZE)
    trainer, key = PPO(total_steps=40_000) if quick else PPO(), jax.random.key(2**31 - 1)
    for name, env in envs.items():
        agents = [env.strategies().get("shortest_path", Constant(1))]
        agents += [trainer.train(env, jax.random.key(seed)).agent for seed in range(seeds)]
        best, *ours = (jaxsim.evaluate(env, agent, key, 1000).lengths.mean() for agent in agents)
        print(
            f"{name}: {min(ours):.1f} to {max(ours):.1f} steps; the shortest path takes {best:.1f}"
        )
    return best, ours


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a short run on go_right alone")
    parser.add_argument("--seeds", type=int, default=5)
    main(**vars(parser.parse_args()))
