"""MCTS against random play, then a round-robin between the searchers.

python examples/connect_four_tournament.py [--quick]
"""

import argparse

import jax

import jaxsim


def main(quick):
    env, key = jaxsim.make("connect_four"), jax.random.key(0)
    games = 100 if quick else 2000
    result = jaxsim.match(
        env, jaxsim.search.MCTS(simulations=64), jaxsim.agents.Random(), key, games
    )
    print(f"MCTS(64) wins {result.wins / games:.1%} of {games:,} games against random: {result}\n")

    names = ["random", "greedy", "mcts:64", "mcts:1024", "minimax:4", "minimax:8"]
    table = jaxsim.tournament(env, names[:2] if quick else names, key, games=100)
    print(table.to_string(float_format="{:.2f}".format, na_rep=""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a few games between cheap agents")
    jaxsim.use_all_cores()
    main(parser.parse_args().quick)
