"""The linear algebra of one policy: its values, and how often it visits each state."""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Flags, Floats
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.exact.linear.elimination import eliminate
from bellmark.exact.linear.solver import SparseSolver
from bellmark.exact.structure.components import recurrent_classes
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import EPSILON, System, group_maxima, offsets, span

ACCURACY, MOST_CORRECTIONS = 1e-11, 5  # For visits.


def elimination_budget(chain: System) -> float:
    """About the work that any other way of solving would take."""
    return 2e6 + 30.0 * len(chain.next_state)


def chain_values(chain: System) -> Floats:
    """The values of a chain that is discounted, or sure to end."""
    values = eliminate(chain, elimination_budget(chain))
    return SparseSolver().solve(chain, np.zeros(chain.size)) if values is None else values


def idle_states(chain: System) -> Flags:
    """The states from which a chain is never paid again, and which are so worth exactly 0."""
    is_paid = chain.by_state(chain.reward) != 0
    return ~is_paid if chain.reward.all() else ~Graph(chain).reaching(is_paid)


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


def long_run_shares(chain: System, entered: Floats) -> Floats:
    """The share of all time that an undiscounted chain spends in each recurrent state.

    That is its visits on a round trip from one state of its class. A busy state is picked for
    this, since a round trip from a rare one is too long to count.
    """
    caught, label = recurrent_classes(chain)
    busyness = arrivals(chain._replace(discount=1 - 1e-6), caught.astype(float))
    busiest = np.flatnonzero(caught & (busyness == group_maxima(busyness, label)))
    homes = np.zeros(chain.size)
    homes[busiest[np.unique(label[busiest], return_index=True)[1]]] = 1
    trips = arrivals(chain.keeping((caught & (homes == 0))[chain.live]), chain.carry(homes))
    mass, length = (np.bincount(label, amounts)[label] for amounts in (entered, trips))
    return np.where(caught, mass * trips / length, 0)


def arrivals(chain: System, start: Floats) -> Floats:
    """The expected discounted visits to each state of a chain that is discounted, or sure to end.

    These are the values of the chain run backwards. One more outcome, to a new terminal state,
    makes up each reversed row's sum to 1; its weight may be negative.
    """
    size = chain.size
    inflow = np.bincount(chain.next_state, chain.probability, size)
    source = np.concatenate([np.repeat(chain.owners(), chain.row_lengths), np.full(size, size)])
    target = np.concatenate([chain.next_state, np.arange(size)])
    order = np.argsort(target, kind="stable")
    backwards = System(
        offsets(np.arange(size + 1) < size),
        offsets(np.bincount(target)),
        source[order].astype(np.uint32),
        np.concatenate([chain.probability, 1 - inflow], dtype=float)[order],
        np.array(start),
        np.empty(0),
        chain.discount,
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
def _balance(chain: System, visits: Floats, total: Floats, lost: Floats) -> None:
    """Add to each state what flows in less what flows out, with no rounding that is not `lost`."""
    for state in range(len(visits)):
        is_live = chain.first_pair[state] < chain.first_pair[state + 1]
        _add(total, lost, state, -visits[state] * (1 - chain.discount if is_live else 1.0))
        for pair in span(chain.first_pair, state):
            for outcome in span(chain.first_outcome, pair):
                moved = chain.discount * chain.probability[outcome] * visits[state]
                _add(total, lost, state, -moved)
                _add(total, lost, chain.next_state[outcome], moved)


@inlined
def _add(total: Floats, lost: Floats, at: int, amount: float) -> None:
    """Knuth's two-sum."""
    before = total[at]
    total[at] = after = before + amount
    added = after - before
    lost[at] += (before - (after - added)) + (amount - added)
