"""Teach the helicopter by PPO, with a network of one's own, and compare it with the baselines.

python examples/helicopter_ppo.py [--quick] [--seed N] [--cnn]
"""

import argparse

import jax
import jax.numpy as jnp
from flax import nnx

import jaxsim
from jaxsim.core.statistics import mean_interval
from jaxsim.learn import MLP, PPO

TREES, BURNING, HELICOPTER, CLOCK = range(1, 5)  # planes of the observation
REACH = 7


class Centred(nnx.Module):
    """Sees the fires as from the cockpit, so what it learns in one place holds in every other."""

    def __init__(self, space, outputs, rngs):
        features = jaxsim.Box(-1, 3, ((2 * REACH + 1) ** 2 + 4,))
        self.mlp = MLP(features, outputs, activation="relu", rngs=rngs)

    def __call__(self, observation):
        shape = observation.shape[:2]
        place = jnp.unravel_index(observation[..., HELICOPTER].argmax(), shape)
        fires = jnp.pad(observation[..., BURNING], REACH)
        nearby = jax.lax.dynamic_slice(fires, place, (2 * REACH + 1,) * 2)
        others = [2 * at / side - 1 for at, side in zip(place, shape, strict=True)]
        others += [observation[0, 0, CLOCK], 4 * observation[..., TREES].mean() - 2]
        return self.mlp(jnp.append(3 * nearby, jnp.stack(others)))


def main(quick=False, seed=0, cnn=False):
    env = jaxsim.make("helicopter")
    training_key, key = jax.random.split(jax.random.key(seed))
    trainer = PPO(
        total_steps=4096 if quick else 5_000_000,
        network=None if cnn else Centred,
        scale_observations=cnn,
        epochs=2,
        learning_rate=2e-3,
        discount=0.95,
        gae_lambda=0.8,
        entropy_weight=0.01,
    )
    agents = {name: jaxsim.agents.make(name, env) for name in ("random", "greedy")}
    agents["PPO"] = trainer.train(env, training_key).agent
    scores = {}
    for name, agent in agents.items():
        result = jaxsim.evaluate(env, agent, key, episodes=4 if quick else 512)
        scores[name] = result.returns / result.lengths
        low, high = mean_interval(scores[name])
        print(f"{name:<7}{scores[name].mean():.3f} a step ({low:.3f} to {high:.3f})")
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="too short to learn much")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cnn", action="store_true", help="use the default network instead")
    jaxsim.use_all_cores()
    main(**vars(parser.parse_args()))
