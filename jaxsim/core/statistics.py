"""Intervals for means."""

import math
from typing import Any

from scipy import special

CONFIDENCE = 0.95


def mean_interval(samples: Any) -> tuple[Any, Any]:
    """Student's 95% interval for the mean of independent samples. One sample bounds nothing."""
    count, mean = len(samples), samples.mean(axis=0)
    if count < 2:
        return mean - math.inf, mean + math.inf
    quantile = float(special.stdtrit(count - 1, (1 + CONFIDENCE) / 2))
    margin = quantile * samples.std(axis=0, ddof=1) / math.sqrt(count)
    return mean - margin, mean + margin
