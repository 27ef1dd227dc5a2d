"""Stationary weights by taking states out one by one (Grassmann, Taksar and Heyman, 1985).

It never subtracts, so the smallest shares keep their digits. Each class is numbered breadth
first and emptied from its far end, which fills in only a band and the columns of far jumps back.
"""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel, summing
from bellmark.exact.chains.moves import Moves
from bellmark.exact.system import signed, span, unsigned

MOST_ENTRIES = 100_000_000  # Of the band.
CHUNK = 3e8  # Multiplications in one call of a kernel, so that Ctrl-C is answered.
HUGE = 2.0**256  # Weights may differ by more than floating point spans, so they are rescaled.
LEAST_PIVOT = 1e-200


class Order(NamedTuple):
    state: Indices  # By place.
    place: Indices  # By state; 0 if it has none. Places count from 1.
    reach: Counts  # The last place that this one, or any before it, leads to.


class Factor(NamedTuple):
    """Each row as it is when all later places have been taken out."""

    onward: Floats  # To each later place up to its reach, when that was taken out. Last first.
    pivot: Floats  # The chance of moving to an earlier place.
    near: Floats  # Given that, the chances of a run of places that ends just before the row.
    near_end: Counts  # Rows are stored from the last, so row i's begins at near_end[i + 1].
    far: Floats  # The same for places that lie further back.
    far_place: Indices
    far_end: Counts
    listed: Indices  # For each place, the last row that has it among its far ones.
    row: Floats  # The row being reduced, spread out.


def censored_weights(moves: Moves, states: Indices, budget: float) -> Floats | None:
    """Weights in proportion to the shares within whole classes, or None if past the budget."""
    count = len(states) + 2
    order = Order(np.zeros(count, np.uint32), np.zeros(moves.size, np.uint32), np.zeros(count, int))
    entries, width = _number(moves, states, order, float(budget))
    if not 0 <= entries <= MOST_ENTRIES:
        return None
    room, far_room = min(4 * entries, count * 2 * width) + 4 * width + 1, 2 * entries + 2 * count
    factor = Factor(
        *(np.empty(entries), np.zeros(count), np.empty(room), np.zeros(count, int)),
        *(np.empty(far_room), np.empty(far_room, np.uint32), np.zeros(count, int)),
        *(np.zeros(count, np.uint32), np.zeros(count)),
    )
    place, filled, budget = count - 2, 0, 3 * budget
    while place:
        place, filled = _take_out(
            moves, order, factor, 2 * width, place, filled, min(budget, CHUNK)
        )
        if place < 0 or (place and (budget := budget - CHUNK) <= 0):
            return None
    weights = np.zeros(moves.size)
    _put_back(order, factor, factor.near_end, weights)
    return weights


@lean_kernel
def _number(moves: Moves, states: Indices, order: Order, budget: float) -> tuple[int, int]:
    """Gives the band's size, which is -1 if it looks too costly, and its greatest width."""
    found = head = entries = widest = 0
    for root in states:
        if order.place[root]:
            continue
        found += 1
        order.state[found], order.place[root] = root, found
        while head < found:
            head += 1
            for move in span(moves.first, order.state[head]):
                target = moves.next_state[move]
                if not order.place[target]:
                    found += 1
                    order.state[found], order.place[target] = target, found
            order.reach[head], width = found, found - head
            entries, widest, budget = entries + width, max(widest, width), budget - width * width
            if budget < 0:
                return -1, 0
    return entries, widest


