"""Sweeps beside a hand-written `jit(vmap(trial))`, and how they scale with trials and devices.

With `--cores 2` or more, it compares all the devices with one instead.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxsim
from benchmarks.timing import Comparison, Rate, time_compiled_calls

SECONDS, POINTS = 2.0, 8

# The peak comes from /proc, as a child's `getrusage` starts from its parent's.
MILLION = """
import re, sys, pathlib, jax, jaxsim, numpy as np
from benchmarks.suites.sweep import draw
table = jaxsim.sweep(draw, {"x": np.arange(1000.0)}, jax.random.key(0), seeds=1000, out=sys.argv[1])
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def draw(key: jax.Array, x: jax.Array) -> dict[str, jax.Array]:
    return {"value": x * jax.random.normal(key)}


def walk(key: jax.Array, x: jax.Array) -> dict[str, jax.Array]:
    def step(place: jax.Array, key: jax.Array) -> tuple[jax.Array, None]:
        return jnp.tanh(place + x * jax.random.normal(key)), None

    return {"end": jax.lax.scan(step, jnp.float32(0), jax.random.split(key, 100))[0]}


def fire(key: jax.Array, x: jax.Array) -> dict[str, jax.Array]:
    env = jaxsim.make("forest_fire", p=x, max_steps=400)
    return {"score": jaxsim.evaluate(env, jaxsim.agents.Constant(0), key, 1).mean}


def ppo(key: jax.Array, x: jax.Array) -> dict[str, jax.Array]:
    trainer = jaxsim.learn.PPO(total_steps=8192, num_envs=64, learning_rate=x / 10)
    return {"curve": trainer.train(jaxsim.make("four_rooms"), key).history["return"]}


VALUES = np.linspace(0.01, 0.08, POINTS)
WORK = {
    "100-step walks": (walk, 32768),
    "forest fires": (fire, 512),
    "PPO runs": (ppo, 4),
}


def swept(trial: Callable[..., Any], seeds: int, keep: bool = False, **options: Any) -> Rate:
    def call() -> float:
        with tempfile.TemporaryDirectory() as folder:
            where = {"seeds": seeds, "out": folder if keep else None, "progress": False}
            return len(jaxsim.sweep(trial, {"x": VALUES}, jax.random.key(0), **where, **options))

    return time_compiled_calls(call, SECONDS)


def by_hand(trial: Callable[..., Any], seeds: int) -> Rate:
    """All at once, from keys and values that are already on the device, to NumPy arrays."""
    keys = jnp.tile(jax.random.split(jax.random.key(0), seeds), POINTS)
    values, compiled = jnp.repeat(jnp.float32(VALUES), seeds), jax.jit(jax.vmap(trial))

    def call() -> float:
        jax.device_get(compiled(keys, values))
        return len(keys)

    return time_compiled_calls(call, SECONDS)


def peak_megabytes() -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", MILLION, folder]
        return int(subprocess.run(command, capture_output=True, check=True).stdout) * 1024 / 1e6


def run() -> Iterator[Comparison]:
    yield from across_devices() if jax.local_device_count() > 1 else on_one_device()


def across_devices() -> Iterator[Comparison]:
    devices = jax.local_device_count()
    for name, (trial, seeds) in WORK.items():
        work = f"sweep of {POINTS * seeds:,} {name}, {devices} devices"
        one = swept(trial, seeds, devices=1)
        yield Comparison(work, "trials", swept(trial, seeds), "1 device", one, 0.85 * devices)


def on_one_device() -> Iterator[Comparison]:
    for name, (trial, seeds) in WORK.items():
        work, peer = f"sweep of {POINTS * seeds:,} {name}", by_hand(trial, seeds)
        yield Comparison(work, "trials", swept(trial, seeds), "jit(vmap)", peer, 0.9)
        kept = swept(trial, seeds, keep=True)
        yield Comparison(f"{work}, to a folder", "trials", kept, "jit(vmap)", peer, 0.9)

    million = swept(draw, 125_000)
    work = "sweep of a million single draws"
    yield Comparison(work, "trials", million, "jit(vmap)", by_hand(draw, 125_000))
    yield Comparison("sweep of ten million", "trials", swept(draw, 1_250_000), "a million", million)
    peak = f" (process peak {peak_megabytes():,.0f} MB)" if sys.platform == "linux" else ""
    yield Comparison(f"{work}, to a folder{peak}", "trials", swept(draw, 125_000, keep=True))
