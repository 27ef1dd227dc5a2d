"""What `draw` takes: a mapping, a sequence, or one of SciPy's discrete distributions."""

import functools
import numbers
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.models.labels import unwrapped
from bellmark.models.rounding import ARITHMETIC, is_rounding
from bellmark.models.transitions import SUM_TOLERANCE

Choices = list[tuple[Any, float]]  # Values with their chances, all positive.

REMEMBERED = 10_000


class DrawReader:
    """Lists a distribution's values, and says how much of its tail was cut."""

    def __init__(self, tail: float, max_values: int) -> None:
        self.tail = tail
        self.max_values = max_values
        self.known: dict[Any, tuple[Choices, float]] = {}
        self.worst_sum = 1.0  # Of those so far whose error is not rounding.

    def __copy__(self) -> "DrawReader":
        return DrawReader(self.tail, self.max_values)

    def __call__(self, distribution: Any) -> tuple[Choices, float]:
        if isinstance(distribution, (dict, Mapping)):
            return self._checked(distribution), 0.0
        if isinstance(distribution, np.ndarray) and distribution.ndim:
            distribution = unwrapped(distribution)
        if isinstance(distribution, Sequence) and len(distribution):
            self._check_size(len(distribution))
            return [(value, 1 / len(distribution)) for value in distribution], 0.0
        if not hasattr(distribution, "pmf"):
            raise ModelError(
                "draw takes {value: probability}, a sequence of equally likely values, or a "
                f"discrete SciPy distribution, not {reprlib.repr(distribution)}"
            )
        if (key := _identity(distribution)) not in self.known:
            if len(self.known) == REMEMBERED:
                self.known.clear()
            with np.errstate(divide="ignore"):  # SciPy takes the logarithm of a chance of 0.
                self.known[key] = self._tabulate(*_unshifted(distribution))
        return self.known[key]

    def _checked(self, chances: Mapping[Any, Any], is_complete: bool = False) -> Choices:
        for value, chance in chances.items():
            if not (isinstance(chance, (float, numbers.Real)) and float(chance) >= 0):
                raise ModelError(f"a draw gives {value!r} the probability {chance!r}")
        if abs((total := sum(map(float, chances.values()))) - 1) > SUM_TOLERANCE:
            raise ModelError(f"a draw's probabilities sum to {total:.7g}, not 1")
        is_worst = abs(total - 1) > abs(self.worst_sum - 1) + ARITHMETIC
        if is_worst and not (is_complete or _is_rounded(*chances.values())):
            self.worst_sum = total
        return [(value, float(chance) / total) for value, chance in chances.items() if chance]

    def _tabulate(self, distribution: Any, shift: float) -> tuple[Choices, float]:
        values = self._values(distribution)
        chances = distribution.pmf(values)
        below, above = _outside(distribution, values[0], values[-1])
        chances[0] += below  # The last value kept stands in for all those beyond it.
        chances[-1] += above
        is_complete = _listed_values(distribution) is None  # However SciPy rounds.
        labels = [int(value) if value % 1 == 0 else value for value in (values + shift).tolist()]
        choices = self._checked(dict(zip(labels, chances.tolist(), strict=True)), is_complete)
        return choices, float(below + above)

    def _values(self, distribution: Any) -> Any:
        if (listed := _listed_values(distribution)) is not None:
            return listed + (distribution.support()[0] - listed[0])
        try:
            low, high = map(float, distribution.support())
        except TypeError:
            raise ModelError("draw needs one distribution, such as stats.poisson(5)") from None
        if np.isfinite(low) and distribution.pmf([low, low + 1]).tolist() == [1, 0]:
            return np.array([low])
        if not low <= high or distribution.pmf(middle := distribution.median()) == 0:
            raise ModelError("draw needs a discrete distribution with valid parameters")
        if high - low < self.max_values:
            return np.arange(low, high + 1)
        # Widening a window is safe, where ppf far out in a heavy tail can run out of memory.
        reach = 16
        while max(_outside(distribution, middle - reach, middle + reach)) > self.tail / 2:
            self._check_size(reach := 2 * reach)
        values = np.arange(max(low, middle - reach), min(high, middle + reach) + 1)
        below, above = _outside(distribution, values, values)
        first, last = np.sum(below <= self.tail / 2) - 1, np.sum(above > self.tail / 2)
        return values[first : last + 1]

    def _check_size(self, values: int) -> None:
        if values > self.max_values:
            raise ModelError(
                f"a draw has more than {self.max_values:,} values; cut more of it with a larger "
                "tail=, or raise max_paths="
            )


def _listed_values(distribution: Any) -> Any:
    """The values, before any shift, of a distribution made by ``rv_discrete(values=...)``."""
    return getattr(getattr(distribution, "dist", distribution), "xk", None)


def _outside(distribution: Any, low: Any, high: Any) -> tuple[Any, Any]:
    """The chance of a value below `low`, and of one above `high`."""
    if _listed_values(distribution) is not None:
        return 0.0, 0.0
    survival = distribution.sf if hasattr(distribution, "sf") else distribution.ccdf
    return distribution.cdf(low - 1), survival(high)


def _identity(distribution: Any) -> Any:
    """Equal for two frozen distributions of one SciPy family with the same parameters."""
    family = type(getattr(distribution, "dist", None))
    if family.__module__ != "scipy.stats._discrete_distns":
        return distribution
    return family, unwrapped(distribution.args), unwrapped(sorted(distribution.kwds.items()))


def _unshifted(distribution: Any) -> tuple[Any, float]:
    """Without its ``loc``, if that is a fraction: SciPy then misses values through rounding."""
    if (family := getattr(distribution, "dist", None)) is None:
        return distribution, 0
    shapes, keywords = distribution.args[: family.numargs], dict(distribution.kwds)
    shift = keywords.pop("loc", (*distribution.args[family.numargs :], 0)[0])
    is_fraction = isinstance(shift, numbers.Real) and shift % 1 != 0
    return (family(*shapes, **keywords), float(shift)) if is_fraction else (distribution, 0)


@functools.lru_cache(REMEMBERED)
def _is_rounded(*chances: float) -> bool:
    row = np.array([chance for chance in chances if chance], float)
    return bool(is_rounding(row, np.array([len(row)]), np.abs(row.sum(keepdims=True) - 1)))
