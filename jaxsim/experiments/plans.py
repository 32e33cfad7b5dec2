"""A sweep written as TOML: an env, an agent or a trainer, axes and seeds."""

import contextlib
import dataclasses
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxsim.core import settings
from jaxsim.core.env import Env
from jaxsim.core.errors import InputError, check_count, unknown_name
from jaxsim.core.files import Place
from jaxsim.experiments.programs import trace
from jaxsim.experiments.sampling import LogUniform, Uniform, sample
from jaxsim.experiments.scoring import AGENT, TRAINERS, Scoring, class_of, static_fields
from jaxsim.experiments.sweeps import sweep
from jaxsim.experiments.trials import Points, Trials

MOST_BYTES = 16 * 2**20
_TEXTS = ("env", "agent", "trainer", "out", "sampling")
_TABLES = ("settings", "training", "axes")
_KEYS = (*_TEXTS, *_TABLES, "points", "samples", "seeds", "episodes", "key")
_RANGE_KEYS = ("low", "high", "count", "log")
_MOST_VALUES_CHECKED, _MOST_IN_A_RANGE = 256, 10**7
_EPISODES = 16


@dataclasses.dataclass(frozen=True)
class Plan:
    """The arguments of a `sweep`."""

    trial: Scoring
    points: Points
    key: int
    seeds: int | list[int]
    static: list[str]
    out: Path

    def run(self, **options: Any) -> pd.DataFrame:
        """The options are those of `sweep`, such as `shard` or another `out`."""
        given = {"seeds": self.seeds, "static": self.static, "out": self.out} | options
        return sweep(self.trial, self.points, jax.random.key(self.key), **given)  # type: ignore[arg-type]

    def results(self) -> list[str]:
        """The names of the table's results, found by tracing a trial and running none."""
        return list(trace(self.trial, Trials.of(self.points, 1, ()).point(0), {}).results)


