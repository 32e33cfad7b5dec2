"""Means over seeds, with their intervals."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import special

from jaxsim.core.errors import InputError, InputTypeError, unknown_name
from jaxsim.core.statistics import CONFIDENCE, mean_interval
from jaxsim.experiments.trials import SEED

POSITION = "position"


def axes_of(table: pd.DataFrame) -> list[str]:
    """The columns before `seed`."""
    if not isinstance(table, pd.DataFrame) or SEED not in table:
        raise InputTypeError("table must be a sweep's DataFrame, with its axes and then 'seed'.")
    return list(table.columns[: table.columns.get_loc(SEED)])


def check_columns(table: pd.DataFrame, axes: Iterable[str], result: str) -> None:
    known = axes_of(table)
    for name in axes:
        if name not in table or name in (SEED, result):
            raise unknown_name("axis", name, known)
    if result not in table or result in (SEED, *known):
        raise unknown_name("result", result, table.columns[len(known) + 1 :])
    if table.empty:
        raise InputError("The table has no trials in it.")


def is_curve(table: pd.DataFrame, result: str) -> bool:
    return np.ndim(table[result].iloc[0]) > 0


def summarise(
    table: pd.DataFrame, result: str, by: str | Iterable[str] | None = None
) -> pd.DataFrame:
    """The mean of one result at each point, and its 95% interval over seeds.

    The interval is Student's or, for a result that is true or false, Wilson's.

    Args:
        table: From `sweep` or `read_sweep`.
        result: The column to summarise. A curve gets a row for each `position` along it.
        by: The axes to keep. Any others are first averaged within each seed, as one seed's trials
            are not independent.

    Returns:
        Indexed by the axes: `mean`, `low`, `high`, the `seeds` that went into them, and how many
        were left out for being `nan`.
    """
    axes = axes_of(table) if by is None else [by] if isinstance(by, str) else list(by)
    check_columns(table, axes, result)
    keys, values = [table[name].reset_index(drop=True) for name in (*axes, SEED)], table[result]
    if is_curve(table, result):
        if np.ndim(values.iloc[0]) > 1:
            raise InputError(f"{result!r} has more than one axis. Reduce it to a curve first.")
        rows = np.repeat(np.arange(len(table)), values.map(len))
        keys = [key.iloc[rows].reset_index(drop=True) for key in keys]
        keys.insert(-1, pd.Series(np.arange(len(rows)) - rows.searchsorted(rows), name=POSITION))
        values = np.concatenate(values.tolist())
    samples = pd.Series(np.asarray(values, float))
    # `mean` would skip a NaN, and so favour the points at which this seed went well.
    by_seed = samples.groupby(keys).mean().mask(samples.isna().groupby(keys).any())
    binary = values.dtype == bool and len(by_seed) == len(samples)

    levels = list(range(len(keys) - 1))
    points = (
        by_seed.groupby(level=levels) if levels else by_seed.groupby(np.zeros(len(by_seed), int))
    )
    counts, sizes = points.count(), points.size()
    known = by_seed.dropna().to_numpy()  # sorted, so each point's seeds lie together
    starts, figures = (counts.cumsum() - counts).to_numpy(), np.full((3, len(counts)), np.nan)
    for count in counts[counts > 0].unique():
        alike = (counts == count).to_numpy()
        columns = known[starts[alike] + np.arange(count)[:, None]]
        with np.errstate(invalid="ignore"):  # An infinite result has a mean, but no interval.
            figures[:, alike] = columns.mean(0), *(_wilson if binary else mean_interval)(columns)
    summary = pd.DataFrame(figures.T, counts.index, ["mean", "low", "high"])
    return summary.assign(seeds=counts, nan=sizes - counts)


def _wilson(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unlike Student's, it stays within 0 to 1, and has some width where all seeds agree."""
    share, pull = samples.mean(0), special.ndtri((1 + CONFIDENCE) / 2) ** 2 / len(samples)
    centre, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
    return np.clip(low, 0, share), np.clip(high, share, 1)
