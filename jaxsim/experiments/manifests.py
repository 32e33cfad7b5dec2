"""What a folder records of each run, and whether two runs belong to the same sweep."""

import json
import platform
from collections.abc import Callable
from importlib import metadata
from typing import Any

import jax
import numpy as np
import pandas as pd

import jaxsim
from jaxsim.experiments.axes import plain
from jaxsim.experiments.programs import Program, column_types
from jaxsim.experiments.trials import Trials

FORMAT, VERSION = "jaxsim sweep", 1
FIELDS = {"key", "axes", "seeds", "results", "programs", "versions", "hardware"}
Manifest = dict[str, Any]

_MOST_VALUES_LISTED = 1000
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "numpy")


def describe(trials: Trials, programs: list[Program], key: np.ndarray, devices: int) -> Manifest:
    versions = {"jaxsim": jaxsim.__version__, "python": platform.python_version()}
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "key": key.tolist(),
        "axes": {
            name: {"kind": axis.kind, "static": name in trials.static, **_outline(axis.column)}
            for name, axis in trials.axes.items()
        },
        "seeds": _outline(trials.seeds),
        "results": column_types(programs),
        "programs": [{"static": p.static, "fingerprint": p.fingerprint} for p in programs],
        "versions": versions | {name: metadata.version(name) for name in _LIBRARIES},
        "hardware": {
            "platform": jax.default_backend(),
            "device": jax.local_devices()[0].device_kind,
            "devices": devices,
            "hosts": jax.process_count(),
            "machine": platform.machine(),
            "x64": jax.dtypes.canonicalize_dtype(float) == np.float64,
        },
    }
    return json.loads(json.dumps(manifest))  # As it will be read, so that the two compare equal.


def _outline(column: np.ndarray) -> dict[str, Any]:
    values = pd.unique(column)
    if len(values) <= _MOST_VALUES_LISTED or values.dtype == object:
        return {"values": values.tolist()}
    return {"count": len(values), "low": values.min().item(), "high": values.max().item()}


def difference(
    stored: list[Manifest], ours: Manifest, retrace: Callable[[dict[str, Any]], str | None] | None
) -> str | None:
    """Why our run is not of the stored sweep, or None if it is.

    Args:
        stored: The manifests of the runs so far.
        ours: This run's.
        retrace: Gives the fingerprint of our trial at any static values. None takes it on trust.
    """
    theirs = stored[0]
    if theirs["key"] != ours["key"]:
        return f"its key is {theirs['key']}, and this one's is {ours['key']}"
    if set(theirs["axes"]) != set(ours["axes"]):
        return f"its axes are {list(theirs['axes'])}, and this one's are {list(ours['axes'])}"
    for name, axis in ours["axes"].items():
        then = theirs["axes"][name]
        if then["static"] != axis["static"]:
            return f"its axis {name!r} is {'' if then['static'] else 'not '}static"
        if then["kind"] != axis["kind"]:
            return f"its axis {name!r} holds {then['kind']}, and this one's holds {axis['kind']}"
    if theirs["results"] != ours["results"]:
        return f"its trial returns {theirs['results']}, and this one returns {ours['results']}"
    if retrace is None or _same_trial(stored, ours, retrace):
        return None
    before, now = (run["versions"] | run["hardware"] for run in (stored[-1], ours))
    moves = [
        f"{name} from {before.get(name)} to {now[name]}"
        for name in (*ours["versions"], "platform", "device", "x64")
        if before.get(name) != now[name]
    ]
    edit = "the trial, or something that it uses, has been edited"
    if not moves:
        return edit
    return (
        f"either {edit}, or it compiles differently since the change of {', '.join(moves)}. "
        "If you are sure that it is the same, pass trust_trial=True (--trust-trial)"
    )


def _same_trial(
    stored: list[Manifest], ours: Manifest, retrace: Callable[[dict[str, Any]], str | None]
) -> bool:
    def label(program: dict[str, Any]) -> str:
        return json.dumps(program["static"], sort_keys=True)

    known: dict[str, set[str]] = {}
    for run in stored:
        for program in run["programs"]:
            known.setdefault(label(program), set()).add(program["fingerprint"])
    if shared := [program for program in ours["programs"] if label(program) in known]:
        return all(program["fingerprint"] in known[label(program)] for program in shared)
    # All our static values are new, so the trial is compared at one of the old.
    witness = stored[-1]["programs"][0]
    static = {name: plain(name, value) for name, value in witness["static"].items()}
    return retrace(static) in known[label(witness)]
