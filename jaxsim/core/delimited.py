"""Tables in text files, as programs write them and as spreadsheets save them again."""

import csv
import io
import itertools
import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from jaxsim.core.errors import InputError

_DELIMITERS = ",;\t|"
_PREAMBLE_CHARACTERS = 2**16  # how far into the file the header may lie


def find_header(path: Path, count_known: Callable[[list[str]], int]) -> tuple[int, str, list[str]]:
    """The lines before the row with the most known names, its delimiter, and its names."""
    with _open(path) as text:
        opening = text.read(_PREAMBLE_CHARACTERS)
    if "\0" in opening:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.")
    candidates = (
        (number, mark, [name.strip().lower() for name in cells])
        for number, line in enumerate(opening.split("\n"))
        for mark in _DELIMITERS
        for cells in csv.reader([line], delimiter=mark, skipinitialspace=True)
    )
    return max(candidates, key=lambda candidate: count_known(candidate[2]))


def read_cells(path: Path, skipped: int, delimiter: str) -> pd.DataFrame:
    """Every row after the first `skipped` lines, as text, with the header and blank rows kept."""
    with _open(path, skipped) as text:
        try:
            # Each column has few distinct cells, so as categories each is parsed only once.
            return pd.read_csv(
                text,
                sep=delimiter,
                header=None,
                dtype="category",
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except pd.errors.EmptyDataError:
            raise InputError(f"{path} is empty, or line {skipped + 1} is blank.") from None
        except pd.errors.ParserError as error:
            fault = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + skipped), str(error))
            raise InputError(f"{path}: {fault.partition('error: ')[2].strip()}.") from None


def line_of(path: Path, skipped: int, delimiter: str, row: int) -> int:
    """The line of the file, counting from 1, on which a row of `read_cells` starts."""
    with _open(path, skipped) as text:
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        for _ in itertools.islice(reader, row):
            pass
        return skipped + reader.line_num + 1


def _open(path: Path, skipped: int = 0) -> io.TextIOWrapper:
    text = io.TextIOWrapper(pa.input_stream(path), "utf-8-sig", errors="replace")
    for _ in range(skipped):
        text.readline()
    return text
