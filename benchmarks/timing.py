"""Time a piece of work, with compilation apart."""

import dataclasses
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax

SECONDS = 3.0
FEWEST_CALLS = 3


@dataclasses.dataclass(frozen=True)
class Rate:
    per_second: float
    per_cpu_second: float  # of all threads; it is steadier than the wall on a busy machine
    compile_seconds: float | None = None


@dataclasses.dataclass(frozen=True)
class Comparison:
    work: str
    unit: str
    ours: Rate
    peer_name: str | None = None
    peer: Rate | None = None
    target: float | None = None  # the least ratio to the peer that we accept on one core


def time_calls(call: Callable[[], float], seconds: float = SECONDS, fewest: int = 1) -> Rate:
    """The median rate of `call`, which finishes its work and returns how many units it did."""
    walls: list[float] = []
    cpus: list[float] = []
    began = time.perf_counter()
    while len(walls) < fewest or time.perf_counter() - began < seconds:
        wall, cpu = time.perf_counter(), time.process_time()
        units = call()
        walls.append(units / (time.perf_counter() - wall))
        cpus.append(units / (time.process_time() - cpu))
    return Rate(statistics.median(walls), statistics.median(cpus))


def time_compiled_calls(call: Callable[[], float], seconds: float = SECONDS) -> Rate:
    """`time_calls` for a call that compiles when first run. That run gives the compile time."""
    spans: list[tuple[float, float]] = []

    def note(event: str, start: float, end: float, **_: Any) -> None:
        if event.startswith("/jax/core/compile/"):
            spans.append((start, end))

    jax.monitoring.register_event_time_span_listener(note)
    try:
        call()
    finally:
        jax.monitoring.unregister_event_time_span_listener(note)
    compiling, reached = 0.0, 0.0
    for start, end in sorted(spans):  # Traces nest, so count overlapping spans once.
        compiling += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return dataclasses.replace(time_calls(call, seconds, FEWEST_CALLS), compile_seconds=compiling)


def time_loop(
    advance: Callable[[Any], Any], carry: Any, units: float, seconds: float = SECONDS
) -> Rate:
    """Compile `advance(carry) -> carry`, and run it on its own output.

    Fold every result into the carry, so that XLA cannot drop the work.
    """
    compiled = jax.jit(advance)

    def call() -> float:
        nonlocal carry
        carry = jax.block_until_ready(compiled(carry))
        return units

    return time_compiled_calls(call, seconds)


def repeat(step: Callable[[jax.Array, Any], Any], count: int) -> Callable[[Any], Any]:
    """Turn `step(key, state) -> state` into `count` steps on a `(key, state)` carry."""

    def once(_: Any, carry: Any) -> Any:
        key, step_key = jax.random.split(carry[0])
        return key, step(step_key, carry[1])

    return lambda carry: jax.lax.fori_loop(0, count, once, carry)