def read_plan(
    path: Place,
    *,
    env: str | type[Env] | Env | None = None,
    settings: Mapping[str, Any] | None = None,
    key: int | None = None,
) -> Plan:
    """Read and check a sweep's file. Paths in it start from the file's own folder.

    Args:
        path: The TOML file.
        env: In place of the file's. A file never runs code, so your own env is given here.
        settings: Fixed settings of the env, over those of the file.
        key: In place of the file's.
    """
    path = Path(path).expanduser()
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is over {MOST_BYTES // 2**20} MB. Use jaxsim.sweep from Python.")
    try:
        written = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    with _at(str(path)):
        _check_kinds(written)
        written |= {name: new for name, new in (("env", env), ("key", key)) if new is not None}
        if settings:
            written["settings"] = {**written.get("settings", {}), **settings}
        return _plan(written, path)


@contextlib.contextmanager
def _at(place: str) -> Iterator[None]:
    """Says where a mistake is."""
    try:
        yield
    except (InputError, OSError) as error:
        raise InputError(f"{place}: {error}") from None


def _plan(written: dict[str, Any], path: Path) -> Plan:
    _check_keys(written)
    trial = _scoring(written, path.parent)
    sweepable = trial.axes()
    table = "points" if "points" in written else "axes"
    points = _points(written)
    with _at(table):
        trials = Trials.of(points, 1, ())
    for name in trials.axes:
        with _at(f"{table}.{name}"):
            if name not in sweepable:
                raise unknown_name("axis", name, sweepable)
            if name in {*trial.settings, *trial.training} or (name == AGENT and name in written):
                raise InputError(f"{name} is also given a fixed value. Keep one of the two.")
    _check_values(trial, trials, table)

    # A coefficient's [0, 1] may later become [0, 0.5, 1], and must still be the same axis.
    decimals = [n for n, axis in trials.axes.items() if not sweepable[n] and not axis.meanings]
    if isinstance(points, Mapping):
        points = {n: np.asarray(v, float) if n in decimals else v for n, v in points.items()}
    else:
        points = pd.DataFrame(points, dtype=object).astype(dict.fromkeys(decimals, float))
    seeds = written.get("seeds", 1)
    with _at("seeds"):
        Trials.of({}, seeds, ())
    return Plan(
        trial=trial,
        points=points,
        key=check_count("key", written.get("key", 0), 0, 2**32 - 1),
        seeds=seeds,
        static=[name for name in trials.axes if sweepable[name]],
        out=path.parent / Path(written.get("out", f"runs/{path.stem}")).expanduser(),
    )


def _check_kinds(written: dict[str, Any]) -> None:
    for name, value in written.items():
        if name not in _KEYS:
            raise unknown_name("key", name, _KEYS)
        if name in _TEXTS:
            settings.checked(name, value, str, True)
        if name in _TABLES and not isinstance(value, dict):
            raise InputError(f"{name} must be a table, under the heading [{name}].")


def _check_keys(written: dict[str, Any]) -> None:
    if isinstance(written.get("env"), str) and ":" in written["env"]:
        raise InputError(
            f"env is {written['env']!r}, but a file never runs code. Name your own environment "
            "with --env on the command line, or pass it to read_plan as env=."
        )
    for name in _TABLES:
        for inner in written.get(name, ()):
            if inner in _KEYS and (name, inner) != ("axes", AGENT) and not _has(written, inner):
                raise InputError(f"{name}.{inner}: {inner} belongs above the first [heading].")
    if "env" not in written:
        raise InputError(
            'env is missing. Name an environment, as in env = "suika", or give your own with --env.'
        )
    for one, other in ("agent", "trainer"), ("axes", "points"), ("samples", "points"):
        if one in written and other in written:
            raise InputError(f"{one} and {other} cannot both be given. Keep one.")
    for one, needed in ("training", "trainer"), ("sampling", "samples"), ("samples", "axes"):
        if one in written and needed not in written:
            raise InputError(f"{one} has no effect without {needed}. Add that, or remove {one}.")


def _has(written: dict[str, Any], setting: str) -> bool:
    """Whether the env or the trainer has a setting of this name, as Suika has `points`."""
    owners: list[Any] = [TRAINERS.get(written.get("trainer", "").lower())]
    with contextlib.suppress(InputError):  # An unknown env is reported later.
        owners.append(class_of(written.get("env", "")))
    return any(setting in static_fields(owner) for owner in owners if owner)


def _scoring(written: dict[str, Any], folder: Path) -> Scoring:
    trainer = written["trainer"].lower() if "trainer" in written else None
    if trainer is not None and trainer not in TRAINERS:
        raise unknown_name("trainer", written["trainer"], TRAINERS)
    trial = Scoring(
        env=written["env"],
        settings=written.get("settings", {}),
        agent=written.get("agent", "random"),
        trainer=trainer,
        training=written.get("training", {}),
        episodes=check_count("episodes", written.get("episodes", _EPISODES)),
        folder=folder,
    )
    with _at("env"):
        own = trial.env_settings()
    for table, known in ("settings", own), ("training", trial.axes().keys() - own):
        for name in written.get(table, {}).keys() - known:
            raise InputError(f"{table}.{name}: {unknown_name('setting', name, known)}")
    return trial


def _points(written: dict[str, Any]) -> Any:
    if "points" in written:
        if not isinstance(written["points"], list):
            raise InputError("points must be a list of tables, each under the heading [[points]].")
        return written["points"]
    axes = {}
    for name, values in written.get("axes", {}).items():
        with _at(f"axes.{name}"):
            if not isinstance(values, list | dict):
                raise InputError(
                    f"{values!r} is neither a list, such as [{values!r}], nor a range."
                )
            axes[name] = (
                values if isinstance(values, list) else _range(values, "samples" in written)
            )
    if "samples" not in written:
        return axes
    count = check_count("samples", written["samples"])
    with _at("sampling"):
        return sample(axes, count, method=written.get("sampling", "sobol"))


def _range(written: dict[str, Any], sampled: bool) -> Any:
    for name in written.keys() - _RANGE_KEYS:
        raise unknown_name("key of a range", name, _RANGE_KEYS)
    if not {"low", "high"} <= written.keys() or sampled == ("count" in written):
        form = "{ low = 0, high = 1 }" if sampled else "{ low = 0, high = 1, count = 11 }"
        raise InputError(f"{'With' if sampled else 'Without'} samples, a range is like {form}.")
    logarithmic = settings.checked("log", written.get("log", False), bool, True)
    span = (LogUniform if logarithmic else Uniform)(written["low"], written["high"])
    if sampled:
        return span
    count = check_count("count", written["count"], 2, _MOST_IN_A_RANGE)
    spaced = (np.geomspace if logarithmic else np.linspace)(span.low, span.high, count)
    # Rounded, so that 0.3 is the 0.3 that a user types, and a finer range reuses a coarser one.
    values = [float(f"{value:.12g}") for value in spaced]
    whole = isinstance(span.low + span.high, int) and all(map(float.is_integer, values))
    return [*map(int, values)] if whole else values


def _check_values(trial: Scoring, trials: Trials, table: str) -> None:
    """Inside the sweep most values are traced, and nothing could refuse one out of range."""
    first = trials.point(0)
    if trial.trainer == "clone" and "teacher" not in {*trial.training, *first}:
        raise InputError('training.teacher is missing. Name an agent, as in teacher = "greedy".')
    rows = {0, len(trials) - 1, *range(min(len(trials), _MOST_VALUES_CHECKED))}
    for axis in trials.axes.values():
        _, firsts = np.unique(axis.column, return_index=True)
        many = len(firsts) > _MOST_VALUES_CHECKED and axis.meanings is None
        rows.update(firsts[[0, -1]] if many else firsts)
    for row in sorted(rows):
        point = trials.point(row)
        try:
            trial.build(point)
        except (InputError, OSError) as error:
            raise InputError(f"{_culprit(trial, point, table, str(error))}: {error}") from None


def _culprit(trial: Scoring, point: dict[str, Any], table: str, message: str) -> str:
    """The key without which this mistake goes away."""

    def without(values: Mapping[str, Any], name: str) -> dict[str, Any]:
        return {other: value for other, value in values.items() if other != name}

    suspects = {f"{table}.{name}": (trial, without(point, name)) for name in point}
    for heading in "settings", "training":
        for name in (fixed := getattr(trial, heading)):
            changed: dict[str, Any] = {heading: without(fixed, name)}
            suspects[f"{heading}.{name}"] = dataclasses.replace(trial, **changed), point
    suspects[AGENT] = dataclasses.replace(trial, agent="random"), point
    for key, (other, rest) in suspects.items():
        try:
            other.build(rest)
        except (InputError, OSError, TypeError) as error:
            if str(error) == message:
                continue
        return key
    return "settings"
