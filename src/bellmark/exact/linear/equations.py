"""A chain's equations in the form that multigrid works on."""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.exact.system import System, inverse, span, unsigned


class Equations(NamedTuple):
    """Row i says that x[i] - sum of chance * x[column] = b[i]. No row refers to itself.

    So it is the chain seen only when it moves. `leak` is what a row's chances lack of 1, and is
    kept apart since a subtraction would lose it.
    """

    first: Indices
    middle: Indices  # Each row's earlier columns come before this entry, and later ones from it.
    column: Indices
    chance: Floats
    leak: Floats
    pace: Floats  # What each row was divided by.

    @property
    def size(self) -> int:
        return len(self.leak)


def empty_equations(size: int, entries: int) -> Equations:
    first, middle = np.zeros((2, size + 1), np.uint32)
    rows = first, middle, np.empty(entries, np.uint32), np.empty(entries)
    return Equations(*rows, np.zeros(size), np.zeros(size))


def equations_of(chain: System, order: Indices) -> Equations:
    """Row i belongs to the state ``order[i]``."""
    equations = empty_equations(chain.size, len(chain.next_state) + 1)
    _fill(chain, order, inverse(order), equations)
    return equations


@lean_kernel
def _fill(chain: System, order: Indices, place: Indices, equations: Equations) -> None:
    filled, discount = unsigned(0), chain.discount
    for row in range(len(order)):
        state = order[row]
        begin = unsigned(chain.first_outcome[chain.first_pair[state]])
        end = unsigned(chain.first_outcome[chain.first_pair[state + 1]])
        for is_later in False, True:
            equations.middle[row] = filled
            for outcome in range(begin, end):
                column = place[chain.next_state[outcome]]
                equations.column[filled] = column
                equations.chance[filled] = discount * chain.probability[outcome]
                filled += unsigned(column > row if is_later else column < row)
        equations.first[row + 1] = filled
        normalise(equations, row, 1 - discount if begin < end else 1.0)


@inlined
def normalise(equations: Equations, row: int, leak: float) -> None:
    """Divide a row by its diagonal. One that is never left gets the equation x = 0."""
    pace = leak
    for entry in span(equations.first, row):
        pace += equations.chance[entry]
    scale = 1 / pace if pace > 0 else 0.0
    for entry in span(equations.first, row):
        equations.chance[entry] *= scale
    equations.leak[row], equations.pace[row] = (leak * scale, pace) if pace > 0 else (1.0, 1.0)
