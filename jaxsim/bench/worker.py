"""Run each case in a fresh process, so that it compiles from cold and has its own peak memory.

The calling process need not start JAX, which would take most of a GPU's memory for itself.
"""

import contextlib
import dataclasses
import functools
import json
import os
import pickle
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import jax
import psutil

from jaxsim.bench.records import Case, Result
from jaxsim.bench.timing import Timer
from jaxsim.core import devices
from jaxsim.core.errors import InputError, check_count

_PACKAGES = {"jaxsim", "jax", "jaxlib", "numpy", "gymnasium", "mctx"}


def run(
    cases: Iterable[Case], *, seconds: float = 1.0, seed: int = 0, cores: int | None = None
) -> Iterator[Result]:
    """Time the cases one after another. One that fails gives a result that holds its error.

    Args:
        cases: As `cases` or `Play.cases` returns them.
        seconds: How long to time each one, after it has compiled.
        seed: The source of all luck.
        cores: How many CPU cores to pin the work to. By default, it uses them all.
    """
    _check_cores(cores)
    for case in cases:
        heading = case.work, case.interface, case.batch, case.unit
        work = functools.partial(_measure, case, Timer(seconds, seed))
        try:
            yield Result(*heading, **in_fresh_process(work, cores))
        except (ChildProcessError, InputError) as error:
            yield Result(*heading, error=str(error))


def machine(cores: int | None = None) -> dict[str, Any]:
    """The hardware and the versions that `run` would use."""
    _check_cores(cores)
    return in_fresh_process(_describe_machine, cores)


def _check_cores(cores: int | None) -> None:
    if cores is not None:
        if not hasattr(os, "sched_setaffinity"):
            raise InputError("This system cannot pin work to cores. Leave out `cores`.")
        check_count("cores", cores, high=len(os.sched_getaffinity(0)))


def in_fresh_process(work: Callable[[], Any], cores: int | None = None) -> Any:
    script = f"from {__name__} import _serve; _serve({cores})"
    variables = {"JAX_ENABLE_COMPILATION_CACHE": "false", "PYTHONPATH": os.pathsep.join(sys.path)}
    child = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps(work),
        capture_output=True,
        env=os.environ | variables,
    )
    if child.returncode:
        raise _failure(child)
    answer = pickle.loads(child.stdout)
    if isinstance(answer, Exception):
        raise answer
    return answer


def command(arguments: list[str], variables: dict[str, str]) -> tuple[float, dict[str, Any]]:
    """The seconds that a `jaxsim` command takes, and the first object that it prints."""
    began, words = time.perf_counter(), [sys.executable, "-m", "jaxsim", *arguments, "--json"]
    child = subprocess.run(words, capture_output=True, env=os.environ | variables)
    if child.returncode:
        raise _failure(child)
    return time.perf_counter() - began, json.loads(child.stdout.splitlines()[0])


def _failure(child: subprocess.CompletedProcess[bytes]) -> ChildProcessError:
    if child.returncode < 0:
        return ChildProcessError(f"Killed by signal {-child.returncode}. Did memory run out?")
    return ChildProcessError(child.stderr.decode(errors="replace").strip().rpartition("\n")[2])


def _serve(cores: int | None) -> None:
    # The answer keeps standard output to itself, whatever an env or a C library prints.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if cores is not None:  # before JAX starts, since it sizes its thread pools to the cores
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    devices.use_all_cores()
    try:
        answer = pickle.load(sys.stdin.buffer)()
    except InputError as error:
        answer = InputError(str(error))
    except Exception as error:
        answer = ChildProcessError(f"{type(error).__name__}: {error}")
    with answers:
        pickle.dump(answer, answers)


def _measure(case: Case, timer: Timer) -> dict[str, Any]:
    rate = case.measure(timer)
    return dataclasses.asdict(rate) | {"peak_bytes": rate.peak_bytes or _peak_bytes()}


def _peak_bytes() -> int:
    on_device = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    return on_device or host_peak()


def host_peak(children: bool = False) -> int:
    """Bytes that this process, or the largest of its finished children, has held at once."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    if sys.platform == "linux" and not children:  # There, `getrusage` counts the parent's too.
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN if children else resource.RUSAGE_SELF)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _describe_machine() -> dict[str, Any]:
    cpu = platform.processor()
    with contextlib.suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        cpu = next(line for line in lines if line.startswith("model name")).partition(": ")[2]
    installed = {package.name: package.version for package in metadata.distributions()}
    return {
        "platform": jax.default_backend(),
        "devices": [device.device_kind for device in jax.local_devices()],
        "cpu": cpu or platform.machine(),
        "cores": jax.config.values["jax_num_cpu_devices"],  # JAX_PLATFORMS may omit the CPU.
        "memory_bytes": devices.host_memory(),
        "python": platform.python_version(),
        "versions": {name: installed[name] for name in sorted(_PACKAGES & set(installed))},
    }
