"""Turn the files of `python -m benchmarks` into tables, a ranking of the gaps, and a plot.

With --publish, it rewrites the marked parts of docs/benchmarks.md and the README.
"""

import argparse
import dataclasses
import json
import re
from collections.abc import Iterable
from pathlib import Path

from benchmarks import peers
from benchmarks.targets import TARGETS
from jaxsim.bench import Result
from jaxsim.bench.records import BATCHES
from jaxsim.bench.tables import describe, figure

ROOT = Path(__file__).parents[1]
LEAST_RATIO, MOST_GAP = 2, 2
_PLOTTED = (
    "suika",
    "connect_four",
    "four_rooms",
    "forest_fire, 64x64",
    "MCTS(64), no playouts",
    "PPO",
)


@dataclasses.dataclass
class Figures:
    machine: dict
    results: dict[tuple[str, str, int], Result]  # by work, interface and batch

    def of(self, work: str) -> list[Result]:
        return [r for r in self.results.values() if r.work == work and r.per_second]

    def works(self) -> list[str]:
        return list(dict.fromkeys(result.work for result in self.results.values()))

    def peer(self, ours: Result, same_batch: bool = True) -> Result | None:
        """The fastest peer at the same work."""
        rivals = [other for other in self.of(ours.work) if other.interface in peers.NAMES]
        if same_batch:
            rivals = [other for other in rivals if other.batch in (ours.batch, peers.ANY_BATCH)]
        return _fastest(rivals) if ours.interface not in peers.NAMES else None

    def best(self, ours: Result) -> Result | None:
        """Our fastest interface at the same work and batch."""
        return _fastest(
            other
            for other in self.of(ours.work)
            if other.interface not in peers.NAMES and other.batch == ours.batch
        )


def _fastest(results: Iterable[Result]) -> Result | None:
    return max(results, key=lambda result: result.per_second, default=None)


def read(paths: Iterable[Path]) -> Figures:
    """A later result of a case takes the place of an earlier one."""
    figures = Figures({}, {})
    for line in (line for path in paths for line in path.read_text().splitlines()):
        record = json.loads(line)
        if "machine" not in record:
            figures.results[record["work"], record["interface"], record["batch"]] = Result(**record)
        elif figures.machine in ({}, record["machine"]):
            figures.machine = record["machine"]
        else:
            raise SystemExit("These results are from different machines, cores or versions.")
    return figures


