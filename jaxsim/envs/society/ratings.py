"""Read real ratings: the MovieLens layouts, RecBole's, or a plain CSV of user, item and rating."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from jaxsim.core import delimited
from jaxsim.core.errors import InputError
from jaxsim.core.files import Place
from jaxsim.core.settings import check_range, checked
from jaxsim.envs.society.behaviour import TOP_RATING

MAX_FILE_BYTES, MAX_GENRES = 4 * 10**9, 256
_ITEM_FILES = {"u.data": "u.item", "ratings.dat": "movies.dat", "ratings.csv": "movies.csv"}
# The delimiter, and the places of the columns. "::" is read as two colons around an empty cell.
_HEADERLESS = {"u.data": ("\t", (0, 1, 2)), "ratings.dat": (":", (0, 2, 4))}
_ITEM = "(item|movie|film|product|book)(id)?"
_RATING_COLUMNS = {"user": "(user|customer)(id)?", "item": _ITEM, "rating": "ratings?|score|stars"}
_ITEM_COLUMNS = {"item": _ITEM, "title": "(movie)?title", "genres": "genres?|class"}
_FLAGGED_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy "
    "Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western"
)

Listing = dict[str, tuple[str, list[str]]]
"""For each item's id, its title and genres."""


@dataclasses.dataclass(frozen=True)
class Ratings:
    """A row for each rating. Users and items are numbered from 0, in the order of their ids."""

    user: np.ndarray  # int32 [R]
    item: np.ndarray  # int32 [R]
    rating: np.ndarray  # float32 [R], out of 10
    user_ids: tuple[str, ...]  # as in the file
    item_ids: tuple[str, ...]
    titles: tuple[str, ...]
    genres: np.ndarray | None  # bool [M, G], if a file of items gave them
    genre_names: tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class _Column:
    words: pd.Index  # each distinct cell, once
    codes: np.ndarray  # [rows]: places in `words`


def read_ratings(path: Place, *, top: float = 5) -> Ratings:
    """Read a file of ratings, or a MovieLens folder, with the file of items that lies beside it.

    Args:
        path: `u.data`, `ratings.dat`, `ratings.csv`, RecBole's `.inter`, a folder that holds
            one of them, or any CSV whose header names a user, an item and a rating.
        top: The best rating that could be given. Ratings are rescaled to be out of 10.
    """
    check_range("top", checked("top", top, float, True), 1, None)
    path = _ratings_file(Path(path).expanduser())
    columns, name_row = _read_table(path, _RATING_COLUMNS)
    if not len(columns["user"].codes):
        raise InputError(f"{path} has no ratings in it.")

    def refuse(name: str, faulty: np.ndarray, reason: str) -> None:
        words, codes = columns[name].words, columns[name].codes
        if (rows := faulty[codes]).any():
            row = int(rows.argmax())
            raise InputError(f"{name_row(row)}: the {name} is {words[codes[row]]!r}, {reason}.")

    for name, column in columns.items():
        refuse(name, column.words == "", "but every row needs one")
    stars = pd.to_numeric(columns["rating"].words.str.replace(",", "."), errors="coerce")
    stars = np.asarray(stars, float)
    refuse("rating", ~(stars >= 0), f"but must be a number from 0 to {top:g}")
    refuse("rating", stars > top, f"which is above {top:g}. For a longer scale, pass top=10 or so")
    (user, user_ids), (item, item_ids) = _numbered(columns["user"]), _numbered(columns["item"])
    rating = (stars * TOP_RATING / top).astype(np.float32)[columns["rating"].codes]

    items_file = path.with_name(_ITEM_FILES.get(path.name, f"{path.stem}.item"))
    if not items_file.is_file():
        titles = tuple(f"Item {name}" for name in item_ids)
        return Ratings(user, item, rating, user_ids, item_ids, titles, None, ())
    listing = _read_items(items_file)
    refuse("item", ~columns["item"].words.isin(listing), f"which {items_file.name} does not list")
    titles = tuple(listing[name][0] for name in item_ids)
    flags = _genre_flags([listing[name][1] for name in item_ids], items_file)
    return Ratings(user, item, rating, user_ids, item_ids, titles, *flags)


def _ratings_file(path: Path) -> Path:
    if path.is_dir():
        found = [file for name in (*_ITEM_FILES, "*.inter") for file in path.glob(name)]
        if len(found) != 1:
            raise InputError(
                f"{path} must hold one of {', '.join(_ITEM_FILES)} or a .inter file, but it holds "
                f"{len(found)}. Pass the file itself."
            )
        return found[0]
    if not path.is_file():
        raise InputError(f"There is no file or folder at {path}.")
    return path


def _check_size(path: Path) -> None:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(
            f"{path} has {size:,} bytes, but the most is {MAX_FILE_BYTES:,}. Sample it."
        )


