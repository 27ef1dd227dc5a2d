"""A chain's exact values by multifrontal elimination, whose cost is known before it starts.

Each front gathers its states' equations into a dense block, eliminates them, and adds what that
leaves of its border to its parent's block (Duff and Reid, 1983). As in `elimination`, pivots are
sums of chances to move on, so no accuracy is lost however seldom the chain ends.
"""

import itertools
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.exact.linear import dense
from bellmark.exact.linear.dissection import NO_PARENT, Fronts, dissect
from bellmark.exact.structure.components import components
from bellmark.exact.system import System, signed, span

SET_UP = 12  # Passes over the chain that it takes to get as far as the first cut.
CHUNK = 3e8  # Products between two looks for Ctrl-C.
MOST_ENTRIES = 6e7  # Of the factor.
CONSTANT, ESCAPE = -2, -1  # A block's last two columns.


class Moves(NamedTuple):
    """A chain's chances, by the state that they lead to."""

    first: Indices
    source: Indices
    chance: Floats


class Storage(NamedTuple):
    pool: Floats  # The blocks on the way from a root to the front in hand.
    offset: Counts  # Where each front's block begins in the pool.
    factor: Floats  # The eliminated rows.
    first_row: Counts  # Where each front's begin.
    local: Indices  # Each state's row and column in one block.


class Factorisation:
    """The plan for any chain that makes only moves which a system can make.

    Attributes:
        work: What it costs, in passes over one transition. Planning stops once that is over the
            budget, and it is then only a lower bound.
    """

    def __init__(self, system: System, budget: float) -> None:
        self.work = float(SET_UP * system.transitions)
        if self.work > budget:
            return
        parts = components(system)
        self._label, (self._fronts, work) = parts.label, dissect(system, parts, budget - self.work)
        entries = self._fronts.pivots @ (self._fronts.widths + 2)
        self.work += work if entries <= MOST_ENTRIES else np.inf

    @property
    def repeated_work(self) -> float:
        """The part of the work that each further chain takes."""
        return self._fronts.work

    def values(self, chain: System) -> Floats:
        """The values of a chain that is discounted, or sure to end."""
        fronts, moves = self._fronts, _moves(chain)
        pivots, widths, values = fronts.pivots, fronts.widths, np.zeros(chain.size)
        first_row = np.append(0, np.cumsum(pivots * (widths + 2)))
        offset, local = np.empty(len(pivots), np.int64), np.empty(chain.size, np.uint32)
        pool = np.zeros(_stack(fronts.parent, widths * (widths + 2), offset))
        storage = Storage(pool, offset, np.empty(first_row[-1]), first_row, local)
        cuts = np.flatnonzero(np.diff(np.cumsum(pivots * widths**2) // CHUNK)) + 1
        for stop, start in itertools.pairwise([len(pivots), *cuts[::-1].tolist(), 0]):
            _eliminate(chain, self._label, moves, fronts, storage, values, start, stop)
        return values


def _moves(chain: System) -> Moves:
    into = chain.matrix().tocsc()
    return Moves(into.indptr.astype(np.uint32), chain.owners()[into.indices], into.data)


@lean_kernel
def _stack(parent: Counts, room: Counts, offset: Counts) -> int:
    """Put each block behind its parent's, and give the room that all need."""
    most = 0
    for front in range(len(parent)):
        above = parent[front]
        offset[front] = 0 if above == NO_PARENT else offset[above] + room[above]
        most = max(most, offset[front] + room[front])
    return most


@lean_kernel
def _eliminate(
    chain: System,
    label: Indices,
    moves: Moves,
    fronts: Fronts,
    storage: Storage,
    values: Floats,
    start: int,
    stop: int,
) -> None:
    for front in range(stop - 1, start - 1, -1):
        width, pivots = (
            _locate(fronts, front, storage.local),
            fronts.end[front] - fronts.begin[front],
        )
        entries = storage.pool[storage.offset[front] :][: width * (width + 2)]
        block = entries.reshape((width, width + 2))
        _assemble(chain, label, moves, fronts, front, storage.local, values, block)
        dense.eliminate(block, pivots)
        kept = storage.factor[storage.first_row[front] : storage.first_row[front + 1]]
        for at in range(len(kept)):
            kept[at] = entries[at]
        if fronts.parent[front] == NO_PARENT:
            _substitute(fronts, storage, front, values)
        else:
            _pass_on(fronts, storage, front, block[pivots:, pivots:])
        for at in range(len(entries)):
            entries[at] = 0


@inlined
def _locate(fronts: Fronts, front: int, local: Indices) -> int:
    """Note the place of each state in a front's block, and count them."""
    count = 0
    for state in fronts.order[fronts.begin[front] : fronts.end[front]]:
        local[state], count = count, count + 1
    for at in span(fronts.first_border, front):
        local[fronts.border[at]], count = count, count + 1
    return count


@inlined
def _assemble(
    chain: System,
    label: Indices,
    moves: Moves,
    fronts: Fronts,
    front: int,
    local: Indices,
    values: Floats,
    block: Floats,
) -> None:
    """Add the moves that no earlier front has taken. Earlier components have their values."""
    for row, state in enumerate(fronts.order[fronts.begin[front] : fronts.end[front]]):
        pair = chain.first_pair[state]
        if pair == chain.first_pair[state + 1]:
            block[row, ESCAPE] = 1
            continue
        block[row, CONSTANT] += chain.reward[pair]
        block[row, ESCAPE] += 1 - chain.discount
        for outcome in span(chain.first_outcome, pair):
            target, chance = chain.next_state[outcome], chain.discount * chain.probability[outcome]
            if label[target] != label[state]:
                block[row, CONSTANT] += chance * values[target]
                block[row, ESCAPE] += chance
            elif signed(fronts.place[target]) >= fronts.begin[front]:
                block[row, local[target]] += chance
        for move in span(moves.first, state):
            source = moves.source[move]
            if signed(fronts.place[source]) >= fronts.end[front] and label[source] == label[state]:
                block[local[source], row] += chain.discount * moves.chance[move]


@inlined
def _pass_on(fronts: Fronts, storage: Storage, front: int, left: Floats) -> None:
    """Add what is left of the border's rows to the parent's block."""
    parent, local = fronts.parent[front], storage.local
    border = fronts.border[fronts.first_border[front] : fronts.first_border[front + 1]]
    stride = _locate(fronts, parent, local) + 2
    for row in range(len(border)):
        onto = storage.pool[storage.offset[parent] + signed(local[border[row]]) * stride :][:stride]
        for column in range(len(border)):
            onto[local[border[column]]] += left[row, column]
        onto[CONSTANT] += left[row, CONSTANT]
        onto[ESCAPE] += left[row, ESCAPE]


@inlined
def _substitute(fronts: Fronts, storage: Storage, root: int, values: Floats) -> None:
    """Find the values of a root's whole component, from the last state back."""
    for front in range(root, len(fronts.parent)):
        if front > root and fronts.parent[front] == NO_PARENT:
            return
        pivots = fronts.order[fronts.begin[front] : fronts.end[front]]
        border = fronts.border[fronts.first_border[front] : fronts.first_border[front + 1]]
        for at in range(len(pivots) - 1, -1, -1):
            row = storage.factor[storage.first_row[front] + at * (len(pivots) + len(border) + 2) :]
            value = row[len(pivots) + len(border)]
            for later in range(at + 1, len(pivots)):
                value += row[later] * values[pivots[later]]
            for later in range(len(border)):
                value += row[len(pivots) + later] * values[border[later]]
            values[pivots[at]] = value
