"""Look states up by their places on a grid, where their parts are small whole numbers or objects.

That is quicker than hashing, and keeps neighbours together in memory. States that are off the
grid are looked up in the pool.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.compile.partial import instructions as op
from bellmark.compile.pool import ABSENT, Pool

SAMPLE = 500
FEW_PLACES = 2**21  # A grid may have so many, or else so many for each state:
SPARSEST = 24
_SCALE, _LOW, _HIGH, _STRIDE, _AXIS = range(5)


class Grid(NamedTuple):
    axes: Floats  # For each word of a key. The first is its header, and so has one value.
    numbers: Indices  # Of the state at each place, plus 1; or else 0.

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(_AXIS), np.zeros(0, np.uint32))

    def around(self, pool: Pool) -> Self:
        """This grid, or another if most of the pool's states would be better served by that."""
        keys = _commonest_keys(pool)
        scale = np.where(keys.min(axis=0) >= op.HANDLE, 1 / op.HANDLE, 1)
        keys = keys * scale
        if not np.all((keys == np.floor(keys)) & (np.abs(keys) < 2**32)):
            return self
        low, high, old = keys.min(axis=0), keys.max(axis=0) + 1, self.axes.reshape(-1, _AXIS)
        if np.array_equal(old[:, _SCALE], scale) and old[0, _LOW] == low[0]:
            if np.all((old[:, _LOW] <= low) & (high <= old[:, _HIGH])):
                return self
            margin = np.floor((high - low) / 3)  # An axis that has grown will grow again.
            low = np.where(low < old[:, _LOW], low - margin * (scale == 1), old[:, _LOW])
            high = np.where(high > old[:, _HIGH], high + margin, old[:, _HIGH])
        places = math.prod(sizes := (high - low).astype(int).tolist())
        if places > max(FEW_PLACES, SPARSEST * pool.size):
            return self
        axes = np.column_stack([scale, low, high, places / np.cumprod(sizes)])
        return type(self)(axes.ravel(), np.zeros(places, np.uint32))

    def mark(self, pool: Pool, begin: int) -> None:
        """Enter the pool's states from this one on."""
        if len(self.numbers):
            in_order = np.array([*range(1, len(self.axes) // _AXIS + 1), op.END], np.uint32)
            _mark(self, pool.words.view(float), pool.first[: pool.size], begin, in_order)


def _commonest_keys(pool: Pool) -> Floats:
    """Those of a sample of the states that have its commonest header, as the rows of a table."""
    spread = np.random.default_rng(0).integers(pool.size, size=SAMPLE)
    first = pool.first[np.append(spread, np.arange(max(pool.size - SAMPLE, 0), pool.size))]
    words = pool.words.view(float)
    headers, counts = np.unique(words[first], return_counts=True)
    header = headers[counts.argmax()]
    return words[first[words[first] == header, None] + np.arange(int(header) % op.KEY_LENGTHS)]


@lean_kernel
def _mark(grid: Grid, words: Floats, first: Counts, begin: int, in_order: Indices) -> None:
    for state in range(begin, len(first)):
        place = place_of(grid, in_order, 0, words, first[state] - 1)
        if place != ABSENT:
            grid.numbers[place] = state + 1


@inlined
def place_of(grid: Grid, operands: Indices, begin: int, registers: Floats, shift: int) -> int:
    """The place of the key in a list of registers, which are numbered from `shift`; or ABSENT."""
    place, at = 0.0, np.uint64(0)
    while True:
        register, axis = operands[np.uint64(begin) + at], np.uint64(_AXIS) * at
        if register == op.END:
            return int(place)
        x = registers[np.uint64(shift + np.int64(register))] * grid.axes[axis + np.uint64(_SCALE)]
        low, high = grid.axes[axis + np.uint64(_LOW)], grid.axes[axis + np.uint64(_HIGH)]
        if not (low <= x < high and x == np.floor(x)):
            return ABSENT
        place, at = place + (x - low) * grid.axes[axis + np.uint64(_STRIDE)], at + np.uint64(1)
