"""Time jaxsim beside its peers, on whichever device JAX finds. Peers need `--group peers`."""

import argparse
import json
import os
import pkgutil
from importlib import import_module
from pathlib import Path

from rich.console import Console

import jaxsim
from benchmarks import suites


def main() -> None:
    names = sorted(module.name for module in pkgutil.iter_modules(suites.__path__))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"default: all of {', '.join(names)}")
    parser.add_argument("--cores", type=int, default=1, help="how many to pin to (default: 1)")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    parser.add_argument("--cpu-time", action="store_true", help="show rates by CPU time")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(names):
        parser.error(f"no suite is called {unknown.pop()!r}; choose from {', '.join(names)}")
    if options.cores < 1:
        parser.error("--cores must be at least 1")

    # Before JAX starts, since it sizes its thread pools to the cores that it finds.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    jaxsim.use_all_cores()
    from benchmarks import report

    console, results = Console(width=160), []
    for name in options.suites or names:
        with Console(stderr=True).status(name, refresh_per_second=1):
            results += import_module(f"benchmarks.suites.{name}").run()
        if options.json:
            options.json.write_text(json.dumps(report.as_json(results), indent=2) + "\n")
    console.print(report.machine())
    console.print(report.as_table(results, "per_cpu_second" if options.cpu_time else "per_second"))


if __name__ == "__main__":
    main()
