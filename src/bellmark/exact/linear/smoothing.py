"""A rough solve of a chain's equations in two sweeps, by incomplete elimination.

Only the diagonal is changed by it (DILU; Meijerink and van der Vorst, 1977). So it costs what
Gauss-Seidel does, but also allows for the moves that come straight back.
"""

import numpy as np

from bellmark.base.arrays import Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.exact.linear.equations import Equations
from bellmark.exact.system import TINY, span, unsigned

LEFT_OUT = np.uint32(2**32 - 1)  # The group of a row whose error is taken to be 0.
WEAK, LONG = 0.02, 32  # A way back is not sought with less chance, or in a longer row.


def returns_of(equations: Equations) -> Floats:
    """How often each row is expected to be in, counting returns by way of earlier ones."""
    returns = np.ones(equations.size)
    _invert_pivots(equations, returns)
    return returns


@lean_kernel
def _invert_pivots(equations: Equations, pivots: Floats) -> None:
    column, chance = equations.column, equations.chance
    for row in range(unsigned(len(pivots))):
        least = equations.leak[row] + TINY  # Rounding must not cancel the whole pivot.
        for entry in _later(equations, row):
            least += chance[entry]
        pivots[row] = 1 / max(pivots[row], least)
        for entry in _later(equations, row):
            onward, later = chance[entry] * pivots[row], column[entry]
            if onward > WEAK and len(_earlier(equations, later)) <= LONG:
                for back in _earlier(equations, later):
                    pivots[later] -= onward * chance[back] if column[back] == row else 0.0


@lean_kernel
def add_up(b: Floats, group: Indices, coarse: Floats) -> None:
    for row in range(len(b)):
        if group[row] != LEFT_OUT:
            coarse[group[row]] += b[row]


@lean_kernel
def smooth(
    equations: Equations,
    returns: Floats,
    b: Floats,
    group: Indices,
    coarse: Floats,
    x: Floats,
    image: Floats,
    carried: Floats,
) -> None:
    """Start x at its group's value and sweep there and back. Put the left side in `image`."""
    column, chance, change = equations.column, equations.chance, image
    for row in range(unsigned(len(x))):
        x[row] = coarse[group[row]] if group[row] != LEFT_OUT else 0.0
    for row in range(unsigned(len(x))):
        here = x[row]
        left = b[row] - equations.leak[row] * here
        for entry in span(equations.first, row):
            left += chance[entry] * (x[column[entry]] - here)
        change[row] = left * returns[row]
        x[row] = here + change[row]
    for back in range(len(x) - 1, -1, -1):
        row, later = unsigned(back), 0.0
        for entry in _later(equations, row):
            later += chance[entry] * change[column[entry]]
        carried[row] = later * returns[row]
        change[row] += carried[row]
    for row in range(unsigned(len(x))):
        x[row] += carried[row]
        total = b[row] + change[row] * (1 - 1 / returns[row])
        for entry in _earlier(equations, row):
            total -= chance[entry] * carried[column[entry]]
        image[row] = total


@inlined
def _earlier(equations: Equations, row: int) -> range:
    return range(unsigned(equations.first[row]), unsigned(equations.middle[row]))


@inlined
def _later(equations: Equations, row: int) -> range:
    return range(unsigned(equations.middle[row]), unsigned(equations.first[row + unsigned(1)]))
