"""Results as text."""

from collections.abc import Iterable
from typing import Any

from jaxsim.bench.records import Result

HEADINGS = "Work", "Interface", "Batch", "A second", "Compile, s", "Peak, MB"


def figure(rate: float) -> str:
    """To three digits, in millions from a million up."""
    rounded = float(f"{rate:.3g}")
    return f"{rounded / 1e6:,g}M" if rounded >= 1e6 else f"{rounded:,g}"


def cells(result: Result) -> Iterable[str]:
    """What goes under `HEADINGS`."""
    yield from (result.work, result.interface, f"{result.batch:,}")
    yield "failed" if result.per_second is None else f"{figure(result.per_second)} {result.unit}"
    yield "" if result.compile_seconds is None else f"{result.compile_seconds:.1f}"
    yield "" if result.peak_bytes is None else f"{result.peak_bytes / 1e6:,.0f}"


def describe(machine: dict[str, Any]) -> str:
    devices, cores = machine["devices"], machine["cores"]
    host = f"{cores} core{'s' * (cores > 1)} of {machine['cpu']}"
    host += f", {machine['memory_bytes'] / 1e9:.0f} GB"
    hardware = host if machine["platform"] == "cpu" else f"{len(devices)} x {devices[0]}; {host}"
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    return f"{hardware}. Python {machine['python']}, {versions}."
