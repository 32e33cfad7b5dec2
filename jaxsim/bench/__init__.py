"""Time this machine: every env, searcher, trainer and sweep, through each interface."""

from jaxsim.bench.catalogue import cases, subjects
from jaxsim.bench.plays import Play
from jaxsim.bench.records import Case, Result
from jaxsim.bench.worker import machine, run

__all__ = ["Case", "Play", "Result", "cases", "machine", "run", "subjects"]