def _places(names: list[str], wanted: Mapping[str, str]) -> dict[str, list[int]]:
    """Where each wanted column is. "User ID", "userId" and "user_id:token" are all the same."""
    plain = [re.sub(r":.*|[^a-z]", "", name.lower()) for name in names]
    found = {
        column: [place for place, name in enumerate(plain) if re.fullmatch(pattern, name)]
        for column, pattern in wanted.items()
    }
    return {column: places for column, places in found.items() if places}


def _layout(path: Path, wanted: Mapping[str, str]) -> tuple[int, str, tuple[int, ...]]:
    """The lines before the header, the delimiter, and the places of the wanted columns."""
    skipped, mark, names = delimited.find_header(path, lambda names: len(_places(names, wanted)))
    found = _places(names, wanted)
    if not found and path.name in _HEADERLESS:
        return 0, *_HEADERLESS[path.name]
    for column in wanted:
        if len(found.get(column, ())) != 1:
            raise InputError(
                f"{path}: the header row (line {skipped + 1}) must name one {column} column, but "
                f"it is {mark.join(names)[:80]!r}. Name the columns {', '.join(wanted)}."
            )
    return skipped, mark, tuple(found[column][0] for column in wanted)


def _read_table(
    path: Path, wanted: Mapping[str, str]
) -> tuple[dict[str, _Column], Callable[[int], str]]:
    """The wanted columns, without headers and blank rows, and a way to name each row."""
    _check_size(path)
    skipped, mark, places = _layout(path, wanted)
    cells = delimited.read_cells(path, skipped, mark)
    if cells.shape[1] <= max(places):
        raise InputError(f"{path}, line 1: a row must have a {', a '.join(wanted)}.")
    columns = {}
    is_header = is_blank = np.ones(len(cells), bool)
    for name, place in zip(wanted, places, strict=True):
        words = cells[place].cat.categories.astype(str).str.strip().str.normalize("NFC")
        if name in ("user", "item"):  # pandas saves 7 as 7.0 once a column has had a gap.
            words = words.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
        merged, words = pd.factorize(words)
        columns[name] = column = _Column(words, merged[cells[place].cat.codes].astype(np.int32))
        headings = _places(list(words), {name: wanted[name]}).get(name, [])
        is_header = is_header & np.isin(column.codes, headings)
        is_blank = is_blank & (words == "")[column.codes]
    rows = np.flatnonzero(~(is_header | is_blank))

    def name_row(row: int) -> str:
        return f"{path}, line {delimited.line_of(path, skipped, mark, rows[row])}"

    return {name: _Column(old.words, old.codes[rows]) for name, old in columns.items()}, name_row


def _numbered(column: _Column) -> tuple[np.ndarray, tuple[str, ...]]:
    """Shorter ids come first, which puts whole numbers in order."""
    words, used = list(column.words), np.flatnonzero(np.bincount(column.codes))
    order = sorted(used.tolist(), key=lambda code: (len(words[code]), words[code]))
    numbers = np.zeros(len(words), np.int32)
    numbers[order] = np.arange(len(order))
    return numbers[column.codes], tuple(words[code] for code in order)


def _read_items(path: Path) -> Listing:
    if path.name not in ("u.item", "movies.dat"):
        columns = _read_table(path, _ITEM_COLUMNS)[0].values()
        rows = zip(*(column.words[column.codes] for column in columns), strict=True)
        mark = " " if path.suffix == ".item" else "|"
        return {item: (title, genres.split(mark)) for item, title, genres in rows}
    _check_size(path)
    listing, names = {}, _FLAGGED_GENRES.split()
    flagged = path.name == "u.item"
    mark, width = ("|", 5 + len(names)) if flagged else ("::", 3)
    for number, line in enumerate(path.read_text("latin-1").split("\n"), start=1):
        cells = [cell.strip() for cell in line.split(mark)]
        if not any(cells):
            continue
        if len(cells) != width or not cells[0].isdecimal() or set(cells[5:]) - {"0", "1"}:
            shape = f"an id, a title, 3 more cells and {len(names)} flags of 0 or 1"
            shape = shape if flagged else "an id, a title and genres"
            raise InputError(
                f"{path}, line {number}: {line[:80]!r} must be {shape}, split by {mark}."
            )
        held = [name for name, flag in zip(names, cells[5:], strict=False) if flag == "1"]
        listing[cells[0]] = cells[1], held if flagged else cells[2].split("|")
    return listing


def _genre_flags(lists: list[list[str]], path: Path) -> tuple[np.ndarray, tuple[str, ...]]:
    held = [{name.strip() for name in own} - {""} or {"unknown"} for own in lists]
    names = sorted(set().union(*held))
    if len(names) > MAX_GENRES:
        raise InputError(f"{path} has {len(names):,} genres, but the most is {MAX_GENRES}.")
    return np.array([[name in own for name in names] for own in held]), tuple(names)
