"""The common trial: set up an env, train an agent or name one, and score it."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

from jaxsim import envs, learn
from jaxsim.agents.table import find
from jaxsim.core import random
from jaxsim.core.env import Agent, Env
from jaxsim.core.evaluation import evaluate
from jaxsim.core.pytree import PyTree
from jaxsim.learn.trainer import Trainer

AGENT = "agent"
TRAINERS: dict[str, type[Trainer]] = {
    "ppo": learn.PPO,
    "clone": learn.Clone,
    "td": learn.AfterstateTD,
}
_CURVES = ("steps", "epoch", "return", "match")


@dataclasses.dataclass(frozen=True)
class Scoring:
    """Called as a trial. Each axis is `agent`, or a setting of the env or else of the trainer."""

    env: str | type[Env] | Env  # a name, a class, or an instance to change
    settings: Mapping[str, Any]
    agent: str
    trainer: str | None
    training: Mapping[str, Any]
    episodes: int
    folder: Path  # where the paths of saved agents start from

    def __call__(self, key: jax.Array, /, **point: Any) -> dict[str, Any]:
        env, player = self.build(point)
        curves = {}
        if isinstance(player, Trainer):
            training_key, key = random.split(key)
            run = player.train(env, training_key)
            history = {name: run.history[name] for name in _CURVES if name in run.history}
            player, curves = run.agent, {"diverged": run.diverged, "history": history}
        result = evaluate(env, player, key, self.episodes)
        scores = {"score": result.mean, "length": result.lengths.mean(dtype=jnp.float32)}
        metrics = {name: each.mean(0, dtype=jnp.float32) for name, each in result.metrics.items()}
        if curves:  # What a diverged agent does by accident is no score.
            scores, metrics = jax.tree.map(
                lambda figure: jnp.where(run.diverged, jnp.nan, figure), (scores, metrics)
            )
        figures = {name: scores[name] for name in ("score", "length")}
        return figures | {"metrics": metrics} | curves

    def build(self, point: Mapping[str, Any]) -> tuple[Env, Agent | Trainer]:
        """With plain numbers, this also checks them."""
        own = self.env_settings()
        settings = {**self.settings, **{name: point[name] for name in point if name in own}}
        env = (self.env.replace if isinstance(self.env, Env) else class_of(self.env))(**settings)
        if self.trainer is None:
            return env, self._agent(point.get(AGENT, self.agent), env)
        training = {**self.training, **{name: point[name] for name in point if name not in own}}
        if "teacher" in training:
            training["teacher"] = self._agent(training["teacher"], env)
        return env, TRAINERS[self.trainer](**training)

    def env_settings(self) -> dict[str, bool]:
        """Whether each is static."""
        return static_fields(class_of(self.env))

    def axes(self) -> dict[str, bool]:
        """The names that can be swept, and whether each is static."""
        player = {AGENT: True} if self.trainer is None else static_fields(TRAINERS[self.trainer])
        return player | ({"teacher": True} if "teacher" in player else {}) | self.env_settings()

    def _agent(self, name: Any, env: Env) -> Agent:
        return find(name, env, self.folder)


def class_of(env: str | type[Env] | Env) -> type[Env]:
    if isinstance(env, Env):
        return type(env)
    return env if isinstance(env, type) and issubclass(env, Env) else envs.env_class(env)


def static_fields(kind: type[PyTree]) -> dict[str, bool]:
    return {name: rule.static for name, rule in kind._rules.items()}
