"""Devices: how many to use, how to split lanes among them, and how much memory each has."""

import contextlib
import contextvars
import functools
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import psutil
from jax.sharding import AxisType, Mesh, PartitionSpec

from jaxsim.core.errors import InputError, check_count

AXIS = "lanes"
SPLIT, SHARED = PartitionSpec(AXIS), PartitionSpec()
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_WHOLE_KERNELS = "--xla_disable_hlo_passes=cpu-parallel-task-assigner"
_CONFINED = contextvars.ContextVar("confined", default=False)


def use_all_cores() -> int:
    """Make one CPU device for each core that this process may use, and return how many.

    XLA runs a compiled loop on about one core. Call this before JAX computes anything.

    It also adds to `XLA_FLAGS`, so that XLA does not split each small kernel among the same cores.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = cores or 1
    try:
        jax.config.update("jax_num_cpu_devices", cores)
    except RuntimeError as error:
        if len(jax.local_devices(backend="cpu")) < cores:
            raise RuntimeError(
                "JAX has already started. Call jaxsim.use_all_cores() before making any key, "
                "array or environment."
            ) from error
    if _WHOLE_KERNELS not in (flags := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{flags} {_WHOLE_KERNELS}".strip()
    return cores


def device_count(wanted: int | None) -> int:
    """How many devices to use: all local ones by default, and one inside a `shard_map`."""
    if wanted is not None:
        check_count("devices", wanted, high=jax.local_device_count())
    return 1 if _confined() else wanted or jax.local_device_count()


def job_devices(wanted: int | None, can_share: Callable[[int], bool] = lambda _: True) -> int:
    """As `device_count`, but by default the devices of every host of a `jax.distributed` job.

    Work that so many cannot share is done whole by each host, on the most of its own that can.
    """
    local = device_count(wanted)
    if wanted is None and not _confined() and can_share(jax.device_count()):
        return jax.device_count()
    return max(count for count in range(1, local + 1) if count == 1 or can_share(count))


def spans_hosts(devices: int) -> bool:
    return devices > jax.local_device_count()


@contextlib.contextmanager
def one_device() -> Iterator[None]:
    """Trace code that will later run on each device by itself."""
    token = _CONFINED.set(True)
    try:
        yield
    finally:
        _CONFINED.reset(token)


def _confined() -> bool:
    return _CONFINED.get() or bool(jax.sharding.get_abstract_mesh().manual_axes)


def mesh(devices: int) -> Mesh:
    chosen = jax.devices() if spans_hosts(devices) else jax.local_devices()[:devices]
    return Mesh(np.array(chosen), (AXIS,), axis_types=(AxisType.Auto,))


def sharded(
    function: Callable[..., Any], devices: int, in_specs: Any, out_specs: Any
) -> Callable[..., Any]:
    """`function`, run on each device's share of the arguments marked `SPLIT`."""
    if devices == 1:
        return function

    def on_each(*arguments: Any) -> Any:
        return _remake_empty(function(*_remake_empty(arguments)))

    # With check_vma, a loop whose carry starts as a constant would raise.
    return jax.shard_map(
        on_each, mesh=mesh(devices), in_specs=in_specs, out_specs=out_specs, check_vma=False
    )


def _remake_empty(tree: Any) -> Any:
    """JAX 0.11.2 crashes when it compiles a `shard_map` that reads an empty array from outside."""
    return jax.tree.map(lambda leaf: leaf if np.size(leaf) else jnp.zeros_like(leaf), tree)


def per_device(function: Callable[..., Any], devices: int) -> Callable[..., Any]:
    """Lift `function(shared, own)` to an `own` and a result with a leading axis of devices."""

    def lifted(shared: Any, own: Any) -> Any:
        result = function(shared, jax.tree.map(lambda leaf: leaf[0], own))
        return jax.tree.map(lambda leaf: leaf[None], result)

    return sharded(lifted, devices, (SHARED, SPLIT), SPLIT)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def host_memory() -> int:
    """Bytes of main memory, within the limits of the container and of `ulimit`."""
    limits = [_installed_memory()]
    if sys.platform == "linux":
        import resource

        limits += [resource.getrlimit(of)[0] for of in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min(limit for limit in limits if limit > 0)


@functools.cache  # Reading it takes as long as a small `evaluate`.
def _installed_memory() -> int:
    total = psutil.virtual_memory().total
    container = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(total, int(container)) if container.isdigit() else total


def device_memory() -> int:
    """Bytes that one device can use. CPU devices share the main memory."""
    stats = jax.local_devices()[0].memory_stats() or {}
    return int(stats.get("bytes_limit") or host_memory() // jax.local_device_count())


def check_fits(what: str, needed: float, available: float, fix: str) -> None:
    """Refuse work that would run out of memory, before any is allocated."""
    if needed > available:
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, but there is "
            f"{available / 1e9:,.1f} GB. {fix}"
        )


def memory_of(devices: int) -> int:
    """Bytes that this many devices, or those of them on this host, can use together."""
    return host_memory() if on_cpu() else min(devices, jax.local_device_count()) * device_memory()
