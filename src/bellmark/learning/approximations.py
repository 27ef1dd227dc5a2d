"""Powers and exponentials from tables, as a call of `pow` or `exp` takes longer than a whole step.

Both use only sums and products, so compiled and plain Python give the same bits.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.compile.jit import inlined, record
from bellmark.learning.engine.state import Saved

u64 = np.uint64

PIECES = 64  # Between one power of two and the next.
WITHIN = u64(46)  # How many of a float's bits say where in its piece it lies.
FIRST = u64(1023 * PIECES)  # What the other bits are in 1.0.
_CUBIC = np.dtype([(term, float) for term in "abcd"], align=True)

NEGLIGIBLE = 40  # exp(-40) is below the resolution of a random number.
_TERMS = tuple(1 / (32**n * math.factorial(n)) for n in range(6))
_DECAYS = np.append(np.float_power(np.e, -np.arange(32 * NEGLIGIBLE) / 32), 0.0)


@record
class Spline(NamedTuple):
    """Cubic pieces of a function of a count, which widen as the count grows.

    Below 128 every count begins a piece, so its value is exact.
    """

    cubics: Any  # A record of _CUBIC for each piece.
    floor: float

    def at(self, n: float) -> float:
        bits = np.float64(n + 1).view(u64)
        piece, t = (bits >> WITHIN) - FIRST, float(np.int64(bits & ((u64(1) << WITHIN) - u64(1))))
        cubic = self.cubics[piece]
        return max(self.floor, cubic.a + t * (cubic.b + t * (cubic.c + t * cubic.d)))

    def saved(self) -> Saved:
        return {}


def fit_cubics(function: Callable[[Floats], Floats]) -> Any:
    """A `Spline`'s pieces, by Newton's forward differences on four even points of each."""
    places = 1 + (np.arange(PIECES) + np.arange(4)[:, None, None] / 3) / PIECES
    values = function(np.ldexp(places, np.arange(64)[:, None]).reshape(4, -1) - 1)
    a, b, c, d = (np.diff(values, order, axis=0)[0] for order in range(4))
    unit = 3 / 2 ** int(WITHIN)
    terms = a, (b - c / 2 + d / 3) * unit, (c - d) / 2 * unit**2, d / 6 * unit**3
    return np.rec.fromarrays(terms, dtype=_CUBIC)


@inlined
def decay(x: float) -> float:
    """``exp(-abs(x))`` to 13 digits. It is 0 where that is negligible, and for NaN."""
    x = min(32.0 * NEGLIGIBLE, abs(32 * x))
    nearest = np.rint(x)
    r = nearest - x  # In 32nds.
    square = r * r
    low, middle, high = 1 + r * _TERMS[1], _TERMS[2] + r * _TERMS[3], _TERMS[4] + r * _TERMS[5]
    series = (low + square * middle) + square * square * high
    return _DECAYS[np.uint32(nearest)] * series
