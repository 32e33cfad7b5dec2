"""Read a log from a file."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from jaxsim.core.devices import check_fits, host_memory
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.files import Place
from jaxsim.recommend.checks import COLUMNS, RowName, check_columns, to_events
from jaxsim.recommend.csv_files import read_csv
from jaxsim.recommend.events import VERSION, VERSION_KEY, Events, to_frame

_BYTES_A_ROW, _BYTES_A_CSV_BYTE = 170, 6  # at the peak of reading
# At the defaults, 78% of users end on an unclicked ad. That 30 all do is a chance of 1 in 1,700.
_USERS_THAT_SHOW_PHANTOMS = 30


def read_logs(path: Place, *, drop_phantoms: bool | None = None) -> pd.DataFrame:
    """Read and check a Parquet or CSV log. It comes back as `generate_logs` returns one.

    Args:
        path: The file. A CSV file may be compressed, as in `logs.csv.gz`.
        drop_phantoms: RecoGym ends each user with an unclicked ad that was never shown, and its
            files bear no mark to tell them by. True drops those rows, and False keeps every row.
            By default they are kept, with a warning if the log looks like one of RecoGym's.
    """
    if not isinstance(path, str | Path) and not hasattr(path, "__fspath__"):
        raise InputTypeError(f"path must name a file, but it is a {type(path).__name__}.")
    source = Path(path).expanduser()
    try:
        with source.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
        if is_parquet:
            table, name_row, is_ours = _read_parquet(source)
        else:
            _check_size(source, source.stat().st_size * _BYTES_A_CSV_BYTE)
            (table, name_row), is_ours = read_csv(source), False
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None
    events = to_events(table, name_row=name_row, with_ps_all=True)
    if drop_phantoms:
        events = _without_phantoms(events, source)
    elif drop_phantoms is None and not is_ours:
        _warn_of_phantoms(events, source)
    return to_frame(events)


def _check_size(path: Path, needed: int) -> None:
    fix = "Read a range of users with pandas.read_parquet(path, filters=...), or split the file."
    check_fits(f"Reading {path}", needed, host_memory(), fix)


def _read_parquet(path: Path) -> tuple[pd.DataFrame, RowName, bool]:
    with pq.ParquetFile(path) as file:
        schema = file.schema_arrow
        version = (schema.metadata or {}).get(VERSION_KEY)
        if version not in (None, VERSION):
            raise InputError(
                f"{path} is a log of version {version.decode(errors='replace')}, and this jaxsim "
                f"reads version {VERSION.decode()}. Upgrade jaxsim."
            )
        check_columns(schema.names, f"{path}: the header row")
        _check_size(path, file.metadata.num_rows * _BYTES_A_ROW)
        table = file.read([name for name in (*COLUMNS, "ps-a") if name in schema.names])
    if "ps-a" in schema.names and not _holds_numbers(table["ps-a"]):
        table = table.drop_columns(
            "ps-a"
        )  # As pandas objects, empty lists would be most of the work.
    frame = table.to_pandas(ignore_metadata=True)
    return frame, lambda row: f"{path}, row {row}", version is not None


def _holds_numbers(column: pa.ChunkedArray) -> bool:
    return hasattr(column.type, "value_field") and len(pc.list_flatten(column)) > 0


def _phantom_places(events: Events) -> np.ndarray:
    """bool: each user's last row. The organic-only users that may open a log have no phantom."""
    return events.closes_user & np.logical_or.accumulate(events.is_ad)


def _without_phantoms(events: Events, path: Path) -> Events:
    last = _phantom_places(events)
    if (real := last & (~events.is_ad | events.click)).any():
        raise InputError(
            f"{path} has no phantom rows to drop: user {events.user[real.argmax()]} does not end "
            "on an unclicked ad. Read it without drop_phantoms."
        )
    return events.select(~last)


def _warn_of_phantoms(events: Events, path: Path) -> None:
    last = events.select(_phantom_places(events))
    if len(last.user) >= _USERS_THAT_SHOW_PHANTOMS and (last.is_ad & ~last.click).all():
        warnings.warn(
            f"Every user in {path} ends on an unclicked ad. RecoGym adds such a row after each "
            "user has left, which lowers the CTR. If it wrote this log, pass drop_phantoms=True; "
            "if not, pass False.",
            stacklevel=3,
        )
