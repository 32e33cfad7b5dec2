"""Suika beside Pymunk, through each interface."""

import itertools
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp

import jaxsim
from benchmarks import pymunk_suika as peer
from benchmarks.timing import Comparison, Rate, repeat, time_calls, time_compiled_calls, time_loop
from jaxsim.core.devices import on_cpu

_ACCELERATOR_SCALE = 64
_LOOP_STEPS = 160  # longer than a mean game, so that each call meets piles of every height


def _pymunk(policy: str, games: int) -> Rate:
    """Whole games, since a late drop costs more than an early one."""

    def call() -> int:
        plays = (peer.play(peer.Rules(), policy, seed) for seed in range(games))
        return sum(1 for _ in itertools.chain.from_iterable(plays))

    return time_calls(call)


def _evaluate(agent_name: str, games: int) -> Rate:
    env = jaxsim.make("suika")
    agent, seeds = jaxsim.agents.make(agent_name, env), itertools.count()

    def call() -> int:
        key = jax.random.key(next(seeds))
        return int(jaxsim.evaluate(env, agent, key, games, progress=False).lengths.sum())

    return time_compiled_calls(call)


def _own_scan(envs: int, observation: str) -> Rate:
    env = jaxsim.make("suika", observation=observation)
    vector = jaxsim.VectorEnv(env, envs)

    def step(key: jax.Array, carry: Any) -> Any:
        batch, seen, rewards = carry
        batch, result = vector.step(batch, jax.random.randint(key, (envs,), 0, 32))
        return batch, jax.tree.map(jnp.add, seen, result.observation), rewards + result.reward

    carry = (*vector.reset(jax.random.key(0)), jnp.zeros(envs))
    return time_loop(repeat(step, _LOOP_STEPS), (jax.random.key(1), carry), envs * _LOOP_STEPS)


def run() -> Iterator[Comparison]:
    scale = 1 if on_cpu() else _ACCELERATOR_SCALE
    random_play, greedy_play = _pymunk("random", 24), _pymunk("greedy", 2)
    for games, target in (1024 * scale, 3), (16, None):
        work = f"Suika, random, evaluate, {games:,} games"
        yield Comparison(work, "drops", _evaluate("random", games), "Pymunk", random_play, target)
    work = f"Suika, greedy, evaluate, {24 * scale:,} games"
    yield Comparison(work, "moves", _evaluate("greedy", 24 * scale), "Pymunk", greedy_play, 3)
    loops = (
        (512 * scale, "fruits", 3),
        (64, "columns", None),
        (64, "channels", None),
        (1, "fruits", None),
    )
    for envs, observation, target in loops:
        work = f'Suika, random, own scan, {envs:,} envs, "{observation}"'
        yield Comparison(work, "drops", _own_scan(envs, observation), "Pymunk", random_play, target)
