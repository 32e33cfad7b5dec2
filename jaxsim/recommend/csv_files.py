"""CSV logs, as pandas writes them and as spreadsheets save them again."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from jaxsim.core import delimited
from jaxsim.core.errors import InputError
from jaxsim.recommend.checks import COLUMNS, RowName, check_columns

_NUMERIC = ("t", "u", "v", "a", "c", "ps")
_BLANKS = ("", "na", "n/a", "<na>", "nan", "none", "null", "#n/a", "-")
_TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_MARKS = ".,"
_GROUPED = r"[1-9]\d{{0,2}}(?:[{}]\d{{3}})+"
_SPACING = " '\u00a0\u202f\u2019"  # all of them separate thousands somewhere


def read_csv(path: Path) -> tuple[pd.DataFrame, RowName]:
    """The file's cells as numbers, where they are any, and a way to name each row."""
    skipped, delimiter, names = delimited.find_header(path, lambda own: len({*own} & {*COLUMNS}))
    if not any(names):
        raise InputError(f"{path} is empty, or has no header row.")
    check_columns(names, f"{path}: the header row (line {skipped + 1})")
    cells = delimited.read_cells(path, skipped, delimiter)
    wanted = {name: cells[names.index(name)] for name in (*COLUMNS, "ps-a") if name in names}
    words = {name: column.cat.categories.str.strip().str.lower() for name, column in wanted.items()}
    codes = {name: column.cat.codes.to_numpy() for name, column in wanted.items()}
    is_header = np.all([(words[name] == name)[codes[name]] for name in COLUMNS], axis=0)
    is_blank = np.all([(words[name] == "")[codes[name]] for name in COLUMNS], axis=0)
    records = np.flatnonzero(~is_header & ~is_blank)

    def name_row(row: int) -> str:
        line = delimited.line_of(path, skipped, delimiter, records[row])
        return f"{path}, row {row} (line {line})"

    codes = {name: column[records] for name, column in codes.items()}
    decimal = _decimal_mark([words[name] for name in _NUMERIC], delimiter)
    table = {name: _numbers(name, words[name], codes[name], decimal, name_row) for name in _NUMERIC}
    table["z"] = words["z"].where(words["z"] != "").take(codes["z"])
    frame = pd.DataFrame(table, copy=False)
    if "ps-a" in words:
        frame["ps-a"] = _lists(words["ps-a"], codes["ps-a"], name_row)
    return frame, name_row


def _decimal_mark(columns: list[pd.Index], delimiter: str) -> str | None:
    """The mark that some cell, such as 0,1 or 2.0, shows to be decimal. None if that is unclear."""
    words = columns[0].append(columns[1:])
    telling = words[~words.str.fullmatch(_GROUPED.format(_MARKS))]
    seen = [mark for mark in _MARKS if telling.str.contains(rf"\d[{mark}]\d+(?:e.+| ?%)?$").any()]
    if not seen and delimiter == ",":
        return "."
    return seen[0] if len(seen) == 1 else None


def _numbers(
    name: str, words: pd.Index, codes: np.ndarray, decimal: str | None, name_row: RowName
) -> np.ndarray:
    """float64, unless a cell is no number. That one stays text, for the message that follows."""
    text = pd.Series(words).replace(_TRUTHS)
    if decimal is None and (unclear := text.str.fullmatch(_GROUPED.format(_MARKS))).any():
        row = int(unclear.to_numpy()[codes].argmax())
        raise InputError(
            f"{name_row(row)}: {name} is {words[codes[row]]}, which may have a decimal mark or a "
            "thousands separator. Save the file with one decimal mark and no separators."
        )
    separators = _SPACING + (_MARKS.replace(decimal, "") if decimal else "")
    grouped = text.str.fullmatch(_GROUPED.format(separators) + rf"(?:[{decimal or '.'}]\d+)?")
    text = text.mask(grouped, text.str.replace(f"[{separators}]", "", regex=True))
    digits = text.str.replace(",", ".").str.removesuffix("%").str.strip()
    is_number = digits.str.fullmatch(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
    values = digits.where(is_number, "nan").astype(float) / np.where(text.str.endswith("%"), 100, 1)
    is_text = (~is_number & ~words.isin(_BLANKS)).to_numpy()
    if is_text[codes].any():
        values = values.astype(object).mask(is_text, words.map(repr).to_numpy())
    return values.to_numpy()[codes]


def _lists(words: pd.Index, codes: np.ndarray, name_row: RowName) -> np.ndarray | None:
    if words.str.contains("...", regex=False).any():
        warnings.warn(
            "ps-a was cut short with '...' when it was saved, so it is left out.", stacklevel=4
        )
        return None
    parsed = np.full(len(words), None)
    for code in np.unique(codes):
        try:
            entries = "" if words[code] in _BLANKS else words[code].strip("[]()")
            parsed[code] = np.array(entries.replace(",", " ").split(), float)
        except ValueError:
            raise InputError(
                f"{name_row(int((codes == code).argmax()))}: ps-a is {words[code][:50]!r}, "
                "but must be () or a list such as [0.5 0.5]."
            ) from None
    return parsed[codes]
