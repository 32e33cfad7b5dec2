"""The ladder's chart and its value-weight curve."""

import numpy as np
from matplotlib.figure import Figure

_STUDYS, _OURS, _INK = "#8fa9c4", "#e07b39", "#333333"


def _errors(table):
    return [table["mean"] - table["low"], table["high"] - table["mean"]]


def _axes(size, **settings):
    axes = Figure(figsize=size, layout="constrained").add_subplot(**settings)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def draw_ladder(table, games, path):
    axes = _axes((8, 4.4), xlabel=f"Mean score in {games} games, with its 95% interval")
    colours = np.where(table["study"].isna(), _OURS, _STUDYS)
    axes.barh(table["agent"], table["mean"], xerr=_errors(table), color=colours, ecolor=_INK)
    axes.plot(
        table["study"], table["agent"], "D", color=_INK, mfc="white", label="The study's score"
    )
    for row in table.itertuples():
        text = f"{row.mean:,.0f}   {row.ratio:.2f}x"
        axes.text(1, row.agent, text, transform=axes.get_yaxis_transform(), ha="right", va="center")
    axes.set_title("Mean, and over greedy's", loc="right", fontsize=9)
    axes.set_xlim(0, 1.3 * max(table["high"].max(), table["study"].max()))
    axes.invert_yaxis()
    axes.legend(frameon=False, loc="upper center")
    axes.figure.savefig(path, dpi=100)


def draw_curve(table, games, path):
    axes = _axes((6, 3.4), xlabel="Weight of the value", ylabel=f"Mean score in {games} games")
    curves = table.groupby("value", sort=False)
    for (label, curve), colour in zip(curves, (_STUDYS, _OURS), strict=True):
        style = {"color": colour, "marker": "o", "capsize": 3, "label": label}
        axes.errorbar(curve["weight"], curve["mean"], _errors(curve), **style)
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False, loc="lower left")
    axes.figure.savefig(path, dpi=100)
