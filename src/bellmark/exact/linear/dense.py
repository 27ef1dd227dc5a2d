"""Gaussian elimination that never subtracts, on a dense block of a chain's equations.

Row i holds its chances of moving to each other row's state. More columns may follow those, of
which the last is its chance of escaping them all. The diagonal is ignored.
"""

from bellmark.base.arrays import Floats
from bellmark.compile.jit import inlined, summing
from bellmark.exact.system import TINY, unsigned
from bellmark.exact.vectors import add_multiple

PANEL = 4  # Pivots that are applied together, so that each row is read a quarter as often.


@inlined
def eliminate(block: Floats, pivots: int) -> None:
    """Take the first states out of all later rows.

    Their own rows are divided by their chance to move on, which is left on the diagonal. Each
    column below it keeps the multiple of that row which was added.
    """
    size = len(block)
    for first in range(0, pivots, PANEL):
        last = min(first + PANEL, pivots)
        for row in range(first, last):
            _apply(block, row, first, row)
            onward = block[row, row + 1 :]
            block[row, row] = moving = total(onward[: size - row - 1]) + onward[-1] or TINY
            for at in range(len(onward)):
                onward[at] /= moving
        for row in range(last, size):
            _apply(block, row, first, last)


@inlined
def _apply(block: Floats, row: int, first: int, last: int) -> None:
    """Substitute some finished rows into a later one."""
    mine, moves = block[row], False
    for pivot in range(first, last):
        moves |= mine[pivot] != 0
        for later in range(pivot + 1, last):
            mine[later] += mine[pivot] * block[pivot, later]
    if moves and last - first == PANEL:
        _add_four(block, row, first)
    elif moves:
        for pivot in range(first, last):
            add_multiple(mine[last:], mine[pivot], block[pivot, last:])


@summing
def _add_four(block: Floats, row: int, first: int) -> None:
    mine, one, two = block[row], block[first], block[first + 1]
    three, four = block[first + 2], block[first + 3]
    a, b, c, d = mine[first], mine[first + 1], mine[first + 2], mine[first + 3]
    for at in range(unsigned(first + PANEL), unsigned(len(mine))):
        mine[at] += a * one[at] + b * two[at] + c * three[at] + d * four[at]


@summing
def total(terms: Floats) -> float:
    result = 0.0
    for at in range(len(terms)):
        result += terms[at]
    return result
