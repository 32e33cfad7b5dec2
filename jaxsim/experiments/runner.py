"""Work through a sweep's trials a chunk at a time, writing each and reporting the progress."""

import contextlib
import dataclasses
import datetime
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from jaxsim.core import devices as hardware
from jaxsim.core import hosts
from jaxsim.core.progress import progress_bar
from jaxsim.experiments import chunks
from jaxsim.experiments.axes import Rows
from jaxsim.experiments.folders import Folder
from jaxsim.experiments.programs import Program
from jaxsim.experiments.tables import Columns, Results
from jaxsim.experiments.trials import Trials

_SECONDS_A_CHUNK = 2.0  # between writes, and looks at Ctrl-C, where a round is quicker than this
_SECONDS_A_LINE = 60.0  # in the log, which is all that a batch job shows


@dataclasses.dataclass
class Runner:
    """Runs chunks. Each is written by another thread, while the devices get on with the next."""

    trials: Trials
    results: Results
    key: np.ndarray
    folder: Folder | None
    devices: int
    chunk: int | None
    writing: Future[None] | None = None

    def finish(self, programs: list[Program], progress: bool | None) -> None:
        done = 0
        with ThreadPoolExecutor(1) as writer, self._progress(progress) as report:
            for program, rows in zip(programs, self.trials.groups, strict=True):
                note = " ".join(f"{name}={value}" for name, value in program.static.items())
                report(done, f"compiling {note}")
                for some, results in self._chunks(program, rows):
                    if self.folder is not None and hosts.leads(self.devices):
                        self.writing = writer.submit(self.folder.write, some, results)
                    self.results.put(some, results)
                    done += len(next(iter(results.values())))
                    nans = max(self.results.nans.values())
                    report(done, f"{note}  {nans:,} NaN" if nans else note)
            self._once_written(None)

    @contextlib.contextmanager
    def _progress(self, show: bool | None) -> Iterator[Callable[[int, str], None]]:
        """Counts only what is left to do, as stored trials would flatter the time left."""
        stored = int(np.count_nonzero(self.results.done))
        label = f"Sweep ({stored:,} stored)" if stored else "Sweep"
        total, began = len(self.trials) - stored, time.monotonic()
        logged = began

        def report(done: int, note: str) -> None:
            nonlocal logged
            show_on_bar(done, note)
            if done and (now := time.monotonic()) - logged >= _SECONDS_A_LINE:
                left = datetime.timedelta(seconds=round((now - began) * (total - done) / done))
                line = f"{label}: {done:,} of {total:,} trials, about {left} left. {note}"
                logging.getLogger("jaxsim").info("%s", line.rstrip())
                logged = now

        with progress_bar(label, total, show) as show_on_bar:
            yield report

    def _chunks(self, program: Program, rows: np.ndarray) -> Iterable[tuple[Rows, Columns]]:
        waiting = rows[~self.results.done[rows]] if self.results.done.any() else rows
        if not len(waiting):
            return
        # Sized for all the rows, so that a resumed run does the arithmetic of an unbroken one.
        layout = self._layout(program, len(rows))
        rounds = 1
        while len(waiting):
            size = min(rounds * layout.round_size, self.chunk or len(waiting))
            some, waiting = _compact(waiting[:size]), waiting[size:]
            began = time.perf_counter()
            results = chunks.run(program, layout, self.key, self.trials, some)
            growth = min(64, _SECONDS_A_CHUNK / (time.perf_counter() - began))
            rounds = self._once_written(min(max(1, int(rounds * growth)), layout.rounds))
            yield some, results

    def _layout(self, program: Program, trials: int) -> chunks.Layout:
        devices = self.devices
        if not hardware.spans_hosts(devices):
            devices = min(devices, trials, self.chunk or devices)
        memory = hosts.agreed(hardware.device_memory(), devices)
        return chunks.plan(program, trials, devices, memory, self.chunk)

    def _once_written(self, decision: Any) -> Any:
        """Wait for the last write. All hosts get its error, or else the first host's decision."""

        def wait() -> Any:
            if self.writing is not None:
                self.writing.result()
            return decision

        return hosts.from_leader(wait, self.devices)


def _compact(rows: np.ndarray) -> Rows:
    """Rising rows as a slice if they can be one, which is far cheaper to index with."""
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows
