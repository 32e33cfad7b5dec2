"""A log as plain columns, and its two outward forms: RecoGym's DataFrame, and an Arrow table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

KINDS = ("organic", "bandit")
VERSION_KEY, VERSION = b"jaxsim.logs", b"1"
SCHEMA = pa.schema(
    [
        ("t", pa.float32()),
        ("u", pa.int64()),
        ("z", pa.dictionary(pa.int8(), pa.string())),
        ("v", pa.int32()),
        ("a", pa.int32()),
        ("c", pa.float32()),
        ("ps", pa.float64()),
        ("ps-a", pa.large_list(pa.float64())),
    ],
    metadata={VERSION_KEY: VERSION},
)


class Events(NamedTuple):
    """An entry for each event, by user and then by time."""

    time: np.ndarray  # float32
    user: np.ndarray  # int64
    is_ad: np.ndarray  # bool; otherwise it is a view
    product: np.ndarray  # int32: the one viewed or shown
    click: np.ndarray  # bool
    ps: np.ndarray  # float64; NaN for a view
    ps_all: np.ndarray | None = None  # float64 [events, P], which means nothing for a view

    @property
    def opens_user(self) -> np.ndarray:
        """bool: whether each event is its user's first."""
        return np.diff(self.user, prepend=self.user[:1] - 1) != 0

    @property
    def closes_user(self) -> np.ndarray:
        """bool: whether each event is its user's last."""
        return np.roll(self.opens_user, -1)

    def select(self, rows: np.ndarray | slice) -> "Events":
        return Events(*(None if column is None else column[rows] for column in self))  # type: ignore[arg-type]


def concatenate(parts: Sequence[Events]) -> Events:
    if len(parts) == 1:
        return parts[0]
    return Events(*(None if c[0] is None else np.concatenate(c) for c in zip(*parts, strict=True)))  # type: ignore[arg-type]


def to_frame(events: Events) -> pd.DataFrame:
    is_ad, codes = events.is_ad, events.is_ad.astype(np.int8)
    ps_all = np.fromiter([None, ()], object).take(codes)
    if events.ps_all is not None:
        ps_all[is_ad] = np.fromiter(events.ps_all[is_ad], object)
    columns = {
        "t": events.time,
        "u": events.user,
        "z": pd.Categorical.from_codes(codes, KINDS, validate=False),
        "v": pd.arrays.IntegerArray(events.product, is_ad, copy=True),
        "a": pd.arrays.IntegerArray(events.product, ~is_ad),
        "c": np.where(is_ad, events.click, np.float32("nan")),
        "ps": events.ps,
        "ps-a": pd.Series(ps_all, dtype=object, copy=False),
    }
    return pd.DataFrame(columns, copy=False)


def to_arrow(events: Events) -> pa.Table:
    is_ad, is_view = events.is_ad, ~events.is_ad
    ps_all = np.empty((0, 0)) if events.ps_all is None else events.ps_all[is_ad]
    offsets = np.concatenate([[0], np.cumsum(is_ad) * ps_all.shape[1]])
    columns = [
        events.time,
        events.user,
        pa.DictionaryArray.from_arrays(is_ad.astype(np.int8), KINDS),
        pa.array(events.product, mask=is_ad),
        pa.array(events.product, mask=is_view),
        pa.array(events.click.astype(np.float32), mask=is_view),
        pa.array(events.ps, mask=is_view),
        pa.LargeListArray.from_arrays(offsets, ps_all.ravel(), mask=pa.array(is_view)),
    ]
    return pa.table(columns, schema=SCHEMA)
