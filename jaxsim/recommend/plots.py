"""Pictures of results. Matplotlib loads only when one is drawn."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxsim.core.errors import InputError
from jaxsim.core.extras import require
from jaxsim.recommend.online import ClickRate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_intervals(table: pd.DataFrame) -> "Figure":
    """Draw the table from `compare_agents`, with the best agent on top."""
    require("plot", "plot_intervals")
    from matplotlib import pyplot, ticker

    if not isinstance(table, pd.DataFrame) or not {*ClickRate._fields, "oracle"} <= set(table):
        raise InputError("table must be the DataFrame that compare_agents returns.")
    table = table.sort_values("median")
    figure, axes = pyplot.subplots(figsize=(7, 1 + 0.32 * len(table)), layout="constrained")
    rows, colours = range(len(table)), np.where(table["oracle"], "tab:gray", "tab:blue")
    axes.hlines(rows, table["low"], table["high"], colors=colours.tolist(), linewidth=2)
    axes.scatter(table["median"], rows, color=colours, zorder=3)
    notes = np.where(table["oracle"], " (sees the hidden taste)", "")
    labels = [f"{name}{note}" for name, note in zip(table.index, notes, strict=True)]
    axes.set_yticks(rows, labels, parse_math=False)
    axes.set(xlabel="Click-through rate: median and 95% interval", ylim=(-0.6, len(table) - 0.4))
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return figure
