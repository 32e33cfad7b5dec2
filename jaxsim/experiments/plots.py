"""Pictures of a sweep. Each returns a Matplotlib figure, and draws into `axes` if given one."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxsim.core.errors import InputError
from jaxsim.core.extras import require
from jaxsim.experiments.summaries import axes_of, check_columns, is_curve, summarise

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Names = str | Iterable[str] | None

MOST_LINES = 20
_MOST_LABELLED_CELLS, _MOST_TICKS, _MOST_MARKERS = 100, 12, 40
_LOGARITHMIC_SPAN = 30  # An axis that spans this factor, crowded at its low end, gets a log scale.


def plot_lines(
    table: pd.DataFrame, x: str, result: str, by: Names = None, *, axes: "Axes | None" = None
) -> Any:
    """A result's mean against the axis `x`, with a band for its 95% interval.

    There is a line for each value of `by`, which is by default all other axes that vary. A cross
    marks a mean that leaves out a NaN.
    """
    by = _others(table, by, x)
    _check_scalar(table, [*by, x], result)
    axes = _canvas(axes, x, result)
    for label, line in _lines(summarise(table, result, [*by, x]), by):
        across = _places(line, -1)
        colour = _draw(axes, across, line, label)
        marked = line["nan"].to_numpy() > 0
        axes.plot(across[marked], line["mean"][marked], "x", color=colour, markersize=9)
    _finish_lines(axes, by)
    if _is_logarithmic(table[x]):
        axes.set_xscale("log")
    return axes.figure


def plot_curves(
    table: pd.DataFrame,
    result: str,
    x: str | None = None,
    by: Names = None,
    *,
    axes: "Axes | None" = None,
) -> Any:
    """As `plot_lines`, for a result that is a curve. `x` names another, to plot it against."""
    by = _others(table, by)
    for name in filter(None, (result, x)):
        check_columns(table, by, name)
        if not is_curve(table, name):
            raise InputError(f"{name!r} is no curve. Use plot_lines or plot_heatmap.")
    summary = summarise(table, result, by)
    along = summary.index.get_level_values(-1) if x is None else summarise(table, x, by)["mean"]
    axes = _canvas(axes, x or "position", result)
    for label, line in _lines(summary.assign(along=along), by):
        line = line[line["seeds"] > 0]
        _draw(axes, line["along"].to_numpy(), line, label)
    _finish_lines(axes, by)
    return axes.figure


def plot_heatmap(
    table: pd.DataFrame, x: str, y: str, result: str, *, axes: "Axes | None" = None
) -> Any:
    """A result's mean over two axes, and averaged over any others.

    A cross marks a mean that leaves out a NaN. Sampled points, which fill no grid, become dots.
    """
    _check_scalar(table, [x, y], result)
    summary, averaged = summarise(table, result, [y, x]), _others(table, None, x, y)
    label = f"{result}, averaged over {', '.join(averaged)}" if averaged else result
    cells = table[x].nunique() * table[y].nunique()
    axes = _canvas(axes, x, y)
    is_grid = cells <= max(4 * len(summary), _MOST_TICKS)
    picture = (_cells if is_grid else _dots)(axes, summary)
    axes.figure.colorbar(picture, ax=axes, label=_text(label))
    return axes.figure


def _others(table: pd.DataFrame, by: Names, *shown: str) -> list[str]:
    if by is not None:
        return [by] if isinstance(by, str) else list(by)
    return [name for name in axes_of(table) if name not in shown and table[name].nunique() > 1]


def _check_scalar(table: pd.DataFrame, axes: list[str], result: str) -> None:
    check_columns(table, axes, result)
    if len(set(axes)) < len(axes):
        raise InputError(f"An axis can be shown only once, but the plot asks for {axes}.")
    if is_curve(table, result):
        raise InputError(f"{result!r} is a curve. Use plot_curves.")


def _canvas(axes: "Axes | None", x: str, y: str) -> "Axes":
    require("plot", "Plotting a sweep")
    from matplotlib.figure import Figure

    axes = axes or Figure(figsize=(6.4, 4), layout="constrained").subplots()
    axes.set(xlabel=_text(x), ylabel=_text(y))
    return axes


def _text(value: Any) -> str:
    """A "$" in a user's label is escaped, or Matplotlib would read what follows as TeX."""
    return f"{value:.4g}" if isinstance(value, float) else str(value).replace("$", r"\$")


