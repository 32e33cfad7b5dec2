"""Train Stable-Baselines3 through the Gymnasium adapter, and score it before and after.

pip install stable-baselines3 sb3-contrib
python examples/stable_baselines.py [--quick] [--seed N]
"""

import argparse

import gymnasium
import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import jaxsim


class AgainstRandom(gymnasium.Wrapper):
    """The learner moves first, and a random player answers. The other's win is a loss."""

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            return observation, reward, terminated, truncated, info
        answer = self.np_random.choice(np.flatnonzero(info["action_mask"]))
        observation, lost, terminated, truncated, info = self.env.step(answer)
        return observation, reward - lost, terminated, truncated, info


def four_rooms():
    return gymnasium.make("jaxsim/FourRooms-v0")


def connect_four():
    return AgainstRandom(jaxsim.interop.to_gymnasium("connect_four"))


def score(model, make, episodes, seed):
    envs, masked = make_vec_env(make, 16, seed + 1000), isinstance(model, MaskablePPO)
    returns, lengths = evaluate_policy(
        model, envs, episodes, deterministic=False, return_episode_rewards=True, use_masking=masked
    )
    return np.mean(returns), np.mean(lengths)


def main(quick=False, seed=0):
    steps, episodes, scores = *((2048, 16) if quick else (100_000, 400)), {}
    for make, algorithm in (four_rooms, PPO), (connect_four, MaskablePPO):
        envs = make_vec_env(make, 16, seed)
        settings = {"n_steps": 128, "batch_size": 256, "n_epochs": 4, "learning_rate": 2e-3}
        model = algorithm("MlpPolicy", envs, seed=seed, device="cpu", **settings)
        before = score(model, make, episodes, seed)
        after = scores[make.__name__] = score(model.learn(steps), make, episodes, seed)
        print(
            f"{make.__name__}, {algorithm.__name__}: return {before[0]:.2f} -> {after[0]:.2f}, "
            f"length {before[1]:.1f} -> {after[1]:.1f}"
        )
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="too short to learn much")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
