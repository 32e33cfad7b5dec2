"""Run a trial at every point and seed, on every device, and keep what is finished."""

import functools
import logging
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxsim.core import cost, hosts, random
from jaxsim.core import devices as hardware
from jaxsim.core.errors import InputError, InputTypeError, check_count
from jaxsim.core.files import Place
from jaxsim.core.pytree import under_transform
from jaxsim.experiments import manifests
from jaxsim.experiments.folders import Folder
from jaxsim.experiments.programs import Program, Trial, column_types, input_shapes, trace
from jaxsim.experiments.runner import Runner
from jaxsim.experiments.tables import Results
from jaxsim.experiments.trials import Points, Trials

_BYTES_A_CURVE = 128  # NumPy's own, for each array

_log = logging.getLogger("jaxsim")


def sweep(
    trial: Trial,
    points: Points,
    key: jax.Array,
    *,
    seeds: int | Iterable[int] = 1,
    static: Iterable[str] = (),
    out: Place | None = None,
    shard: tuple[int, int] | None = None,
    chunk: int | None = None,
    devices: int | None = None,
    progress: bool | None = None,
    trust_trial: bool = False,
) -> pd.DataFrame:
    """Call `trial(key, **point)` for each point and seed, under `jit` and `vmap`.

    Seed s gets `jax.random.fold_in(key, s)` at every point, so points are paired.

    Args:
        trial: Returns a dict of scalars and curves.
        points: A grid, as a dict of lists; a list of dicts; or a DataFrame, as from `sample`.
        key: The source of all luck.
        seeds: How many, or their numbers.
        static: The axes that change shapes. Each value compiles; other axes share a program.
        out: A folder that keeps each finished chunk. Trials that it holds are not run again.
        shard: (i, n): run, and return, only share i of n, counting from 0.
        chunk: How many trials to run, and write, at once. By default, what suits the hardware.
        devices: How many local devices to use. By default, all the devices of all hosts.
        progress: Whether to show a bar. By default, on a terminal.
        trust_trial: Add to `out` although the trial compiles to another program than it did.

    Returns:
        A row for each point and seed: the axes, `seed`, then the results. `attrs["nan"]` counts,
        for each result, the trials with a NaN in it.
    """
    random.check_key(key)
    if under_transform():
        raise InputError("sweep runs on the host, so it cannot be used inside jit or vmap.")
    chunk = None if chunk is None else check_count("chunk", chunk)
    everything = Trials.of(points, seeds, static)
    trials = everything if shard is None else everything.shard(*_checked_shard(shard))
    folder = None if out is None else Folder(out, trials)
    used, words = hardware.job_devices(devices), np.asarray(_key_words(key))

    inputs = input_shapes(everything)
    programs = [trace(trial, everything.point(rows[0]), inputs) for rows in everything.groups]
    _check_room(trials, programs)
    if hardware.spans_hosts(used):
        columns = [pd.util.hash_array(column) for column in trials.columns().values()]
        asked = words, columns, [program.fingerprint for program in programs], chunk, out is None
        hosts.check_same("sweep", asked, used)

    results = Results(len(trials), column_types(programs))
    if folder is not None:
        ours = manifests.describe(everything, programs, words, used)
        retrace = None if trust_trial else functools.partial(_retrace, programs[0], everything)

        def resume() -> Results:
            folder.claim(ours, lambda stored: manifests.difference(stored, ours, retrace))
            return folder.load(results)

        results = hosts.from_leader(resume, used)
    Runner(trials, results, words, folder, used, chunk).finish(programs, progress)
    if nans := [f"{name} in {count:,}" for name, count in results.nans.items() if count]:
        _log.warning("Of %s trials, some gave NaN: %s.", f"{len(trials):,}", ", ".join(nans))
    return results.frame(trials.columns())


@jax.jit
def _key_words(key: jax.Array) -> jax.Array:
    """Trials get Threefry keys, as under `vmap` an "rbg" key's draws depend on its neighbours."""
    return jax.random.key_data(random.from_words(random.to_words(key)))


def _checked_shard(shard: Any) -> tuple[int, int]:
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise InputTypeError(f"shard must be a pair such as (0, 8), but it is {shard!r}.")
    count = check_count("The number of shards", shard[1])
    return check_count("The shard's number, which counts from 0,", shard[0], 0, count - 1), count


def _check_room(trials: Trials, programs: list[Program]) -> None:
    needed = 0
    for rows, program in zip(trials.groups, programs, strict=True):
        curves = sum(result.ndim > 0 for result in program.results.values())
        needed += len(rows) * (cost.size_in_bytes(program.results) + curves * _BYTES_A_CURVE)
    fix = "Return shorter curves, or run it in shards."
    hardware.check_fits(f"Keeping {len(trials):,} results", needed, hardware.host_memory(), fix)


def _retrace(program: Program, trials: Trials, static: dict[str, Any]) -> str | None:
    try:
        return trace(program.trial, trials.point(0) | static, program.inputs).fingerprint
    except Exception:  # The trial once took these values, so it has been edited.
        return None
