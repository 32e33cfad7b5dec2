"""Peers in NumPy, C and plain Python."""

import contextlib
import itertools
import tempfile
from importlib import import_module

import gymnasium
import numpy as np

from jaxsim.bench.catalogue import FIRE
from jaxsim.bench.timing import Rate, Timer


def pymunk(policy: str, games: int, timer: Timer) -> Rate:
    """Whole games, since a late drop costs more than an early one."""
    from benchmarks import pymunk_suika as peer

    def call() -> int:
        plays = (peer.play(peer.Rules(), policy, timer.seed + game) for game in range(games))
        return sum(1 for _ in itertools.chain.from_iterable(plays))

    return timer.calls(call)


def numpy_fire(height: int, width: int, grids: int, timer: Timer) -> Rate:
    rng, shape = np.random.default_rng(timer.seed), (grids, height, width)
    tree, fire = rng.random(shape, np.float32) < 0.4, np.zeros(shape, bool)

    def tick() -> float:
        nonlocal tree, fire
        draw = rng.random(shape, np.float32)
        exposed = draw < FIRE["f"]
        exposed[:, 1:] |= fire[:, :-1]
        exposed[:, :-1] |= fire[:, 1:]
        exposed[:, :, 1:] |= fire[:, :, :-1]
        exposed[:, :, :-1] |= fire[:, :, 1:]
        tree, fire = (tree & ~exposed) | (~(tree | fire) & (draw < FIRE["p"])), tree & exposed
        return tree.size

    return timer.calls(tick)


class Corridor(gymnasium.Env):
    action_space, observation_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(5)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return self.place, {}

    def step(self, action):
        self.place = max(self.place + (1 if action else -1), 0)
        won = self.place == 4
        return self.place, 1.0 if won else -0.1, won, False, {}


def _stepping(envs, choices: int, batch: int, timer: Timer) -> Rate:
    """The actions are drawn beforehand, as for our "python" and "gymnasium" interfaces."""
    envs.reset(seed=timer.seed)
    drawn = np.random.default_rng(timer.seed).integers(choices, size=(64, batch), dtype=np.int32)

    def call() -> int:
        for actions in drawn:
            envs.step(actions)
        return drawn.size

    return timer.calls(call)


def corridor(envs: int, timer: Timer) -> Rate:
    return _stepping(gymnasium.vector.SyncVectorEnv([Corridor] * envs), 2, envs, timer)


def pufferlib(name: str, envs: int, timer: Timer) -> Rate:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        module = import_module(f"pufferlib.ocean.{name}.{name}")  # It leaves a link where it loads.
    return _stepping(getattr(module, name.title())(num_envs=envs), 5, envs, timer)
