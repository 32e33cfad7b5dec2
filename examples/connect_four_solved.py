"""Check Minimax on solved positions, such as those of Pascal Pons's solver benchmark.

python examples/connect_four_solved.py [--depth 8] FILE...

Each line of a file is `<moves> <score>`. The score is for the player to move: 0 for a draw, else
22 minus the winner's stones at the end, and negative for a loss. Minimax plays both sides of each
position that ends within its depth. It must reach that outcome, and in exactly that many moves.
"""

import argparse
from pathlib import Path

import jax
import numpy as np

import jaxsim

ENV = jaxsim.make("connect_four")
BATCH = 8  # Searches in a batch wait for the slowest, and these differ a lot.


def moves_left(moves, score):
    """With the winner hurrying and the loser stalling."""
    if score > 0:
        return 2 * (22 - score - len(moves) // 2) - 1
    return 2 * (22 + score - (len(moves) + 1) // 2) if score else 42 - len(moves)


@jax.jit
def play_out(agent, states):
    """For each position: the value that the agent gives it, and the moves that its game lasts."""

    def play(state):
        def move(state, key):
            values = agent.action_values(ENV, state, key)
            return ENV.step(state, values.argmax(), key)[0], (values.max(), ~ENV.terminal(state))

        values, live = jax.lax.scan(move, state, jax.random.split(jax.random.key(0), agent.depth))[
            1
        ]
        return values[0], live.sum()

    return jax.lax.map(play, states, batch_size=BATCH)


def main(paths, depth):
    lines = [line.split() for path in paths for line in path.read_text("utf-8-sig").splitlines()]
    solved = [(moves, int(score)) for moves, score in filter(None, lines)]
    within = [position for position in solved if moves_left(*position) <= depth]
    print(f"{len(within):,} of {len(solved):,} positions end within {depth} moves.")
    if not within:
        return
    states = jax.tree.map(lambda *x: np.stack(x), *(ENV.from_moves(moves) for moves, _ in within))
    values, lengths = play_out(jaxsim.search.Minimax(depth=depth), states)
    print("Right outcome:", np.sum(values == np.sign([score for _, score in within])))
    print("Right length:", np.sum(lengths == np.array([moves_left(*one) for one in within])))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--depth", type=int, default=8)
    options = parser.parse_args()
    main(options.files, options.depth)
