"""Work that is more than stepping: training, logs, a society's rounds, sweeps and animations."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxsim
from jaxsim.bench import worker
from jaxsim.bench.timing import Rate, Timer
from jaxsim.envs import society
from jaxsim.envs.recogym import RecoGym

_SAMPLES_A_CALL, _USER_ROUNDS_A_CALL = 2**17, 2**16


def _training(trainer: Any, env_name: str, units: int, timer: Timer) -> Rate:
    env, key = jaxsim.make(env_name), timer.key()

    def call() -> int:
        jax.block_until_ready(trainer.train(env, key, progress=False).agent)
        return units

    return timer.calls(call)


def steps_an_iteration(envs: int) -> int:
    """In each lane, so that an iteration has from 128 to about half a million samples."""
    return 128 if envs < 32 else 32 if envs <= 4096 else 8


def _total_steps(envs: int, fewest_iterations: int) -> int:
    """In whole iterations, since a trainer rounds down to those."""
    samples = envs * steps_an_iteration(envs)
    return samples * max(min(_SAMPLES_A_CALL, 2**14 * envs) // samples, fewest_iterations)


def ppo(envs: int, timer: Timer) -> Rate:
    steps, total = steps_an_iteration(envs), _total_steps(envs, 2)
    trainer = jaxsim.learn.PPO(total_steps=total, num_envs=envs, num_steps=steps)
    return _training(trainer, "four_rooms", total, timer)


def afterstate_td(envs: int, timer: Timer) -> Rate:
    steps, total = steps_an_iteration(envs), _total_steps(envs, 1)
    trainer = jaxsim.learn.AfterstateTD(total_steps=total, num_envs=envs, num_steps=steps)
    return _training(trainer, "four_rooms", total, timer)


def clone(envs: int, timer: Timer) -> Rate:
    moves = envs * -(-(2**14) // envs)
    trainer = jaxsim.learn.Clone(
        teacher=jaxsim.search.Lookahead(), moves=moves, num_envs=envs, epochs=4
    )
    return _training(trainer, "four_rooms", moves, timer)


def logs(products: int, to_file: bool, users: int, timer: Timer) -> Rate:
    import pyarrow.parquet as pq

    env, key = RecoGym(num_products=products), timer.key()
    agent, generate = jaxsim.recommend.Random(), jaxsim.recommend.generate_logs

    def call() -> int:
        if not to_file:
            return len(generate(env, agent, key, users, progress=False))
        with tempfile.TemporaryDirectory() as folder:
            generate(env, agent, key, users, out=Path(folder, "logs.parquet"), progress=False)
            return pq.read_metadata(Path(folder, "logs.parquet")).num_rows

    return timer.calls(call)


def online_test(make_agent: Callable[[], Any], users: int, timer: Timer) -> Rate:
    env, agent = RecoGym(), make_agent()

    def call() -> int:
        jaxsim.recommend.test_agent(env, agent, users, users, 0)
        return 2 * users

    return timer.calls(call)


def organic_count() -> Any:
    return jaxsim.recommend.OrganicCount()


def society_rounds(recommender: str, users: int, timer: Timer) -> Rate:
    env = society.Society(num_users=users)
    run = society.start(env, env.strategies()[recommender], timer.key())
    rounds = max(2, min(_USER_ROUNDS_A_CALL // users, 100))

    def call() -> int:
        nonlocal run
        run, _ = jax.block_until_ready(run.advance(rounds, donate=True))
        return users * rounds

    return timer.calls(call)


def animation(drops: int, timer: Timer) -> Rate:
    """The whole command, once compiled programs are kept. The first run's extra is compiling."""
    arguments = ["play", "suika", "--agent=best", f"--max-steps={drops}", f"--seed={timer.seed}"]
    with tempfile.TemporaryDirectory() as folder:
        cache = {"JAX_ENABLE_COMPILATION_CACHE": "true", "JAX_COMPILATION_CACHE_DIR": folder}
        cache["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"  # as the command's own cache
        (cold, _), (warm, record) = (
            worker.command([*arguments, f"--out={folder}/{run}.gif"], cache) for run in range(2)
        )
    return Rate(record["length"] / warm, None, cold - warm, worker.host_peak(children=True))


def walk(key: jax.Array, x: jax.Array) -> dict[str, jax.Array]:
    def step(place: jax.Array, key: jax.Array) -> tuple[jax.Array, None]:
        return jnp.tanh(place + x * jax.random.normal(key)), None

    return {"end": jax.lax.scan(step, jnp.float32(0), jax.random.split(key, 100))[0]}


def fire(key: jax.Array, x: jax.Array) -> dict[str, jax.Array]:
    env = jaxsim.make("forest_fire", p=x, max_steps=400)
    return {"score": jaxsim.evaluate(env, jaxsim.agents.Constant(0), key, 1).mean}


def ppo_run(key: jax.Array, x: Any) -> dict[str, jax.Array]:
    trainer = jaxsim.learn.PPO(total_steps=8192, num_envs=64, learning_rate=x / 10)
    return {"curve": trainer.train(jaxsim.make("four_rooms"), key).history["return"]}


def _points(trials: int) -> np.ndarray:
    return np.linspace(0.01, 0.08, np.gcd(trials, 8))


def sweep(trial: Callable[..., Any], to_folder: bool, trials: int, timer: Timer) -> Rate:
    points, key = _points(trials), timer.key()
    seeds = trials // len(points)

    def call() -> int:
        with tempfile.TemporaryDirectory() as folder:
            out = folder if to_folder else None
            return len(
                jaxsim.sweep(trial, {"x": points}, key, seeds=seeds, out=out, progress=False)
            )

    return timer.calls(call)


def sweep_by_hand(trial: Callable[..., Any], trials: int, timer: Timer) -> Rate:
    """All at once, from keys and values that are already on the device, to NumPy arrays."""
    points = _points(trials)
    seeds = trials // len(points)
    keys = jnp.tile(jax.random.split(timer.key(), seeds), len(points))
    values, compiled = jnp.repeat(jnp.float32(points), seeds), jax.jit(jax.vmap(trial))

    def call() -> int:
        jax.device_get(compiled(keys, values))
        return trials

    return timer.calls(call)