@lean_kernel
def _take_out(
    moves: Moves, order: Order, factor: Factor, width: int, last: int, filled: int, budget: float
) -> tuple[int, int]:
    """Gives the place to go on from, or -1 if there is no room, and how far `onward` is filled."""
    row = factor.row
    for place in range(last, 0, -1):
        low, end = place, factor.far_end[place + 1]
        if budget < 0:
            return place, filled
        if factor.near_end[place + 1] + width > len(factor.near) or end + place > len(factor.far):
            return -1, filled
        for move in span(moves.first, order.state[place]):
            column = signed(order.place[moves.next_state[move]])
            low, end = _add(factor, place, column, moves.probability[move], width, low, end)
        for later in range(order.reach[place], place, -1):
            chance = factor.onward[filled] = row[later]
            row[later], filled = 0, filled + 1
            if chance > 0:
                begin, length = factor.near_end[later + 1], _run_length(factor, later)
                _add_run(row, later - length, chance, factor.near, begin, length)
                low, budget = min(low, later - length), budget - length
                for at in range(factor.far_end[later + 1], factor.far_end[later]):
                    column, share = signed(factor.far_place[at]), chance * factor.far[at]
                    low, end = _add(factor, place, column, share, width, low, end)
                    budget -= 5
        _store(factor, place, low, end)
    return 0, filled


@inlined
def _run_length(factor: Factor, place: int) -> int:
    return factor.near_end[place] - factor.near_end[place + 1]


@inlined
def _add(
    factor: Factor, place: int, column: int, chance: float, width: int, low: int, end: int
) -> tuple[int, int]:
    """Add to the row. Gives where its run now begins, and where its list of far places ends."""
    factor.row[unsigned(column)] += chance
    if column >= place - width:
        return min(low, column), end
    if factor.listed[column] == place:
        return low, end
    factor.listed[column], factor.far_place[end] = place, column
    return low, end + 1


@summing
def _add_run(row: Floats, to: int, times: float, source: Floats, begin: int, length: int) -> None:
    for at in range(unsigned(length)):
        row[unsigned(to) + at] += times * source[unsigned(begin) + at]


@inlined
def _store(factor: Factor, place: int, low: int, end: int) -> None:
    row, pivot, begin = factor.row, 0.0, factor.near_end[place + 1]
    for column in range(low, place):
        pivot += row[unsigned(column)]
    for at in range(factor.far_end[place + 1], end):
        pivot += row[factor.far_place[at]]
    factor.pivot[place] = pivot = max(pivot, LEAST_PIVOT)
    for column in range(low, place):
        factor.near[unsigned(begin + column - low)] = row[unsigned(column)] / pivot
        row[unsigned(column)] = 0
    for at in range(factor.far_end[place + 1], end):
        factor.far[at], row[factor.far_place[at]] = row[factor.far_place[at]] / pivot, 0
    row[place], factor.near_end[place], factor.far_end[place] = 0, begin + place - low, end


@lean_kernel
def _put_back(order: Order, factor: Factor, scales: Counts, weights: Floats) -> None:
    """Each place's weight is what flows into it from earlier ones, over its pivot."""
    inflow, left, root, scale, top = factor.row, len(factor.onward), 1, 0, 0
    for place in range(1, len(inflow) - 1):
        reach = order.reach[place]
        weight = 1.0 if place == root else inflow[place] / factor.pivot[place]
        if not 1 / HUGE < weight < HUGE:
            largest = weight
            for later in range(place + 1, reach + 1):
                largest = max(largest, inflow[later])
            shift = int(np.log2(largest + LEAST_PIVOT) / np.log2(HUGE))
            weight, scale = weight * _power(-shift), scale + shift
            for later in range(place + 1, reach + 1):
                inflow[later] *= _power(-shift)
        for later in range(place + 1, reach + 1):
            left -= 1
            inflow[unsigned(later)] += weight * factor.onward[unsigned(left)]
        weights[order.state[place]], scales[place], top = weight, scale, max(top, scale)
        if reach == place:  # The class is complete.
            for member in range(root, place + 1):
                weights[order.state[member]] *= _power(scales[member] - top)
            root, scale, top = place + 1, 0, 0


@inlined
def _power(exponent: int) -> float:
    return 1.0 if exponent == 0 else 0.0 if exponent < -4 else HUGE ** float(exponent)