def _markdown(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    headings = list(headings)
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x" if ratio >= 1 else f"{ratio:.1g}x"


def gaps(figures: Figures) -> str:
    """What is under twice its peer, or under half of our best interface, with the worst first."""
    found = []
    for ours in figures.results.values():
        name = f"{ours.work}, {ours.interface}, {ours.batch:,}"
        if ours.error:
            found.append((0.0, f"{name} failed: {ours.error}"))
        elif ours.interface not in peers.NAMES:
            for other, least in (
                (figures.peer(ours), LEAST_RATIO),
                (figures.best(ours), 1 / MOST_GAP),
            ):
                if other and (ratio := ours.per_second / other.per_second) < least:
                    found.append((ratio / least, f"{name}: {ratio:.2g}x {other.interface}"))
    return "\n".join(line for _, line in sorted(found))


def _spread(values: Iterable[float | None], form: str) -> str:
    known = sorted(value for value in values if value)
    return " to ".join(dict.fromkeys(format(value, form) for value in known[:1] + known[-1:]))


def matrix(figures: Figures, works: list[str]) -> str:
    """A row for each work and interface. A column holds its batch; other batches are named."""

    def cell(result: Result) -> str:
        peer = figures.peer(result)
        return figure(result.per_second) + (
            f" ({_times(result.per_second / peer.per_second)})" if peer else ""
        )

    rows = []
    for work in works:
        results = figures.of(work)
        for index, interface in enumerate(dict.fromkeys(r.interface for r in results)):
            own = {r.batch: r for r in results if r.interface == interface}
            others = [
                f"{batch:,}: " * bool(batch) + cell(own[batch])
                for batch in sorted(own.keys() - {*BATCHES})
            ]
            is_peer = interface in peers.NAMES
            rows.append(
                [
                    "" if index else f"{work} ({results[0].unit})",
                    f"*{interface}*" if is_peer else interface,
                    *(cell(own[batch]) if batch in own else "" for batch in BATCHES),
                    "; ".join(others),
                    _spread((r.compile_seconds for r in own.values()), ".1f"),
                    "" if is_peer else _spread((r.peak_bytes / 1e9 for r in own.values()), ".1f"),
                ]
            )
    batches = (f"{batch:,}" for batch in BATCHES)
    return _markdown(["Work", "Interface", *batches, "Other", "Compile, s", "Peak, GB"], rows)


def targets(figures: Figures, brief: bool = False) -> str:
    """Against the peer at its own best batch, since some slow down at large ones."""
    rows = []
    for target in TARGETS:
        ours = figures.results[target.work, target.interface, target.batch]
        peer = figures.peer(ours, same_batch=False)
        against = f"{_times(ours.per_second / peer.per_second)} {peer.interface}"
        if not brief:
            rows.append([target.label, against, f"{target.least:g}x", f"{target.goal:g}x"])
        elif target.headline:
            rows.append([target.headline, f"{figure(ours.per_second)} {ours.unit}", against])
    return _markdown(
        ["Work", "A second", "Against"] if brief else ["Work", "Measured", "Floor", "Goal"], rows
    )


def plot(figures: Figures, path: Path) -> None:
    from matplotlib.figure import Figure

    picture = Figure(figsize=(11, 6.2), layout="constrained")
    colours: dict[str, str] = {}
    legend = {}
    for axes, work in zip(picture.subplots(2, 3).flat, _PLOTTED, strict=True):
        results = figures.of(work)
        for interface in dict.fromkeys(result.interface for result in results):
            points = sorted((r.batch, r.per_second) for r in results if r.interface == interface)
            style = {"label": "the peer", "color": "black", "linestyle": "--"}
            if interface in peers.NAMES:
                axes.set_title(f"{work}, against {interface}", fontsize=11)
            else:
                colour = colours.setdefault(interface, f"C{len(colours)}")
                style = {"label": interface, "color": colour, "marker": "."}
            if points[0][0] == peers.ANY_BATCH:
                axes.axhline(points[0][1], **style)
            else:
                axes.plot(*zip(*points, strict=True), **style)
        axes.set(xscale="log", yscale="log", xlabel="batch")
        axes.set_ylabel(f"{results[0].unit} a second")
        legend |= {line.get_label(): line for line in axes.lines}
    picture.legend(legend.values(), legend, loc="outside lower center", ncols=6, frameon=False)
    picture.savefig(path, dpi=90)


def publish(figures: Figures) -> None:
    """A part is `<!-- name -->`, its text, and `<!-- end -->`. Other names match works."""

    def fill(part: re.Match) -> str:
        name = part[1]
        if name == "machine":
            text = describe(figures.machine)
        elif name in ("targets", "headlines"):
            text = targets(figures, brief=name == "headlines")
        else:
            works = sorted(figures.works(), key=str.lower)
            text = matrix(figures, [work for work in works if re.match(name, work)])
        return f"<!-- {name} -->\n{text}\n<!-- end -->"

    for page in ROOT / "docs/benchmarks.md", ROOT / "README.md":
        page.write_text(
            re.sub(r"<!-- (.+?) -->\n.*?<!-- end -->", fill, page.read_text(), flags=re.S)
        )
    plot(figures, ROOT / "docs/images/scaling.png")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    figures = read(options.files)
    print(describe(figures.machine), matrix(figures, figures.works()), gaps(figures), sep="\n\n")
    if options.publish:
        publish(figures)


if __name__ == "__main__":
    main()
