"""Results as they come in, as the DataFrame that users get, and as Parquet holds them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxsim.experiments.axes import Rows

Columns = dict[str, np.ndarray]
"""Arrays with a leading axis of trials. A curve has more axes."""


class Results:
    """A row for each trial, filled in any order."""

    def __init__(self, trials: int, types: Mapping[str, str]) -> None:
        self.done = np.zeros(trials, bool)
        self.nans = dict.fromkeys(types, 0)
        self.columns = {
            name: np.empty(trials, object if kind.endswith("]") else kind)
            for name, kind in types.items()
        }

    def put(self, rows: Rows, results: Columns) -> None:
        self.done[rows] = True
        for name, column in self.columns.items():
            values = results[name]
            # A curve is copied, so that it does not keep a whole device buffer alive.
            column[rows] = values if values.ndim == 1 else _cells(values.copy())
            if values.dtype.kind == "f":
                nans = np.isnan(values).any(axis=tuple(range(1, values.ndim)))
                self.nans[name] += int(np.count_nonzero(nans))

    def frame(self, trials: Columns) -> pd.DataFrame:
        table = pd.DataFrame(trials | self.columns, copy=False)
        table.attrs["nan"] = dict(self.nans)
        return table


def _cells(curves: np.ndarray) -> np.ndarray:
    return np.fromiter(curves, object, len(curves))


def to_arrow(columns: Columns) -> pa.Table:
    """Curves become lists, and NaN stays NaN."""

    def convert(values: np.ndarray) -> pa.Array:
        array = pa.array(values.reshape(-1))
        for depth in range(values.ndim - 1, 0, -1):
            offsets = np.arange(math.prod(values.shape[:depth]) + 1) * values.shape[depth]
            array = pa.LargeListArray.from_arrays(offsets, array)
        return array

    return pa.table({name: convert(values) for name, values in columns.items()})


def from_arrow(table: pa.Table) -> Columns:
    """The inverse of `to_arrow`."""

    def convert(array: Any) -> np.ndarray:
        shape = [len(array)]
        while pa.types.is_large_list(array.type):
            lists, array = len(array), array.flatten()
            shape.append(len(array) // max(lists, 1))
        return array.to_numpy(zero_copy_only=False).reshape(shape)

    return {name: convert(table[name].combine_chunks()) for name in table.column_names}
