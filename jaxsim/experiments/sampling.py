"""Points drawn from ranges, for spaces too large for a grid."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxsim.core.errors import InputError, InputTypeError, check_count, unknown_name
from jaxsim.experiments.axes import Axis

METHODS = ("sobol", "random")
MOST_POINTS = 2**26


@dataclasses.dataclass(frozen=True)
class Uniform:
    """Any number from `low` to `high`."""

    low: float
    high: float

    def __post_init__(self) -> None:
        ends = self.low, self.high
        finite = all(isinstance(end, numbers.Real) and math.isfinite(end) for end in ends)
        if not finite or self.low >= self.high:
            raise InputError(f"A range needs finite numbers with low below high, not {ends}.")

    def at(self, shares: np.ndarray) -> np.ndarray:
        """The values that lie these shares of the way along."""
        return self.low + shares * (self.high - self.low)


@dataclasses.dataclass(frozen=True)
class LogUniform(Uniform):
    """From `low` to `high`, with each factor of ten as likely as any other."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low <= 0:
            raise InputError(f"A logarithmic range must lie above 0, but low is {self.low}.")

    def at(self, shares: np.ndarray) -> np.ndarray:
        # Rounded, as `power` differs in its last bit between machines, and a point is its value.
        values = self.low * (self.high / self.low) ** shares
        return np.clip(values.astype(np.float32).astype(float), self.low, self.high)


def sample(
    ranges: Mapping[str, Any], count: int, *, method: str = "sobol", seed: int = 0
) -> pd.DataFrame:
    """`count` points for `sweep`, less any repeats. A larger count begins with the same points.

    Args:
        ranges: For each axis, a `Uniform`, a `LogUniform`, or a list to choose from.
        count: How many to draw.
        method: "sobol", which is scrambled and covers the space evenly, or "random".
        seed: Fixes the points. It has no bearing on the trials' luck.
    """
    if not isinstance(ranges, Mapping) or not ranges:
        raise InputTypeError(f"ranges must be like {{'p': Uniform(0, 1)}}, but it is {ranges!r}.")
    if method not in METHODS:
        raise unknown_name("sampling method", method, METHODS)
    count = check_count("count", count, high=MOST_POINTS // len(ranges))
    generator = np.random.default_rng(check_count("seed", seed, low=0, high=2**32 - 1))
    if method == "random":
        shares = generator.random((count, len(ranges)))
    else:
        from scipy.stats import qmc

        sobol = qmc.Sobol(len(ranges), seed=generator)
        shares = sobol.random_base2((count - 1).bit_length())[:count]
    # By name, so that the order in which the axes are written does not move the points.
    share_of = dict(zip(sorted(ranges), shares.T, strict=True))
    columns = {name: _values(name, ranges[name], share_of[name]) for name in ranges}
    return pd.DataFrame(columns).drop_duplicates(ignore_index=True)


def _values(name: str, choices: Any, shares: np.ndarray) -> Any:
    if isinstance(choices, Uniform):
        return choices.at(shares)
    axis = Axis.of(name, choices)
    column = axis.column[(shares * len(axis.column)).astype(int)]
    if axis.meanings is None:
        return column
    return pd.Series([axis.meanings[label] for label in column], dtype=object)
