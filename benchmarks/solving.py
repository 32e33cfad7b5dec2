"""PPO beside rejax's on FourRooms: training steps a second, and time to learn.

`python -m benchmarks.solving` repeats the tuning: both try the same grid on the same seeds,
and each keeps the settings with its shortest median time. The suite times those on other seeds.
"""

import dataclasses
import functools
import itertools
import math
import statistics
import time
import warnings
from typing import Any

import jax
import jax.numpy as jnp

import jaxsim
from jaxsim.bench.pipelines import steps_an_iteration
from jaxsim.bench.timing import Rate, Timer
from jaxsim.learn import PPO
from jaxsim.learn.parallel import Team

MOST_STEPS, EPISODES, SHARE_OF_BEST = 100_000, 256, 0.95
TUNING_SEEDS, TIMING_SEEDS = range(5), range(100, 121)
WORK = "PPO, solving four_rooms"
rooms = functools.partial(jaxsim.make, "four_rooms")


@dataclasses.dataclass(frozen=True)
class Settings:
    num_envs: int
    num_steps: int
    epochs: int = 4
    minibatches: int = 8
    learning_rate: float = 3e-4


GRID = [
    Settings(*sizes, learning_rate=rate)
    for sizes, rate in itertools.product(
        [(128, 32, 4, 8), (32, 32, 4, 4), (32, 32, 1, 4), (16, 32, 2, 2)], [1e-3, 3e-3, 1e-2, 3e-2]
    )
]
TUNED = {"jaxsim": Settings(16, 32, 2, 2, 1e-2), "rejax": Settings(32, 32, 1, 4, 1e-2)}


def ours(settings: Settings) -> PPO:
    """With rejax's discount and entropy weight, and like it with no schedules."""
    steps = settings.num_envs * settings.num_steps
    constant = {"schedule": "constant", "entropy_schedule": "constant"}
    return PPO(total_steps=steps, discount=0.99, entropy_weight=0.01, **constant, **vars(settings))


def _our_start(trainer: PPO, key: jax.Array) -> Any:
    return trainer._begin(rooms(), key), jax.random.fold_in(key, 1)


def _our_iteration(trainer: PPO, state: Any) -> Any:
    learning, (key, luck) = state[0], jaxsim.random.split(state[1])
    return trainer._iterate(rooms(), learning, jnp.int32(0), luck, Team())[0], key


def _our_score(trainer: PPO, state: Any) -> jax.Array:
    return jaxsim.evaluate(rooms(), state[0].model, jax.random.key(0), EPISODES).mean


class _OneEndFlag:
    """rejax 0.1.3 expects five results from `step`, and gymnax 1.1 returns six."""

    def __init__(self, env: Any) -> None:
        self.env, self.reset, self.default_params = env, env.reset, env.default_params
        self.action_space, self.observation_space = env.action_space, env.observation_space

    def step(self, *arguments: Any) -> Any:
        observation, state, reward, terminated, truncated, info = self.env.step(*arguments)
        return observation, state, reward, terminated | truncated, info


@functools.cache
def _rejax(settings: Settings, scaled: bool) -> Any:
    with warnings.catch_warnings(action="ignore"):
        import gymnax
        import rejax
    env, parameters = gymnax.make("FourRooms-misc")
    return rejax.PPO.create(
        env=_OneEndFlag(env),
        env_params=parameters,
        agent_kwargs={"hidden_layer_sizes": (64, 64), "activation": "tanh"},
        num_envs=settings.num_envs,
        num_steps=settings.num_steps,
        num_epochs=settings.epochs,
        num_minibatches=settings.minibatches,
        learning_rate=settings.learning_rate,
        normalize_observations=scaled,
    )


def theirs(settings: Settings) -> Any:
    """With observations scaled as ours are."""
    sizes = dataclasses.replace(settings, learning_rate=0)
    return _rejax(sizes, scaled=True).replace(learning_rate=settings.learning_rate)


def _their_score(algorithm: Any, state: Any) -> jax.Array:
    from rejax.evaluate import evaluate

    act, parameters = algorithm.make_act(state), algorithm.env_params
    limit = parameters.max_steps_in_episode
    return evaluate(act, jax.random.key(0), algorithm.env, parameters, EPISODES, limit)[1].mean()


class Learner:
    """Either library, an iteration a call, so that it can be scored with the clock stopped.

    States cross `jit` as flat leaves, which keeps the cost of a call small and the same for both.
    """

    def __init__(self, make: Any, start: Any, iterate: Any, score: Any) -> None:
        def whole(trainer: Any, leaves: Any) -> Any:
            return jax.tree.structure(start(trainer, jax.random.key(0))).unflatten(leaves)

        self.make = make
        self.start = jax.jit(lambda trainer, key: jax.tree.leaves(start(trainer, key)))
        self.score = jax.jit(lambda trainer, leaves: score(trainer, whole(trainer, leaves)))
        self.iterate = jax.jit(
            lambda trainer, leaves: jax.tree.leaves(iterate(trainer, whole(trainer, leaves))),
        )

    def seconds_to(self, goal: float, settings: Settings, seed: int) -> tuple[float, float]:
        """Wall and CPU seconds of training until the policy's mean return reaches `goal`."""
        trainer = jax.device_put(self.make(settings))
        state = self.start(trainer, jax.random.key(seed))
        jax.block_until_ready(self.iterate(trainer, self.iterate(trainer, state)))  # compile
        wall = cpu = 0.0
        for _ in range(MOST_STEPS // (settings.num_envs * settings.num_steps)):
            began = time.perf_counter(), time.process_time()
            state = jax.block_until_ready(self.iterate(trainer, state))
            wall, cpu = wall + time.perf_counter() - began[0], cpu + time.process_time() - began[1]
            if self.score(trainer, state) >= goal:
                return wall, cpu
        return math.inf, math.inf


LIBRARIES = {
    "jaxsim": Learner(ours, _our_start, _our_iteration, _our_score),
    "rejax": Learner(
        theirs,
        lambda algorithm, key: algorithm.init_state(key),
        lambda algorithm, state: algorithm.train_iteration(state),
        _their_score,
    ),
}


def _runs_a_second(library: str, settings: Settings, seeds: range) -> Rate:
    """From the median time over the seeds."""
    env = rooms()
    shortest = env.strategies()["shortest_path"]
    goal = SHARE_OF_BEST * jaxsim.evaluate(env, shortest, jax.random.key(0), EPISODES).mean
    times = (LIBRARIES[library].seconds_to(goal, settings, seed) for seed in seeds)
    walls, cpus = zip(*times, strict=True)
    return Rate(1 / statistics.median(walls), 1 / statistics.median(cpus))


def runs_a_second(library: str, _: Timer) -> Rate:
    return _runs_a_second(library, TUNED[library], TIMING_SEEDS)


def rejax_steps(envs: int, timer: Timer) -> Rate:
    """At the sizes of `jaxsim.bench.pipelines.ppo`."""
    settings = Settings(envs, steps_an_iteration(envs))
    peer = _rejax(settings, scaled=False)
    state = jax.jit(peer.init_state)(timer.key())
    return timer.loop(peer.train_iteration, state, envs * settings.num_steps)


if __name__ == "__main__":
    for name, candidate in itertools.product(LIBRARIES, GRID):
        rate = _runs_a_second(name, candidate, TUNING_SEEDS).per_cpu_second
        print(name, candidate, f"{1 / rate if rate else math.inf:.3f} CPU-s", flush=True)
