"""Stationary weights of a chain that is too wide to eliminate and too slow to sweep.

Sweeps pass each state's surplus of inflow on. What they leave is the surplus of whole groups,
which a smaller chain of the groups passes on in the same way (Horton and Leutenegger, 1994).
Within a group, flows are taken to keep their present proportions.
"""

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.base.progress import Progress
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.exact.chains.grouping import FEWEST, grouped, groups_of
from bellmark.exact.chains.moves import Moves, advanced
from bellmark.exact.chains.visits import add_exactly
from bellmark.exact.linear import gcr
from bellmark.exact.system import TINY, span, unsigned
from bellmark.exact.vectors import add_multiple

ACCURACY = 1e-10  # What the last correction of a class's shares may come to.
STEPS, MOST_ROUNDS = 8, 40
BOLDNESS = 1.7  # Groups understate a drift, so early rounds raise their verdict to this power.
SETTLED = 1e-2  # After a change this small, the proportions are good enough to keep.
FLOOR = 1e-100  # Of the largest flow. It keeps every group within reach.


def balanced_weights(moves: Moves, label: Indices, weights: Floats) -> Floats | None:
    """Correct positive weights of whole classes until as much flows out of each state as in."""
    is_kept, groupings = weights > 0, list[Indices]()
    alone = np.arange(moves.size, dtype=np.uint32)
    jumps, pace = grouped(moves, is_kept.astype(float), alone, moves.size)

    def as_shares(flows: Floats) -> Floats:
        shares = np.divide(np.abs(flows), pace, out=1.0 * is_kept, where=pace > 0)
        return shares / np.maximum(np.bincount(label, shares), TINY)[label]

    level = _Level(jumps, weights * pace, groupings, BOLDNESS)
    for _ in range(len(groupings) + 1):
        level = _Level(jumps, level.flows, groupings, BOLDNESS)
    shares, earlier, change = as_shares(level.flows), np.inf, np.inf
    with Progress("Evaluating") as progress:
        for _ in range(MOST_ROUNDS):
            before = shares
            if is_stalled := change > earlier / 2:
                groupings.clear()  # They were chosen for flows that were far off.
            if is_stalled or change > SETTLED:
                level = _Level(jumps, shares * pace, groupings)
                shares = as_shares(level.flows)
            flows, surplus = shares * pace, np.zeros((2, moves.size))
            _measure_surplus(jumps, flows, *surplus)
            shares = as_shares(flows + level.solve(surplus.sum(axis=0), STEPS, 1e-5))
            earlier, change = change, np.bincount(label, np.abs(shares - before)).max()
            if not change > ACCURACY:
                break
            progress.update(None, f"change {change:.1e}")
    return shares if change <= ACCURACY else None


class _Level:
    """A chain that always moves, with the smaller ones below it. They improve on its `flows`."""

    def __init__(
        self,
        jumps: Moves,
        flows: Floats,
        groupings: list[Indices],
        boldness: float = 1.0,
        depth: int = 0,
    ) -> None:
        flows = _relaxed(jumps, flows / (flows.max() + TINY)) + FLOOR
        if len(groupings) == depth:
            groupings.append(groups_of(jumps, flows))
        self._jumps, self._group = jumps, groupings[depth]
        self._count = int(self._group.max()) + 1
        coarse, outflow = grouped(jumps, flows, self._group, self._count)
        self._below = (
            _Dense(coarse, outflow)
            if self._count <= FEWEST
            else _Level(coarse, outflow, groupings, boldness, depth + 1)
        )
        # A level that is not much smaller than the one above cannot afford a second step.
        self._visits = 2 if 2.5 * coarse.first[-1] <= jumps.first[-1] else 1
        outflow[is_closed := outflow == 0] = np.inf
        self._shares, rise = flows / outflow[self._group], self._below.flows / outflow
        rise = rise / (rise.max() + TINY) + is_closed
        rise *= np.maximum(rise, 1e-30) ** (boldness - 1)
        self.flows: Floats = _relaxed(jumps, flows * rise[self._group])

    def solve(self, surplus: Floats, steps: int, share: float) -> Floats:
        """Extra flows that leave this share of a surplus."""
        return gcr.solve(self._precondition, surplus, share, steps)[0]

    def _precondition(self, surplus: Floats, flows: Floats, removed: Floats) -> None:
        left, sums, flows[:] = surplus.copy(), np.zeros(self._count), 0
        _sweep_down(self._jumps, left, flows, self._group, sums)
        extra = self._below.solve(sums, self._visits, 0.25)
        _sweep_up(self._jumps, left, flows, self._group, self._shares, extra)
        np.subtract(surplus, left, out=removed)


