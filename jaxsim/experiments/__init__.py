"""Sweeps over parameters and seeds, their summaries, and plots of them."""

from jaxsim.experiments.folders import read_sweep
from jaxsim.experiments.plans import Plan, read_plan
from jaxsim.experiments.plots import plot_curves, plot_heatmap, plot_lines
from jaxsim.experiments.sampling import LogUniform, Uniform, sample
from jaxsim.experiments.summaries import summarise
from jaxsim.experiments.sweeps import sweep

__all__ = [
    "LogUniform",
    "Plan",
    "Uniform",
    "plot_curves",
    "plot_heatmap",
    "plot_lines",
    "read_plan",
    "read_sweep",
    "sample",
    "summarise",
    "sweep",
]
