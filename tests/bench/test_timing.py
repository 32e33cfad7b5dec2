"""The clocks are fakes, so nothing here depends on how fast the machine is."""

import types

import jax
import jax.numpy as jnp
import pytest

from jaxsim.bench import timing
from jaxsim.bench.timing import Timer


@pytest.fixture
def clock(monkeypatch):
    clock = types.SimpleNamespace(now=0.0)
    fake = types.SimpleNamespace(perf_counter=lambda: clock.now, process_time=lambda: 2 * clock.now)
    monkeypatch.setattr(timing, "time", fake)
    return clock


def work(clock, durations, compiling=()):
    """Each call does 100 units. The first reports these spans of compilation."""
    durations, spans = iter(durations), list(compiling)

    def call():
        while spans:
            jax.monitoring.record_event_time_span("/jax/core/compile/any", *spans.pop())
        clock.now += next(durations)
        return 100

    return call


def test_the_rate_is_the_median_after_the_first_call(clock):
    rate = Timer(seconds=5).calls(work(clock, [9, 1, 2, 10], compiling=[(1, 5), (2, 3), (4, 8)]))
    assert (rate.per_second, rate.compile_seconds) == (50, 7)
    assert rate.per_cpu_second == pytest.approx(300 / 26)


def test_a_long_first_call_is_not_repeated_and_its_compiling_is_taken_off(clock):
    rate = Timer(seconds=1).calls(work(clock, [25], compiling=[(10, 15)]))
    assert (rate.per_second, rate.per_cpu_second, rate.compile_seconds) == (5, 2.5, 5)


def test_steps_are_counted_and_each_has_its_own_key(clock):
    draws = []

    def note(draw):
        draws.append(int(draw))
        clock.now += 0.5

    def step(key, total):
        jax.debug.callback(note, jax.random.bits(key), ordered=True)
        return total + 1

    rate = Timer(seconds=1).steps(step, jnp.int32(0), count=3, units=10)
    assert (rate.per_second, len(set(draws))) == (20, 6)
    assert rate.compile_seconds > 0
