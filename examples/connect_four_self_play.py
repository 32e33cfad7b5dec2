"""Learn Connect Four by self-play, then meet random play, Minimax and solved positions.

python examples/connect_four_self_play.py [--quick] [--positions FILE ...] [--out FILE]

Each line of a positions file is `<moves> <score>`, as in Pascal Pons's solver benchmark. Those
that are won or drawn within 8 moves are used. A right move holds the draw, or still wins within 8.
"""

import argparse
import functools
from pathlib import Path

import jax
import numpy as np

import jaxsim
from jaxsim.learn import MLP, PPO
from jaxsim.search import Minimax


def moves_left(played, score):
    """With best play, the last one included."""
    if score > 0:
        return 2 * (22 - score - played // 2) - 1
    return 2 * (22 + score - (played + 1) // 2) if score else 42 - played


def right_moves(env, agents, files, key, depth=8):
    """Each agent's share of right moves, over the positions that also have a wrong one."""
    lines = [
        line.split() for file in files for line in file.read_text().splitlines() if line.strip()
    ]
    near = [moves for moves, score in lines if moves_left(len(moves), int(score)) <= depth]
    states = jax.tree.map(lambda *leaves: np.stack(leaves), *map(env.from_moves, near))
    solver = Minimax(depth=depth)
    values = jax.lax.map(lambda state: solver.action_values(env, state, key), states, batch_size=16)
    results, legal = np.sign(np.round(values)), np.asarray(jax.vmap(env.legal)(states))
    right = results == results.max(axis=1, keepdims=True)
    matters = (legal & ~right).any(axis=1) & (results.max(axis=1) >= 0)
    keys, shares = jax.random.split(key, len(near)), {}
    for name, agent in agents.items():
        chosen = jax.vmap(functools.partial(agent, env))(states, keys)
        shares[name] = right[np.arange(len(near)), chosen][matters].mean()
    return shares, int(matters.sum())


def main(quick=False, positions=(), out=None):
    env, (training_key, key) = jaxsim.make("connect_four"), jax.random.split(jax.random.key(0))
    trainer = PPO(
        total_steps=200_000 if quick else 10_000_000,
        network=functools.partial(MLP, hidden=(64,) if quick else (256, 64), activation="relu"),
        num_envs=256,
        minibatches=16,
        epochs=2,
        learning_rate=2e-3,
        discount=0.9,
        gae_lambda=0.7,
        # Left to itself, self-play narrows to a few lines of play and forgets all others.
        entropy_weight=0.2,
        entropy_schedule="constant",
    )
    agent = trainer.train(env, training_key).agent.replace(greedy=True)
    if out:
        jaxsim.save(out, agent)

    opponents = {"random": jaxsim.agents.Random()}
    if not quick:
        opponents |= {f"Minimax({depth})": Minimax(depth=depth) for depth in (2, 4)}
    results = {
        name: jaxsim.match(env, agent, other, key, 1000) for name, other in opponents.items()
    }
    for name, result in results.items():
        print(f"Against {name}: {result.wins} wins, {result.draws} draws, {result.losses} losses")
    if positions:
        shares, count = right_moves(env, {"PPO": agent} | opponents, positions, key)
        for name, share in shares.items():
            print(f"{name} plays a right move in {share:.1%} of {count} solved positions")
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a short run, against random only")
    parser.add_argument("--positions", type=Path, nargs="+", default=(), help="solved positions")
    parser.add_argument("--out", type=Path, help="where to save the agent")
    jaxsim.use_all_cores()
    main(**vars(parser.parse_args()))
