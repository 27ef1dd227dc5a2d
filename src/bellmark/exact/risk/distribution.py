"""Returns with their chances, and how far those may be from the truth."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.base.interval import CONFIDENCE, Interval

ROUNDING = 1e-12  # The share by which a sum of chances, or of rewards, may be off.


@dataclass(frozen=True, eq=False)
class Distribution:
    """A run's true return is its listed one, moved by an error that these fields bound."""

    values: Floats  # In ascending order.
    chances: Floats
    method: str
    shift: float = 0.0  # The most of one part of the error.
    scatter: float = 0.0  # The other part adds up fair roundings: their squared ranges' sum.
    missing: float = 0.0  # The chance of runs that are not listed.
    samples: int = 0  # How many runs were drawn, if they were.

    def quantile(self, level: float) -> Interval:
        """The least value with at least this chance at or below it."""
        value = self._at(max(level - self.missing, level / 2))
        shift = self.shift + (ROUNDING * abs(value) if math.isfinite(value) else 0)
        if self.samples:
            from scipy.stats import binom

            fewest, most = binom.interval(CONFIDENCE, self.samples, level)
            low, high = self._at(fewest / self.samples), self._at((most + 1) / self.samples)
            return Interval(low - shift, high + shift, value)
        # By Hoeffding's inequality, the roundings pass each margin with at most its chance.
        risks = 10.0 ** -np.arange(2, 13) if self.scatter else np.zeros(1)
        margins = shift + np.sqrt(self.scatter * -np.log(risks + (risks == 0)) / 2)
        slack = risks + self.missing
        low = max(self._at(level - by) - margin for by, margin in zip(slack, margins, strict=True))
        high = min(self._at(level + by) + margin for by, margin in zip(slack, margins, strict=True))
        return Interval(float(low), float(high), value, confidence=1)

    def tail_mean(self, level: float, std: float) -> Interval:
        """The mean of the lowest returns that make up this share of all."""
        if self.values[0] == -np.inf:
            return Interval(-math.inf, -math.inf, -math.inf, confidence=1)
        edge = self.quantile(level).value
        short = np.maximum(edge - self.values, 0) / level  # Rockafellar and Uryasev, 2000.
        mean = float(self.chances @ short)
        if self.samples:
            from scipy.special import ndtri

            error = math.sqrt(self.chances @ (short - mean) ** 2 / self.samples)
            error = error * ndtri((1 + CONFIDENCE) / 2) if level * self.samples >= 10 else math.inf
        else:  # Each part by Cauchy and Schwarz.
            size = math.hypot(std, edge - self.chances @ self.values) if self.missing else 0.0
            error = math.sqrt(self.scatter / 4 / level) + math.sqrt(self.missing) * size / level
        value, margin = edge - mean, float(error) + self.shift + ROUNDING * (abs(edge) + mean)
        return Interval(value - margin, value + margin, value, CONFIDENCE if self.samples else 1)

    @functools.cached_property
    def _below(self) -> Floats:
        return np.cumsum(self.chances)

    def _at(self, level: float) -> float:
        if level <= 0 or level > 1:
            return math.copysign(math.inf, level - 0.5)
        if level == 1 and not self.missing:
            return float(self.values[-1])
        at = int(np.searchsorted(self._below, level * (1 - ROUNDING)))
        return float(self.values[min(at, len(self.values) - 1)])


def tallied(values: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """The distinct values that are possible, in order, and the chance of each."""
    distinct, which = np.unique(values[chances > 0], return_inverse=True)
    return distinct, np.bincount(which, chances[chances > 0]).astype(float)
