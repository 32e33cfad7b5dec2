"""One row of a benchmark, and what came of it."""

import dataclasses
from collections.abc import Callable

from jaxsim.bench.timing import Rate, Timer

BATCHES = (1, 64, 4096, 65_536)


@dataclasses.dataclass(frozen=True)
class Case:
    """A piece of work, done through one interface at one size.

    Attributes:
        work: Cases with the same work and batch do the same job, so their rates compare.
        interface: How it is called.
        batch: How many envs, episodes, users or trials it does at once.
        unit: What its rate counts.
        measure: Does the timing. It is sent to a fresh process, so it must pickle.
    """

    work: str
    interface: str
    batch: int
    unit: str
    measure: Callable[[Timer], Rate]


@dataclasses.dataclass(frozen=True)
class Result:
    """The figures of a `Case`, or the error that kept it from running.

    Attributes:
        per_second: The median rate by the wall clock, without compilation.
        per_cpu_second: The rate by the CPU time of all threads.
        compile_seconds: Tracing and compiling from cold. For a command, all but its playing.
        peak_bytes: The most that the process held, Python and JAX included; on an accelerator,
            the most that the device held.
    """

    work: str
    interface: str
    batch: int
    unit: str
    per_second: float | None = None
    per_cpu_second: float | None = None
    compile_seconds: float | None = None
    peak_bytes: int | None = None
    error: str | None = None
