"""A range that holds a true value."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from bellmark.base.figures import figure

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Interval:
    """Where a true value lies. It unpacks as ``low, high``.

    Attributes:
        value: The best estimate, or NaN if there is none.
        confidence: The least chance that the ends hold the true value; 1 if that is proven.

    Examples:
        >>> low, high = bm.solve(bm.problems.forest()).interval
        >>> high - low < 1e-6
        True
    """

    low: float
    high: float
    value: float = math.nan
    confidence: float = CONFIDENCE

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))

    def __getitem__(self, end: int) -> float:
        return (self.low, self.high)[end]

    def __str__(self) -> str:
        kind = "proven" if self.confidence == 1 else f"{100 * self.confidence:g}% interval"
        ends = f"{kind} {figure(self.low)} to {figure(self.high)}"
        return ends if math.isnan(self.value) else f"{figure(self.value)} ({ends})"
