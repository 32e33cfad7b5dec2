"""Does looking at the next fruit too pay? Depth 2 against depth 1, on the same fruit sequences.

python examples/suika_depth.py [--quick]
"""

import argparse

import jax

import jaxsim
from jaxsim.core.statistics import mean_interval
from jaxsim.search import Lookahead


def describe(label, scores):
    low, high = mean_interval(scores)
    print(f"{label:>10}: {scores.mean():7,.0f}  (95% interval {low:,.0f} to {high:,.0f})")


def main(games, max_steps):
    env, key = jaxsim.make("suika", max_steps=max_steps), jax.random.key(0)
    scores = {}
    for depth in 1, 2:
        # Under one key, game i deals the same fruits to every agent.
        result = jaxsim.evaluate(env, Lookahead(depth=depth), key, games)
        scores[depth] = result.returns
        describe(f"depth {depth}", result.returns)
        print(f"{'':>12}{1000 * result.seconds / result.lengths.sum():7.1f}  ms a move")
    describe("difference", scores[2] - scores[1])
    print(f"Depth 2 scores more in {(scores[2] > scores[1]).sum()} of {games} games.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="only the first drops of a few games")
    jaxsim.use_all_cores()
    main(*((4, 12) if parser.parse_args().quick else (40, None)))
