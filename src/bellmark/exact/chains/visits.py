"""How often a chain visits each state."""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Flags, Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.exact.chains.moves import Moves
from bellmark.exact.chains.values import chain_values
from bellmark.exact.structure.components import recurrent_classes
from bellmark.exact.system import EPSILON, NONE, System, offsets, span

ACCURACY, MOST_CORRECTIONS = 1e-11, 5  # For visits.


class Flow(NamedTuple):
    arrivals: Floats  # Discounted visits to each state, until the chain ends or is caught.
    caught: Flags  # The states that an undiscounted chain returns to for ever.
    visits: Floats  # All discounted visits: infinite where the chain may be caught.


def flow(chain: System, start: Floats) -> Flow:
    """Where a chain spends its time."""
    if chain.discount < 1:
        arrived = arrivals(chain, start)
        return Flow(arrived, np.zeros(chain.size, np.bool_), arrived)
    caught, label = recurrent_classes(chain)
    arrived = arrivals(chain.keeping(~caught[chain.live]), start)
    is_entered = np.bincount(label, arrived)[label] > 0
    return Flow(arrived, caught, np.where(caught & is_entered, np.inf, arrived))


def arrivals(chain: System, start: Floats) -> Floats:
    """The expected discounted visits to each state of a chain that is discounted, or sure to end.

    These are the values of the chain run backwards. One more outcome, to a new terminal state,
    makes up each reversed row's sum to 1; its weight may be negative.
    """
    size = chain.size
    first = offsets(np.bincount(chain.next_state, minlength=size) + 1)
    rows = Moves(first, np.full(first[-1], size, np.uint32), np.empty(first[-1]))
    rows.probability[first[1:] - 1] = 1 - np.bincount(chain.next_state, chain.probability, size)
    _reverse(Moves.of(chain), rows, first.copy())
    backwards = System(
        offsets(np.arange(size + 1) < size), *rows, np.array(start), NONE, chain.discount
    )
    visits = correction = chain_values(backwards)[:size]
    # Each solve is off by a share of about EPSILON times the length of an episode.
    for _ in range(MOST_CORRECTIONS):
        if not EPSILON * np.abs(correction).sum() > ACCURACY * start.sum():
            break
        imbalance = np.array([start, np.zeros(size)])
        _balance(chain, visits, *imbalance)
        correction = chain_values(backwards.paying(imbalance.sum(axis=0)))[:size]
        visits = visits + correction
    return np.maximum(visits, 0)


@lean_kernel
def _reverse(moves: Moves, reverse: Moves, free: Indices) -> None:
    for state in range(len(free) - 1):
        for move in span(moves.first, state):
            target = moves.next_state[move]
            reverse.next_state[free[target]] = state
            reverse.probability[free[target]] = moves.probability[move]
            free[target] += 1


@lean_kernel
def _balance(chain: System, visits: Floats, total: Floats, lost: Floats) -> None:
    """Add to each state what flows in less what flows out, with no rounding that is not `lost`."""
    for state in range(len(visits)):
        is_live = chain.first_pair[state] < chain.first_pair[state + 1]
        add_exactly(total, lost, state, -visits[state] * (1 - chain.discount if is_live else 1.0))
        for pair in span(chain.first_pair, state):
            for outcome in span(chain.first_outcome, pair):
                moved = chain.discount * chain.probability[outcome] * visits[state]
                add_exactly(total, lost, state, -moved)
                add_exactly(total, lost, chain.next_state[outcome], moved)


@inlined
def add_exactly(total: Floats, lost: Floats, at: int, amount: float) -> None:
    """Knuth's two-sum."""
    before = total[at]
    total[at] = after = before + amount
    added = after - before
    lost[at] += (before - (after - added)) + (amount - added)
