"""Results as a table, and as JSON with the hardware and versions."""

import dataclasses
import os
import platform
from importlib import metadata
from pathlib import Path
from typing import Any

import jax
from rich import box
from rich.table import Table

from benchmarks.timing import Comparison

_PACKAGES = {"jaxsim", "jax", "jaxlib", "numpy", "pymunk", "pgx", "gymnax", "mctx", "rejax"}


def machine() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    installed = {package.name: package.version for package in metadata.distributions()}
    return {
        "cpu": models[0] if models else platform.processor(),
        "cores": len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None,
        "devices": [device.device_kind for device in jax.devices()],
        "python": platform.python_version(),
        "versions": {name: installed[name] for name in sorted(_PACKAGES & set(installed))},
    }


def as_json(results: list[Comparison]) -> dict[str, Any]:
    rows = [
        dataclasses.asdict(row) | {"ratio": row.peer and row.ours.per_second / row.peer.per_second}
        for row in results
    ]
    return {"machine": machine(), "results": rows}


def as_table(results: list[Comparison], clock: str) -> Table:
    """`clock` names the field of `Rate` to show."""
    table = Table("Work", "Unit", box=box.MARKDOWN)
    for heading in "Ours", "Compile s", "Peer", "Peer's", "Ratio", "Target":
        table.add_column(heading, justify="right")
    for row in results:
        ours, peer = getattr(row.ours, clock), row.peer and getattr(row.peer, clock)
        table.add_row(
            row.work,
            f"{row.unit}/s",
            _figure(ours),
            f"{row.ours.compile_seconds:.1f}" if row.ours.compile_seconds is not None else "",
            row.peer_name,
            _figure(peer) if peer else "",
            f"{ours / peer:.1f}x" if peer else "",
            f"{row.target:g}x" if row.target else "",
        )
    return table


def _figure(rate: float) -> str:
    rounded = float(f"{rate:.3g}")
    return f"{rounded / 1e6:,g}M" if rounded >= 1e6 else f"{rounded:,g}"
