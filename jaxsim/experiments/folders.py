"""A sweep's folder: numbered manifests and numbered Parquet parts, none ever changed.

A file is written under a hidden name and then linked to the next free number. A link fails if the
name is taken, so of two writers one must first read what the other wrote. That keeps other sweeps
and repeated rows out with no lock, which a killed job could leave behind.
"""

import errno
import json
import os
import re
import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from jaxsim.core.atomic import atomic_path
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.files import Place
from jaxsim.experiments.axes import Rows
from jaxsim.experiments.manifests import FIELDS, FORMAT, VERSION, Manifest
from jaxsim.experiments.tables import Columns, Results, from_arrow, to_arrow
from jaxsim.experiments.trials import SEED, Trials

_MANIFEST = re.compile(r"_manifest(?:-(\d+))?\.json")  # pandas skips what begins with "_" or "."
_PART = re.compile(r"part-(\d+)\.parquet")
_NO_LINKS = {errno.EPERM, errno.ENOTSUP, errno.ENOSYS}


def read_sweep(folder: Place) -> pd.DataFrame:
    """Every trial that a folder holds so far, in the order of the axes and then the seed."""
    path = _checked(folder)
    if not (manifests := _manifests(path)):
        raise InputError(f"There is no sweep in {path}: it has no _manifest.json.")
    names, types = [*manifests[0]["axes"], SEED], manifests[0]["results"]
    parts = [_read(part, [*names, *types]) for part in _numbered(path, _PART).values()]
    results, first = Results(sum(len(part[SEED]) for part in parts), types), 0
    for part in parts:
        results.put(slice(first, first := first + len(part[SEED])), part)
    trials = {
        name: np.concatenate([part[name] for part in parts] or [np.zeros(0)]) for name in names
    }
    return results.frame(trials).sort_values(names, ignore_index=True)


class Folder:
    """One run's view of a folder that other runs may be filling too."""

    def __init__(self, path: Place, trials: Trials) -> None:
        self.path, self.trials = _checked(path), trials
        self.stored = np.zeros(len(trials), bool)
        self.next_part = 0

    def claim(self, ours: Manifest, difference: Callable[[list[Manifest]], str | None]) -> None:
        """Record this run, unless the folder holds something else."""
        while True:
            others = sorted(file.name for file in self.path.glob("[!._]*"))
            number = max(_numbered(self.path, _MANIFEST), default=-1) + 1
            stored = _manifests(self.path)
            if others and not stored:
                raise InputError(
                    f"{self.path} holds {others[0]} and no sweep. Name a new or empty folder."
                )
            if stored and (reason := difference(stored)):
                raise InputError(
                    f"{self.path} holds a different sweep: {reason}. Name another folder, or "
                    "delete this one to start again."
                )
            name, text = f"_manifest{f'-{number}' * bool(number)}.json", json.dumps(ours, indent=1)
            if ours in stored or _add(self.path / name, lambda file: file.write_text(text + "\n")):  # noqa: B023
                return

    def load(self, results: Results) -> Results:
        """Fill in the trials that are already done."""
        for number, file in _numbered(self.path, _PART).items():
            part = _read(file, [*self.trials.axes, SEED, *results.columns])
            rows = self.trials.find(part)
            wanted = rows >= 0
            if wanted.any():
                results.put(rows[wanted], {name: part[name][wanted] for name in results.columns})
            self.next_part = number + 1
        self.stored = results.done.copy()
        return results

    def write(self, rows: Rows, results: Columns) -> None:
        """Add a part with those of the rows that no other run has written meanwhile."""
        table = to_arrow(self.trials.columns(rows) | results)

        def write_new(file: Path) -> None:
            new = table.filter(~self.stored[rows]) if self.stored[rows].any() else table
            # Results seldom repeat, so a dictionary of their values would only cost time.
            axes = list(self.trials.axes)
            pq.write_table(new, file, use_dictionary=axes, write_page_checksum=True)

        while not self.stored[rows].all():
            file = self.path / f"part-{self.next_part:06}.parquet"
            if not file.exists() and _add(file, write_new):
                self.stored[rows] = True
            else:
                theirs = self.trials.find(_read(file, [*self.trials.axes, SEED]))
                self.stored[theirs[theirs >= 0]] = True
            self.next_part += 1


def _checked(folder: Place) -> Path:
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise InputTypeError(f"A sweep's folder is a path, such as 'runs/fire', not {folder!r}.")
    if "://" in os.fspath(folder):
        raise InputError(f"{folder} is an address. Name a folder on a mounted file system.")
    path = Path(folder).expanduser()
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, but a sweep is kept in a folder.")
    return path


def _numbered(folder: Path, pattern: re.Pattern[str]) -> dict[int, Path]:
    matches = ((pattern.fullmatch(file.name), file) for file in folder.glob("*"))
    return dict(sorted((int(match[1] or 0), file) for match, file in matches if match))


def _add(target: Path, write: Callable[[Path], object]) -> bool:
    """Whether the name was still free. If so, it now holds all that `write` wrote."""
    staged = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with atomic_path(staged) as temporary:
            write(temporary)
        os.link(staged, target)
    except OSError as error:
        if target.exists():
            return False
        if error.errno not in _NO_LINKS or not staged.exists():
            raise
        # With no hard links, two writers at once may lose a part, which the next run makes again.
        staged.replace(target)
    finally:
        staged.unlink(missing_ok=True)
    return True


def _manifests(folder: Path) -> list[Manifest]:
    return [_manifest(file) for file in _numbered(folder, _MANIFEST).values()]


def _manifest(file: Path) -> Manifest:
    try:
        manifest = json.loads(file.read_bytes())
    except ValueError as error:
        raise InputError(f"{file} is damaged ({error}). Restore it from a copy.") from None
    ours = isinstance(manifest, dict) and manifest.get("format") == FORMAT
    if ours and manifest.get("version") != VERSION:
        raise InputError(
            f"{file} is of version {manifest.get('version')}, and this jaxsim reads version "
            f"{VERSION}. Upgrade jaxsim."
        )
    if not ours or not manifest.keys() >= FIELDS:
        raise InputError(f"{file} is not the manifest of a jaxsim sweep.")
    return manifest


def _read(file: Path, names: list[str]) -> Columns:
    try:
        with pq.ParquetFile(file, page_checksum_verification=True) as part:
            return from_arrow(part.read(names, use_threads=False).select(names))
    except PermissionError:
        raise
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{file} is damaged ({error}). Delete it, and the sweep will run its trials again."
        ) from None
