"""BiCGSTAB (van der Vorst, 1992), for chains with more traps than multigrid has groups.

Its residual may rise on the way. So it can find the values of a chain that seldom ends, where
every early step towards them makes the residual worse.
"""

import math

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.compile.jit import lean_kernel
from bellmark.exact.linear.multigrid import Level
from bellmark.exact.vectors import add_multiple, dot, norm


class Bicgstab:
    """A solve in progress. `best` is the x with the least residual, `left` times as long as b."""

    def __init__(self, level: Level, b: Floats) -> None:
        self.best, self.left = np.zeros(len(b)), 1.0
        self._level, self._size = level, norm(b)
        self._residual, self._search = b.copy(), b.copy()
        self._x, self._direction, self._image, self._second = np.zeros((4, len(b)))
        self._shadow = np.random.default_rng(0).normal(size=len(b))
        self._overlap = _dot(self._shadow, b)

    def advance(self, share: float, steps: int) -> bool:
        """Take steps until this share of b is left. Say whether more could be taken."""
        x, residual, direction = self._x, self._residual, self._direction
        for _ in range(steps // 2):
            self._level.precondition(self._search, direction, self._image)
            if not (along := _dot(self._shadow, self._image)):
                return False
            _move(x, residual, stride := self._overlap / along, direction, self._image)
            self._level.precondition(residual, direction, self._second)
            weight = _least_squares(self._second, residual)
            _move(x, residual, weight, direction, self._second)
            if (left := norm(residual) / self._size) < self.left:
                self.best[:], self.left = x, left
            if self.left <= share or not (weight and self._overlap and math.isfinite(left)):
                return False
            before, self._overlap = self._overlap, _dot(self._shadow, residual)
            _turn(
                self._search,
                residual,
                self._overlap / before * stride / weight,
                weight,
                self._image,
            )
        return True


@lean_kernel
def _dot(one: Floats, other: Floats) -> float:
    return dot(one, other)


@lean_kernel
def _least_squares(image: Floats, residual: Floats) -> float:
    length = dot(image, image)
    return dot(image, residual) / length if length > 0 else 0.0


@lean_kernel
def _move(x: Floats, residual: Floats, stride: float, direction: Floats, image: Floats) -> None:
    add_multiple(x, stride, direction)
    add_multiple(residual, -stride, image)


@lean_kernel
def _turn(search: Floats, residual: Floats, keep: float, weight: float, image: Floats) -> None:
    for row in range(len(search)):
        search[row] = residual[row] + keep * (search[row] - weight * image[row])
