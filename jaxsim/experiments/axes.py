"""An axis of a sweep: a column that a table can hold, and the values that it stands for."""

import dataclasses
import numbers
from collections.abc import Iterable, Mapping, Set
from typing import Any, Self

import jax
import numpy as np
import pandas as pd

from jaxsim.core.errors import InputError, InputTypeError

Rows = np.ndarray | slice

_KINDS = {"b": "true or false", "i": "whole numbers", "f": "decimals", "O": "text"}


@dataclasses.dataclass(frozen=True)
class Axis:
    column: np.ndarray  # bool, int64 or float64; or for any other values, their labels
    meanings: dict[str, Any] | None = None  # the value of each label

    @classmethod
    def of(cls, name: str, values: Any) -> Self:
        if isinstance(values, str | bytes | Mapping | Set) or not np.iterable(values):
            raise InputTypeError(
                f"The axis {name!r} must be a list of values, such as [0.1, 0.2], but it is "
                f"{values!r}. To draw points from ranges, use jaxsim.experiments.sample."
            )
        if isinstance(values, jax.Array | pd.Series | pd.Index):
            values = np.asarray(values)
        if isinstance(values, range):
            values = np.arange(values.start, values.stop, values.step)
        if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "bif":
            kinds = {values.dtype.kind}
        else:
            values = [plain(name, value) for value in values]
            kinds = {{bool: "b", int: "i", float: "f"}.get(kind) for kind in set(map(type, values))}
        if len(values) == 0:
            raise InputError(f"The axis {name!r} has no values. Give it some, or leave it out.")
        if kinds in ({"b"}, {"i"}, {"f"}, {"i", "f"}):
            return cls(_numbers(name, values, min(kinds)))
        return cls(*_labelled(name, values))

    @property
    def kind(self) -> str:
        return _KINDS[self.column.dtype.kind]

    def value(self, row: int) -> Any:
        """As the user gave it."""
        entry = self.column[row]
        return entry.item() if self.meanings is None else self.meanings[entry]

    def array(self, rows: Rows) -> np.ndarray:
        """The values of these rows, if they are numbers or tuples of them."""
        entries = self.column[rows]
        return entries if self.meanings is None else np.array([self.meanings[e] for e in entries])

    def taken(self, rows: Rows) -> Self:
        return dataclasses.replace(self, column=self.column[rows])

    def spread(self, repeats: int, rounds: int = 1) -> Self:
        """Each value `repeats` times in a row, and all of that `rounds` times."""
        shape = rounds, len(self.column), repeats
        column = np.broadcast_to(self.column[:, None], shape).flatten()
        return dataclasses.replace(self, column=column)


def plain(name: str, value: Any) -> Any:
    """The value in Python's own types, with tuples for lists and arrays."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        return plain(name, value.tolist())
    if isinstance(value, list | tuple):
        return tuple(plain(name, part) for part in value)
    if isinstance(value, str):
        return str(value)
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    raise InputTypeError(
        f"The axis {name!r} holds {value!r}, which cannot go in a table. Use numbers, text, None "
        "or tuples of them: sweep over names, and look the object up inside the trial."
    )


def _numbers(name: str, values: Any, kind: str) -> np.ndarray:
    try:
        column = np.array(values, {"b": bool, "i": np.int64, "f": np.float64}[kind])
    except OverflowError:
        raise InputError(f"The axis {name!r} holds a number too large for 64 bits.") from None
    if kind == "f" and np.isnan(column).any():
        raise InputError(f"The axis {name!r} holds NaN. Every point needs a value for every axis.")
    return column


def _labelled(name: str, values: Iterable[Any]) -> tuple[np.ndarray, dict[str, Any]]:
    labels, meanings = [], dict[str, Any]()
    for value in values:
        labels.append(str(value))
        if type(known := meanings.setdefault(labels[-1], value)) is not type(value):
            raise InputError(
                f"The axis {name!r} holds both {known!r} and {value!r}, which look the same in a "
                "table. Keep one."
            )
    return np.array(labels, object), meanings
