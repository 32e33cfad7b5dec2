"""Time all of `jaxsim bench --all` beside the peers, on whichever device JAX finds.

Each result goes to the file as it comes. `python -m benchmarks.report` reads such files.
"""

import argparse
import dataclasses
import json
from importlib import metadata
from pathlib import Path

from benchmarks import peers, report
from jaxsim import bench
from jaxsim.bench import tables

_PEER_PACKAGES = "gymnax", "pgx", "pymunk", "rejax"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("subjects", nargs="*", help=f"default: {' '.join(bench.subjects())}")
    parser.add_argument("--out", type=Path, default=Path("results.jsonl"), help="is added to")
    parser.add_argument("--cores", type=int, help="to pin to (default: 1, or all beside a GPU)")
    parser.add_argument("--seconds", type=float, default=1.0, help="to time each case for")
    parser.add_argument("--match", default="", help='only where "work interface batch" has this')
    options = parser.parse_args()
    if unknown := set(options.subjects) - set(bench.subjects()):
        parser.error(f"no subject is called {unknown.pop()!r}")

    accelerator = bench.machine()["platform"] != "cpu"
    cores = options.cores or (None if accelerator else 1)
    machine = bench.machine(cores)
    machine["versions"] |= {name: metadata.version(name) for name in _PEER_PACKAGES}
    cases = []
    for subject in options.subjects or bench.subjects():
        own = bench.cases(subject, everything=True, accelerator=accelerator)
        # A peer runs next to the cases that it is compared with.
        cases += sorted([*peers.cases(subject, accelerator), *own], key=lambda c: (c.work, c.batch))
    cases = [c for c in cases if options.match in f"{c.work} {c.interface} {c.batch}"]
    with options.out.open("a") as file:
        print(json.dumps({"machine": machine}), file=file, flush=True)
        for result in bench.run(cases, seconds=options.seconds, cores=cores):
            print(json.dumps(dataclasses.asdict(result)), file=file, flush=True)
            print(*tables.cells(result), result.error or "", sep=" | ", flush=True)
    print(report.gaps(report.read([options.out])))


if __name__ == "__main__":
    main()
