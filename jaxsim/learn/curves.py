"""Draw a run's history."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxsim.core.atomic import atomic_path
from jaxsim.core.errors import InputError, unknown_name
from jaxsim.core.extras import require
from jaxsim.core.files import Place, check_writable

_PANELS = (
    *("return", "length", "entropy", "kl", "error", "explained_variance", "value_loss"),
    *("match", "training_match", "held_out_loss", "loss"),
)
_COLUMNS = 2


def picture_format(path: Place) -> str:
    """The format that the path's ending names, if a plot can be written there."""
    require("plot", "Drawing a plot")
    from matplotlib.backend_bases import FigureCanvasBase

    ending, known = check_writable(path).suffix[1:].lower(), FigureCanvasBase.filetypes
    if ending not in known:
        raise unknown_name("picture format", ending, known)
    return ending


def plot_history(history: Mapping[str, Any], path: Place | None = None, title: str = "") -> Any:
    """A Matplotlib figure with a panel for each main figure, also written to `path` if given."""
    require("plot", "plot_history")
    from matplotlib.figure import Figure

    across = "steps" if "steps" in history else "epoch"
    if np.ndim(history[across]) != 1:
        raise InputError("This history holds a batch of runs. Plot one of them at a time.")
    names = [name for name in _PANELS if name in history]
    rows = -(-len(names) // _COLUMNS)
    figure = Figure(figsize=(9, 0.4 + 2.2 * rows), layout="constrained")
    figure.suptitle(title, parse_math=False)
    for place, name in enumerate(names, start=1):
        known = np.isfinite(history[name])
        axes = figure.add_subplot(
            rows, _COLUMNS, place, xlabel=across, ylabel=name.replace("_", " ")
        )
        axes.plot(history[across][known], history[name][known], ".-", markersize=2, linewidth=1)
        axes.set_xlim(0, float(history[across][-1]) * 1.02)
        axes.grid(alpha=0.3)
        if name == "explained_variance":
            axes.set_ylim(-0.5, 1.05)
    if path is not None:
        ending = picture_format(path)
        with atomic_path(path) as temporary:
            figure.savefig(temporary, format=ending, dpi=100)
    return figure
