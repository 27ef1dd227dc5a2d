"""A chain's exact values by Gaussian elimination, one strongly connected component at a time.

Each component is renumbered breadth first, which finds narrow bands whatever the user's
numbering. Pivots are sums of chances to move on, never differences (Grassmann, Taksar and
Heyman, 1985), so a chance of 1e-12 of ending loses no accuracy.
"""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel, outlined
from bellmark.exact.structure.components import Components, components
from bellmark.exact.system import System, signed, span, unsigned

MOST_WORK = 5e8  # Multiplications in one call, so that Ctrl-C is answered.
FIRST_ROOM = 500_000  # Entries of a factor that are allowed for before they prove needed.
SOLVED, TOO_COSTLY, OUT_OF_ROOM = range(3)


class Factor(NamedTuple):
    """Row i says that value[i] = constant[i] + weight * value[column], summed over later ones."""

    member: Indices  # The state of each row.
    place: Indices  # For each state, 1 more than its place in the breadth-first queue.
    first: Indices
    listed: Indices  # For each column, 1 more than the last row that has it.
    column: Indices
    weight: Floats
    constant: Floats
    escape: Floats  # Each row's chance of leaving the component, discounting included.
    row: Floats  # The row being reduced, spread out.


def eliminate(chain: System, budget: float) -> Floats | None:
    """The chain's values, or None if they would take more multiplications than the budget.

    Undiscounted, a class that is never left is worth 0 if it pays nothing, -inf if it only
    loses, and NaN otherwise.
    """
    parts, budget = components(chain), float(min(budget, MOST_WORK))
    rows = int((parts.first[1:] - parts.first[:-1]).max())
    room, values = min(rows * rows // 2, 4 * rows + FIRST_ROOM) + 2 * rows, np.zeros(chain.size)
    while True:
        member, first, listed = np.zeros((3, rows + 1), np.uint32)
        place, column = np.zeros(chain.size, np.uint32), np.empty(room, np.uint32)
        factor = Factor(member, place, first, listed, column, np.empty(room), *np.zeros((3, rows)))
        outcome = _solve(chain, parts, factor, budget, values)
        if outcome != OUT_OF_ROOM or room > budget / 8:
            return values if outcome == SOLVED else None
        room *= 4


@lean_kernel
def _solve(chain: System, parts: Components, factor: Factor, budget: float, values: Floats) -> int:
    for part in range(len(parts.first) - 1):
        root = parts.order[parts.first[part]]
        size = signed(parts.first[part + 1] - parts.first[part])
        if size == 1:
            values[root] = _lone_value(chain, root, values)
            continue
        if not _renumber(chain, parts.label, root, size, factor, budget):
            return TOO_COSTLY
        for row in range(size):
            budget -= _reduce(chain, parts.label, row, size, factor, values)
            if budget < 0:
                return TOO_COSTLY
            if factor.first[row + 1] + size > len(factor.column):
                return OUT_OF_ROOM
        for row in range(size - 1, -1, -1):
            value = factor.constant[row]
            for entry in span(factor.first, row):
                value += factor.weight[entry] * values[factor.member[factor.column[entry]]]
            values[factor.member[row]] = value
    return SOLVED


@inlined
def _lone_value(chain: System, state: int, values: Floats) -> float:
    total, escape = 0.0, 1 - chain.discount
    for pair in span(chain.first_pair, state):
        total = chain.reward[pair]
        for outcome in span(chain.first_outcome, pair):
            if chain.next_state[outcome] != state:
                total += (
                    chain.discount * chain.probability[outcome] * values[chain.next_state[outcome]]
                )
                escape += chain.discount * chain.probability[outcome]
    if escape == 0:
        return 0.0 if total == 0 else -np.inf if total < 0 else np.nan
    return total / escape


@outlined
def _renumber(
    chain: System, label: Indices, root: int, size: int, factor: Factor, budget: float
) -> bool:
    """Order the rows farthest from the root first, and say whether the band looks affordable."""
    factor.member[size - 1], factor.place[root], found = root, 1, 1
    for head in range(size):
        pair = chain.first_pair[factor.member[size - 1 - head]]
        for outcome in span(chain.first_outcome, pair):
            target = chain.next_state[outcome]
            if label[target] == label[root] and factor.place[target] == 0:
                found += 1
                factor.member[size - found], factor.place[target] = target, found
        factor.listed[head] = 0
        budget -= (found - head) ** 2 / 2
        if budget < 0:
            return False
    return True


@inlined
def _reduce(
    chain: System, label: Indices, row: int, size: int, factor: Factor, values: Floats
) -> int:
    """Substitute all earlier rows into this one, store it, and return the work done."""
    state, spread = factor.member[row], factor.row
    pair, end, lowest = chain.first_pair[state], signed(factor.first[row]), row
    constant, escape = chain.reward[pair], 1 - chain.discount
    for outcome in span(chain.first_outcome, pair):
        target, chance = chain.next_state[outcome], chain.discount * chain.probability[outcome]
        if label[target] == label[state]:
            column = size - signed(factor.place[target])
            end, lowest = _add(factor, row, column, chance, end), min(lowest, column)
        else:
            constant, escape = constant + chance * values[target], escape + chance

    work = row - lowest
    for earlier in range(lowest, row):
        chance = spread[earlier]
        if chance != 0:
            spread[earlier] = 0
            constant += chance * factor.constant[earlier]
            escape += chance * factor.escape[earlier]
            for entry in span(factor.first, earlier):
                column = signed(factor.column[entry])
                end, work = _add(factor, row, column, chance * factor.weight[entry], end), work + 1

    spread[row], factor.first[row + 1], pivot = 0, end, escape
    for entry in span(factor.first, row):
        pivot += spread[factor.column[entry]]
    for entry in span(factor.first, row):
        factor.weight[entry], spread[factor.column[entry]] = spread[factor.column[entry]] / pivot, 0
    factor.escape[row] = escape / pivot
    factor.constant[row] = constant / pivot if pivot != 0 else _endless(chain, factor, size)
    return work


@inlined
def _add(factor: Factor, row: int, column: int, chance: float, end: int) -> int:
    factor.row[unsigned(column)] += chance
    if column > row and factor.listed[unsigned(column)] != row + 1:
        factor.listed[column], factor.column[end] = row + 1, column
        return end + 1
    return end


@outlined
def _endless(chain: System, factor: Factor, size: int) -> float:
    value = 0.0
    for row in range(size):
        reward = chain.reward[chain.first_pair[factor.member[row]]]
        value += 0.0 if reward == 0 else -np.inf if reward < 0 else np.nan
    return value