class _Dense:
    """The same by elimination. It ends at a busy state, or corrections would be ill-posed."""

    def __init__(self, jumps: Moves, flows: Floats) -> None:
        self.flows = flows
        for _ in range(2):
            self._order, self._factors = np.argsort(self.flows), np.zeros((jumps.size,) * 2)
            self._place = np.argsort(self._order)
            _factorise(jumps, self._place, self._factors)
            found = 1.0 * (self._factors.diagonal() == 0)
            _substitute_back(self._factors, found)
            self.flows = found[self._place]

    def solve(self, surplus: Floats, steps: int, share: float) -> Floats:
        flows = surplus[self._order]
        _substitute(self._factors, flows)
        _substitute_back(self._factors, flows)
        return flows[self._place]


def _relaxed(jumps: Moves, flows: Floats) -> Floats:
    """Move each flow most of the way to its inflow. All the way, a periodic chain would swing."""
    return 0.3 * flows + 0.7 * advanced(jumps, flows)


@lean_kernel
def _measure_surplus(jumps: Moves, flows: Floats, total: Floats, lost: Floats) -> None:
    for state in range(len(flows)):
        for move in span(jumps.first, state):
            flow = flows[state] * jumps.probability[move]
            add_exactly(total, lost, state, -flow)
            add_exactly(total, lost, jumps.next_state[move], flow)


@inlined
def _send(jumps: Moves, state: int, flow: float, surplus: Floats, flows: Floats) -> None:
    flows[state] += flow
    surplus[state] -= flow
    for move in span(jumps.first, state):
        surplus[jumps.next_state[move]] += flow * jumps.probability[move]


@lean_kernel
def _sweep_down(jumps: Moves, surplus: Floats, flows: Floats, group: Indices, sums: Floats) -> None:
    for state in range(unsigned(len(flows))):
        _send(jumps, state, surplus[state], surplus, flows)
    for state in range(unsigned(len(flows))):
        sums[group[state]] += surplus[state]


@lean_kernel
def _sweep_up(
    jumps: Moves, surplus: Floats, flows: Floats, group: Indices, shares: Floats, extra: Floats
) -> None:
    for state in range(unsigned(len(flows))):
        _send(jumps, state, shares[state] * extra[group[state]], surplus, flows)
    for state in range(len(flows) - 1, -1, -1):
        _send(jumps, unsigned(state), surplus[unsigned(state)], surplus, flows)


@lean_kernel
def _factorise(jumps: Moves, place: Counts, factors: Floats) -> None:
    """It never subtracts. The diagonal gets the pivots' inverses, and 0 where a class ends."""
    for state in range(len(factors)):
        for move in span(jumps.first, state):
            factors[place[state], place[jumps.next_state[move]]] = jumps.probability[move]
    for done in range(len(factors)):
        pivot = factors[done, done + 1 :].sum()
        factors[done, done] = 1 / pivot if pivot > FLOOR else 0.0
        for state in range(done + 1, len(factors)):
            factors[state, done] = share = factors[state, done] * factors[done, done]
            if share:
                add_multiple(factors[state, done + 1 :], share, factors[done, done + 1 :])


@lean_kernel
def _substitute(factors: Floats, flows: Floats) -> None:
    for state in range(len(flows)):
        flows[state] = flow = flows[state] * factors[state, state]
        add_multiple(flows[state + 1 :], flow, factors[state, state + 1 :])


@lean_kernel
def _substitute_back(factors: Floats, flows: Floats) -> None:
    for state in range(len(flows) - 1, -1, -1):
        add_multiple(flows[:state], flows[state], factors[state, :state])
