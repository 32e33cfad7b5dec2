"""A progress bar on standard error, shown only on a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(label: str, total: int, show: bool | None = None) -> Iterator[Callable[..., None]]:
    """Yields `report(completed, note="")`. By default, it shows if standard error is a terminal."""
    if not (sys.stderr.isatty() if show is None else show):
        yield lambda completed, note="": None
        return

    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    with progress.Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=3600,  # A chunk of work can outlast Rich's default 30 s.
    ) as bar:
        task = bar.add_task(label, total=total, note="")
        yield lambda completed, note="": bar.update(task, completed=completed, note=note)
