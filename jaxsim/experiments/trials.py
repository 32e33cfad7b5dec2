"""The trials that a sweep asks for: a row for each point and seed."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from jaxsim.core.devices import check_fits, host_memory
from jaxsim.core.errors import InputError, InputTypeError, check_count, unknown_name
from jaxsim.experiments.axes import Axis, Rows

SEED = "seed"
Points: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]] | pd.DataFrame

_BYTES_A_CELL = 32  # with the index that finds a stored row


@dataclasses.dataclass(frozen=True)
class Trials:
    """Every column has a row for each trial."""

    axes: dict[str, Axis]
    static: tuple[str, ...]
    seeds: np.ndarray
    groups: list[np.ndarray]  # the rows that share their static values, and so a program

    @classmethod
    def of(cls, points: Points, seeds: int | Iterable[int], static: str | Iterable[str]) -> Self:
        """The first axis changes slowest, and the seed fastest."""
        numbers = _seed_numbers(seeds)
        each = len(numbers)
        axes = _grid(points, each) if isinstance(points, Mapping) else _listed(points, each)
        names = [static] if isinstance(static, str) else list(static)
        for name in names:
            if name not in axes:
                raise unknown_name("axis in static", name, axes)
        count = max((len(axis.column) for axis in axes.values()), default=1)
        groups = [np.arange(count)]
        if names:
            frame = pd.DataFrame({name: axes[name].column for name in names})
            groups = sorted(
                map(np.asarray, frame.groupby(list(frame)).indices.values()), key=np.min
            )
        return cls(
            axes={name: axis.spread(each) for name, axis in axes.items()},
            static=tuple(name for name in axes if name in names),
            seeds=np.tile(numbers, count),
            groups=[(group[:, None] * each + np.arange(each)).ravel() for group in groups],
        )

    def __len__(self) -> int:
        return len(self.seeds)

    def point(self, row: int) -> dict[str, Any]:
        return {name: axis.value(row) for name, axis in self.axes.items()}

    def columns(self, rows: Rows = slice(None)) -> dict[str, np.ndarray]:
        """What tells one trial from another: the axes, then the seed."""
        axes = {name: axis.column[rows] for name, axis in self.axes.items()}
        return axes | {SEED: self.seeds[rows]}

    def shard(self, index: int, count: int) -> Self:
        """Trials are dealt round, so that each shard gets its share of the costly ones.

        Every group keeps its place, though it may be left empty.
        """
        starts = np.cumsum([0, *map(len, self.groups[:-1])])
        hands = [
            group[(index - start) % count :: count]
            for group, start in zip(self.groups, starts, strict=True)
        ]
        rows = np.sort(np.concatenate(hands))
        return dataclasses.replace(
            self,
            axes={name: axis.taken(rows) for name, axis in self.axes.items()},
            seeds=self.seeds[rows],
            groups=[np.searchsorted(rows, hand) for hand in hands],
        )

    def find(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        """For each row of `columns`, the row of the same trial here, or -1."""
        others = pd.MultiIndex.from_arrays([columns[name] for name in (*self.axes, SEED)])
        return self._index.get_indexer(others)

    @functools.cached_property
    def _index(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays(list(self.columns().values()))


def _seed_numbers(seeds: Any) -> np.ndarray:
    if isinstance(seeds, str) or not np.iterable(seeds):
        _check_size(check_count("seeds", seeds), 0)
        return np.arange(seeds, dtype=np.int64)
    numbers = Axis.of("seeds", seeds).column
    if numbers.dtype.kind != "i" or numbers.min() < 0 or numbers.max() >= 2**32:
        raise InputError(
            f"seeds must be a count, or whole numbers from 0 to 2**32 - 1, but it is {seeds!r}."
        )
    _check_distinct("seeds", numbers)
    return numbers


def _grid(grid: Mapping[str, Any], seeds: int) -> dict[str, Axis]:
    axes = _axes(grid)
    sizes = [len(axis.column) for axis in axes.values()]
    _check_size(math.prod(sizes) * seeds, len(axes))
    for name, axis in axes.items():
        _check_distinct(f"The axis {name!r}", axis.column)
    return {
        name: axis.spread(math.prod(sizes[place + 1 :]), math.prod(sizes[:place]))
        for place, (name, axis) in enumerate(axes.items())
    }


def _listed(points: Any, seeds: int) -> dict[str, Axis]:
    if isinstance(points, pd.DataFrame):
        columns = dict(points.items())
    else:
        points = list(points) if np.iterable(points) else [points]
        for number, point in enumerate(points):
            if not isinstance(point, Mapping):
                raise InputTypeError(
                    "points must be a grid, such as {'p': [0.1, 0.2]}, a list such as "
                    f"[{{'p': 0.1}}, {{'p': 0.2}}], or a DataFrame. It holds {point!r}."
                )
            if point.keys() != points[0].keys():
                raise InputError(
                    f"Point {number} has the axes {list(point)}, but point 0 has "
                    f"{list(points[0])}. Every point needs a value for every axis."
                )
        columns = {name: [point[name] for point in points] for name in points[0]} if points else {}
    if not columns:
        raise InputError("There are no points. To sweep over seeds alone, pass {}.")
    axes = _axes(columns)
    _check_size(len(points) * seeds, len(axes))
    repeats = pd.DataFrame({name: axis.column for name, axis in axes.items()}).duplicated()
    if repeats.any():
        point = {name: axis.value(int(repeats.argmax())) for name, axis in axes.items()}
        raise InputError(f"The point {point} is listed twice. To repeat a point, add seeds.")
    return axes


def _axes(columns: Mapping[Any, Any]) -> dict[str, Axis]:
    for name in columns:
        if not isinstance(name, str):
            raise InputTypeError(f"An axis is named by text, not by {name!r}.")
    if SEED in columns:
        raise InputError("An axis cannot be called 'seed'. Pass the numbers as seeds=[...].")
    return {name: Axis.of(name, values) for name, values in columns.items()}


def _check_distinct(what: str, column: np.ndarray) -> None:
    repeats = pd.Index(column).duplicated()
    if repeats.any():
        raise InputError(f"{what} holds {column[repeats].tolist()[0]!r} twice. List it once.")


def _check_size(trials: int, axes: int) -> None:
    needed, fix = trials * (axes + 2) * _BYTES_A_CELL, "Use fewer seeds, or sample the points."
    check_fits(f"A table of {trials:,} trials", needed, host_memory(), fix)