def _places(summary: pd.DataFrame, level: int) -> np.ndarray:
    """Where the rows go along a plot's axis: at their numbers, or else by their names."""
    values = summary.index.get_level_values(level).to_numpy()
    return values if values.dtype.kind in "iuf" else np.array([*map(_text, values)])


def _lines(summary: pd.DataFrame, by: list[str]) -> list[tuple[str, pd.DataFrame]]:
    if not by:
        return [("", summary)]
    places = [summary.index.get_level_values(place) for place in range(len(by))]
    lines = summary.groupby(places)
    if len(lines) > MOST_LINES:
        raise InputError(
            f"There would be {len(lines):,} lines, one for each {' and '.join(by)}; the most is "
            f"{MOST_LINES}. Name fewer axes in by=, pick some rows, or use plot_heatmap."
        )
    return [(", ".join(map(_text, values)), line) for values, line in lines]


def _draw(axes: "Axes", across: np.ndarray, line: pd.DataFrame, label: str) -> Any:
    """Returns the line's colour."""
    mean, low, high = (line[name].replace([-np.inf, np.inf], np.nan) for name in line.columns[:3])
    if across.dtype.kind not in "iuf":  # Names have no order, so no line joins them.
        (drawn,) = axes.plot(across, mean, "o", label=label)
        axes.vlines(across, low, high, color=drawn.get_color())
        return drawn.get_color()
    style = ("." if len(line) <= _MOST_MARKERS else "") + ("-", "--")[len(axes.collections) >= 10]
    (drawn,) = axes.plot(across, mean, style, label=label)
    axes.fill_between(across, low, high, color=drawn.get_color(), alpha=0.2, linewidth=0)
    return drawn.get_color()


def _finish_lines(axes: "Axes", by: list[str]) -> None:
    axes.grid(alpha=0.3)
    if by:
        axes.legend(title=_text(", ".join(by)))


def _is_logarithmic(column: Any) -> bool:
    values = np.unique(np.asarray(column))
    if values.dtype.kind not in "iuf" or not 0 < values[0] <= values[-1] / _LOGARITHMIC_SPAN:
        return False
    return bool(np.median(values) < values[-1] / 4)


def _cells(axes: "Axes", summary: pd.DataFrame) -> Any:
    means, nans = (summary[name].unstack() for name in ("mean", "nan"))
    picture = axes.imshow(means.to_numpy(), origin="lower", aspect="auto", interpolation="nearest")
    for axis, values in (axes.xaxis, means.columns), (axes.yaxis, means.index):
        ticks = range(0, len(values), -(-len(values) // _MOST_TICKS))
        axis.set_ticks(ticks, [_text(values[tick]) for tick in ticks])
    if means.size <= _MOST_LABELLED_CELLS:
        for (row, column), mean in np.ndenumerate(means.to_numpy()):
            if np.isfinite(mean):
                text = f"{mean:,.0f}" if abs(mean) >= 100 else f"{mean:.3g}"
                colour = "black" if mean > np.mean(picture.get_clim()) else "white"
                axes.text(column, row, text, color=colour, ha="center", va="center", size=8)
    rows, columns = np.nonzero(nans.to_numpy() > 0)
    axes.plot(columns + 0.35, rows + 0.35, "x", color="red")
    return picture


def _dots(axes: "Axes", summary: pd.DataFrame) -> Any:
    y, x = _places(summary, 0), _places(summary, 1)
    picture, marked = axes.scatter(x, y, c=summary["mean"]), summary["nan"].to_numpy() > 0
    axes.plot(x[marked], y[marked], "x", color="red")
    for values, set_scale in (x, axes.set_xscale), (y, axes.set_yscale):
        if _is_logarithmic(values):
            set_scale("log")
    return picture
