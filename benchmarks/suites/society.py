"""Rounds of a society, by recommender and size. It has no peer that does the same work.

`python -m benchmarks.suites.society` plays a million users instead, and reports the peak memory.
"""

import resource
import sys
import time
from collections.abc import Iterator

import jax

import jaxsim
from benchmarks.timing import Comparison, Rate, time_compiled_calls
from jaxsim.core.cost import size_in_bytes
from jaxsim.envs import society

USER_ROUNDS_A_CALL, SECONDS = 200_000, 1.0
SIZES = {"random": (20_000,), "feature_mf": (200, 20_000, 200_000)}


def _advance(users: int, name: str) -> Rate:
    env = society.Society(num_users=users)
    run = society.start(env, env.strategies()[name], jax.random.key(0))
    rounds = USER_ROUNDS_A_CALL // users

    def call() -> int:
        nonlocal run
        run, _ = jax.block_until_ready(run.advance(rounds, donate=True))
        return users * rounds

    return time_compiled_calls(call, SECONDS)


def _evaluate(users: int, name: str, episodes: int, rounds: int) -> Rate:
    env = society.Society(num_users=users, max_steps=rounds)

    def call() -> int:
        agent, key = env.strategies()[name], jax.random.key(0)
        return users * int(jaxsim.evaluate(env, agent, key, episodes, progress=False).lengths.sum())

    return time_compiled_calls(call, SECONDS)


def run() -> Iterator[Comparison]:
    for name, sizes in SIZES.items():
        for users in sizes:
            yield Comparison(
                f"society, {users:,} users: {name}", "user-rounds", _advance(users, name)
            )
    work = "society, evaluate on 8 worlds of 200 users: random"
    yield Comparison(work, "user-rounds", _evaluate(200, "random", 8, 100))


def million(users: int = 1_000_000, rounds: int = 3) -> None:
    env = society.Society(num_users=users)
    run = society.start(env, env.strategies()["feature_mf"], jax.random.key(0))
    print(f"{size_in_bytes(jax.block_until_ready(run).state) / users:,.0f} bytes of state a user")
    for _ in range(rounds):
        began = time.process_time()
        run, _ = jax.block_until_ready(run.advance(1, donate=True))
        print(f"{time.process_time() - began:.1f} CPU seconds a round (the first compiles)")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{peak * (1 if sys.platform == 'darwin' else 1024) / 1e9:.1f} GB at the peak")


if __name__ == "__main__":
    million()
