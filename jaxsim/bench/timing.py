"""Time a piece of work, with compilation apart."""

import contextlib
import dataclasses
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax

# A first call this many times as long as the timing was meant to be is not repeated.
_LONG_CALL = 8


@dataclasses.dataclass(frozen=True)
class Rate:
    per_second: float
    per_cpu_second: float | None = None  # of all threads; steadier than the wall on a busy machine
    compile_seconds: float | None = None
    peak_bytes: int | None = None  # given only if another process did the work


@dataclasses.dataclass(frozen=True)
class Timer:
    seconds: float = 1.0
    seed: int = 0

    def key(self, number: int = 0) -> jax.Array:
        return jax.random.fold_in(jax.random.key(self.seed), number)

    def calls(self, call: Callable[[], float]) -> Rate:
        """The rate of `call`, which finishes its work and returns how many units it did.

        The first call compiles. The rate is the median of those after it.
        """
        with _compilations() as spans:
            units, wall, cpu = _time(call)
        compiling = _covered(spans)
        if wall - compiling > _LONG_CALL * self.seconds and wall > 2 * compiling:
            return Rate(
                units / (wall - compiling), units / cpu * wall / (wall - compiling), compiling
            )
        began, times = time.perf_counter(), [_time(call)]
        while time.perf_counter() - began < self.seconds:
            times.append(_time(call))
        # The CPU clock can be too coarse for one call.
        by_cpu = sum(units for units, _, _ in times) / max(sum(cpu for _, _, cpu in times), 1e-9)
        return Rate(statistics.median(units / wall for units, wall, _ in times), by_cpu, compiling)

    def loop(self, advance: Callable[[Any], Any], carry: Any, units: float) -> Rate:
        """Compile `advance(carry) -> carry`, and run it on its own output.

        Fold every result into the carry, so that XLA cannot drop the work.
        """
        compiled, carry = jax.jit(advance), jax.block_until_ready(carry)

        def call() -> float:
            nonlocal carry
            carry = jax.block_until_ready(compiled(carry))
            return units

        return self.calls(call)

    def steps(
        self, step: Callable[[jax.Array, Any], Any], carry: Any, count: int, units: float
    ) -> Rate:
        """`loop`, on `count` calls of `step(key, carry) -> carry`, each of which does `units`."""

        def once(_: Any, keyed: Any) -> Any:
            key, step_key = jax.random.split(keyed[0])
            return key, step(step_key, keyed[1])

        keyed = self.key(1), carry
        return self.loop(
            lambda keyed: jax.lax.fori_loop(0, count, once, keyed), keyed, count * units
        )


def _time(call: Callable[[], float]) -> tuple[float, float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    units = float(call())
    return units, time.perf_counter() - wall, time.process_time() - cpu


@contextlib.contextmanager
def _compilations() -> Iterator[list[tuple[float, float]]]:
    spans: list[tuple[float, float]] = []

    def note(event: str, start: float, end: float, **_: Any) -> None:
        if event.startswith("/jax/core/compile/"):
            spans.append((start, end))

    jax.monitoring.register_event_time_span_listener(note)  # type: ignore[arg-type]
    try:
        yield spans
    finally:
        jax.monitoring.unregister_event_time_span_listener(note)  # type: ignore[arg-type]


def _covered(spans: list[tuple[float, float]]) -> float:
    """Traces nest, so time in several spans counts once."""
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total
