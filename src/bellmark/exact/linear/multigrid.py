"""Krylov steps, each preconditioned by a correction from a smaller chain and two sweeps.

The smaller chain is solved in the same way, by two steps: Notay and Vassilevski's K-cycle (2008).
A step costs a few passes over the chain whatever its shape, so there is no fill to run out of.
"""

import numpy as np

from bellmark.base.arrays import Floats, Indices
from bellmark.compile.jit import lean_kernel
from bellmark.exact.linear import aggregation, gcr
from bellmark.exact.linear.dense import eliminate
from bellmark.exact.linear.equations import Equations
from bellmark.exact.linear.smoothing import LEFT_OUT, add_up, returns_of, smooth
from bellmark.exact.system import span
from bellmark.exact.vectors import dot

ENOUGH = 0.25  # An inner level takes no second step if the first leaves this share.
MOST_LEVELS = 30


class Level:
    """Equations, with the smaller ones below them.

    Args:
        groupings: Each level's groups, from this one down. They are kept from one policy to the
            next, and are added to as needed.
    """

    def __init__(self, equations: Equations, groupings: list[Indices], depth: int = 0) -> None:
        self.equations = equations
        if len(groupings) == depth:
            is_last = depth == MOST_LEVELS
            groupings.append(one_group(equations) if is_last else aggregation.groups_of(equations))
        self._group = group = groupings[depth]
        count = int(group.max(where=group != LEFT_OUT, initial=0)) + 1
        self._coarse = coarse = aggregation.coarsened(equations, group, count)
        self._below = (
            _Dense(coarse) if count <= aggregation.FEWEST else Level(coarse, groupings, depth + 1)
        )
        # A level that is not much smaller than the one above cannot afford a second step.
        self._visits = 2 if 2.5 * coarse.first[-1] <= equations.first[-1] else 1
        self._returns, self._spare = returns_of(equations), np.empty(equations.size)

    def solve(self, b: Floats, share: float, steps: int) -> tuple[Floats, float]:
        return gcr.solve(self.precondition, b, share, steps)

    def precondition(self, b: Floats, x: Floats, image: Floats) -> None:
        """Solve roughly for x, and put the left side in `image`."""
        summed = np.zeros(self._coarse.size)
        add_up(b, self._group, summed)
        coarse, _ = self._below.solve(summed / self._coarse.pace, ENOUGH, self._visits)
        smooth(self.equations, self._returns, b, self._group, coarse, x, image, self._spare)


def one_group(equations: Equations) -> Indices:
    """Enough for a chain that mixes well, whose only slow error is the same in every state."""
    return np.where(equations.leak < aggregation.LEAKY, np.uint32(0), LEFT_OUT)


class _Dense:
    def __init__(self, equations: Equations) -> None:
        self._factors = np.zeros((equations.size, equations.size + 1))
        _factorise(equations, self._factors)

    def solve(self, b: Floats, share: float, steps: int) -> tuple[Floats, float]:
        _substitute(self._factors, b)
        return b, 0.0


@lean_kernel
def _factorise(equations: Equations, factors: Floats) -> None:
    for row in range(len(factors)):
        factors[row, -1] = equations.leak[row]
        for entry in span(equations.first, row):
            factors[row, equations.column[entry]] = equations.chance[entry]
    eliminate(factors, len(factors))


@lean_kernel
def _substitute(factors: Floats, b: Floats) -> None:
    for row in range(len(b)):
        b[row] = (b[row] + dot(factors[row, :row], b[:row])) / factors[row, row]
    for row in range(len(b) - 1, -1, -1):
        b[row] += dot(factors[row, row + 1 : -1], b[row + 1 :])
