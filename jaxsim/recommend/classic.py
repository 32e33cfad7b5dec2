"""RecoGym's own interface, on our rules. Import from here in place of `recogym`."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxsim.agents import Random
from jaxsim.core import random
from jaxsim.core.errors import InputError, check_count, unknown_name
from jaxsim.envs.recogym import RecoGym
from jaxsim.recommend.checks import to_events
from jaxsim.recommend.observations import (
    Agent,
    Configuration,
    DefaultContext,
    Observation,
    OrganicSessions,
)
from jaxsim.recommend.online import offline_logs, test_agent
from jaxsim.recommend.replay import train_classic
from jaxsim.recommend.stepping import Stepper, ask, forget_user

__all__ = [
    "Agent",
    "Configuration",
    "DefaultContext",
    "Observation",
    "OrganicSessions",
    "RecoEnv1",
    "env_1_args",
    "make",
    "test_agent",
    "to_categorical",
    "train",
]

env_1_args: dict[str, Any] = {
    field.name: field.default for field in dataclasses.fields(RecoGym) if field.default is not None
}


class RecoEnv1(Stepper):
    """`reco-gym-v1`, with the default settings until `init_gym` gives others."""

    def __init__(self) -> None:
        self.init_gym({})

    def init_gym(self, args: Mapping[str, Any]) -> None:
        """Build the world. `args` holds settings, and perhaps the logging policy as `agent`."""
        env = RecoGym(**{name: value for name, value in args.items() if name != "agent"})
        self.config, self.agent = Configuration({**env_1_args, **args}), args.get("agent")
        self._start(env, epoch=0)

    def reset_random_seed(self, epoch: int = 0) -> None:
        """Start the users again: the same ones for the same `epoch`. The world stays."""
        self._start(self.rules, check_count("epoch", epoch, low=0))

    def _start(self, env: RecoGym, epoch: int) -> None:
        self._key = random.fold_in(jax.random.key(env.random_seed), epoch)
        self._logs_made, self._chooser = 0, np.random.default_rng([env.random_seed, epoch])
        super().__init__(env, self._key)

    def reset(self, user_id: int = 0) -> None:
        super().reset(user_id)
        forget_user(self.agent)

    def step_offline(self, observation: Any, reward: int | None, done: bool) -> tuple[Any, ...]:
        """Let the logging policy choose. Returns its record, then what `step` returns.

        Straight after `reset`, the user browses and the record is None.
        """
        if not self.awaits_ad:
            return None, *self.step(None)
        if self.agent is not None:
            record = ask(self.agent, observation, reward)
        else:
            products = self.rules.num_products
            record = {
                "t": self._time,
                "u": self._user_id,
                "a": int(self._chooser.integers(products)),
                "ps": 1 / products,
                "ps-a": np.full(products, 1 / products) if self.rules.with_ps_all else (),
            }
        return record, *self.step(record["a"])

    def generate_logs(
        self, num_offline_users: int, agent: Any = None, num_organic_offline_users: int = 0
    ) -> pd.DataFrame:
        """The log of new users, under `agent` or else the logging policy."""
        self._logs_made += 1
        policy = next(choice for choice in (agent, self.agent, Random()) if choice is not None)
        key = random.fold_in(self._key, self._logs_made)
        return offline_logs(self.rules, policy, key, num_offline_users, num_organic_offline_users)


def make(name: str = "reco-gym-v1") -> RecoEnv1:
    """In place of `gym.make`."""
    if name != "reco-gym-v1":
        raise unknown_name("RecoGym environment", name, ["reco-gym-v1"])
    return RecoEnv1()


def train(agent: Any, logs: pd.DataFrame) -> None:
    """Feed a log to the `train` method of an agent written for RecoGym."""
    train_classic(agent, to_events(logs, with_ps_all=True))


def to_categorical(products: Any, num_classes: int) -> np.ndarray:
    """float32 [..., num_classes]: one-hot rows."""
    products = np.asarray(products, int)
    if np.any((products < 0) | (products >= num_classes)):
        raise InputError(f"Products must be from 0 to {num_classes - 1}, but they are {products}.")
    return (products[..., None] == np.arange(num_classes)).astype(np.float32)
