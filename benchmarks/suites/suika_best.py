"""What a move of Suika's best agent costs, beside greedy's. It may cost five times as much."""

import itertools
from collections.abc import Iterator

import jax

import jaxsim
from benchmarks.timing import Comparison, Rate, time_compiled_calls
from jaxsim.core.devices import on_cpu

_MOST_COST = 5
_ACCELERATOR_SCALE = 256
_DROPS = 300  # of each game, so that both agents meet piles of the same ages


def _moves(name: str, games: int) -> Rate:
    env = jaxsim.make("suika", max_steps=_DROPS)
    agent, seeds = jaxsim.agents.make(name, env), itertools.count()

    def call() -> int:
        key = jax.random.key(next(seeds))
        return int(jaxsim.evaluate(env, agent, key, games, progress=False).lengths.sum())

    return time_compiled_calls(call)


def run() -> Iterator[Comparison]:
    games = 6 if on_cpu() else 6 * _ACCELERATOR_SCALE
    ours, greedy = _moves("best", games), _moves("greedy", games)
    work = f"Suika, best, evaluate, {games:,} games"
    yield Comparison(work, "moves", ours, "our greedy", greedy, 1 / _MOST_COST)
