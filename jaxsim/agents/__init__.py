"""Baseline agents, and the table of names."""

from jaxsim.agents.baselines import Constant, Random
from jaxsim.agents.table import make, names

__all__ = ["Constant", "Random", "make", "names"]
