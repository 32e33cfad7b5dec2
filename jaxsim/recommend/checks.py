"""Check a table that claims to be a log, wherever it came from, and take its events."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from jaxsim.core.errors import MAX_COUNT, InputError, InputTypeError
from jaxsim.recommend.events import KINDS, Events

COLUMNS = ("t", "u", "z", "v", "a", "c", "ps")
_EXACT_IN_FLOAT32, _EXACT_IN_FLOAT64 = 2**24, 2**53 - 1

RowName = Callable[[int], str]
"""From a row's position, counting from 0, to how a message names it."""


def check_columns(names: Any, place: str) -> None:
    names = list(names)
    if missing := [name for name in COLUMNS if name not in names]:
        raise InputError(
            f"{place} has no column {', '.join(map(repr, missing))}. A log needs the columns "
            f"{', '.join(COLUMNS)}, and this one has: {', '.join(map(str, names))[:200]}."
        )
    if repeated := [name for name in COLUMNS if names.count(name) > 1]:
        raise InputError(f"{place} names column {repeated[0]!r} twice. Remove or rename one.")


def to_events(
    logs: Any,
    products: int = MAX_COUNT,
    name_row: RowName = "The logs, row {}".format,
    with_ps_all: bool = False,
) -> Events:
    """The events of a DataFrame, by user and time. `z` says which cells of a row count."""
    if not isinstance(logs, pd.DataFrame):
        raise InputTypeError(
            "logs must be a DataFrame, from generate_logs or read_logs, but it is a "
            f"{type(logs).__name__}."
        )
    check_columns(logs.columns, "The logs' header row")

    def require(name: str, good: np.ndarray, wanted: str) -> None:
        if not good.all():
            row = int(good.argmin())
            cell = logs[name].iloc[row]
            found = "is blank" if pd.isna(cell) is True else f"is {cell}"
            raise InputError(f"{name_row(row)}: {name} {found}, but must be {wanted}.")

    def numbers(name: str) -> np.ndarray:
        return pd.to_numeric(logs[name], errors="coerce").to_numpy(np.float64, na_value=np.nan)

    def whole(values: np.ndarray, high: int) -> np.ndarray:
        return (values >= 0) & (values <= high) & (values == np.floor(values))

    is_view, is_ad = (logs["z"].isin([kind]).to_numpy() for kind in KINDS)
    require("z", is_view | is_ad, "'organic' or 'bandit'")
    time, user, viewed, shown, click, ps = map(numbers, ("t", "u", "v", "a", "c", "ps"))
    a_product = "a product, counting from 0"
    if products < MAX_COUNT:
        a_product = f"one of the env's products, 0 to {products - 1:,}"
    require("t", np.isfinite(time), "a number")
    require("u", whole(user, _EXACT_IN_FLOAT64), "a user: a whole number from 0 to 2**53 - 1")
    require("v", is_ad | whole(viewed, products - 1), f"{a_product}, in an organic row")
    require("a", is_view | whole(shown, products - 1), f"{a_product}, in a bandit row")
    require("c", is_view | whole(click, 1), "0 or 1 in a bandit row")
    require("ps", is_view | ((ps > 0) & (ps <= 1)), "a propensity in (0, 1] in a bandit row")

    events = Events(
        time=time if abs(time).max(initial=0) > _EXACT_IN_FLOAT32 else time.astype(np.float32),
        user=user.astype(np.int64),
        is_ad=is_ad,
        product=np.where(is_ad, shown, viewed).astype(np.int32),
        click=is_ad & (click == 1),
        ps=np.where(is_ad, ps, np.nan),
        ps_all=_distributions(logs, is_ad, name_row) if with_ps_all else None,
    )
    return _in_order(events, time, name_row)


def _distributions(logs: pd.DataFrame, is_ad: np.ndarray, name_row: RowName) -> np.ndarray | None:
    cells = logs["ps-a"].to_numpy()[is_ad] if "ps-a" in logs else []
    sizes = np.array([len(cell) if hasattr(cell, "__len__") else 0 for cell in cells], int)
    if not sizes.any():
        return None
    if (odd := sizes != sizes.max()).any():
        raise InputError(
            f"{name_row(int(np.flatnonzero(is_ad)[odd.argmax()]))}: ps-a holds "
            f"{sizes[odd.argmax()]} probabilities, but other rows hold {sizes.max()}. "
            "Mend it, or drop the column."
        )
    table = np.zeros((len(logs), sizes.max()))
    table[is_ad] = np.stack(cells)
    return table


def _in_order(events: Events, time: np.ndarray, name_row: RowName) -> Events:
    def steps(order: Any) -> np.ndarray:
        """The time from each event to the same user's next."""
        return np.where(np.diff(events.user[order]) == 0, np.diff(time[order]), np.inf)

    order = slice(None) if np.all(np.diff(events.user) >= 0) else events.user.argsort(kind="stable")
    if np.any(steps(order) < 0):
        order = np.lexsort((time, events.user))
        if (tied := steps(order) == 0).any():
            row = int(order[tied.argmax() + 1])
            raise InputError(
                f"{name_row(row)}: user {events.user[row]} has two events at t = {time[row]:g}, "
                "in rows that are out of order. If logs were joined, give each its own user ids."
            )
    return events.select(order)
