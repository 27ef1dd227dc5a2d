"""The long run of a chain, which may be periodic or have many classes. The discount is ignored."""

import math

import numpy as np

from bellmark.base.arrays import Flags, Floats, Indices
from bellmark.base.errors import ModelError
from bellmark.compile.jit import lean_kernel, wrapping
from bellmark.compile.streams import Stream, new_stream
from bellmark.exact import backups
from bellmark.exact.chains.balancing import balanced_weights
from bellmark.exact.chains.censoring import censored_weights
from bellmark.exact.chains.moves import Moves
from bellmark.exact.chains.sweeps import swept_weights
from bellmark.exact.chains.values import chain_values
from bellmark.exact.chains.visits import arrivals
from bellmark.exact.structure.components import components, recurrent_classes
from bellmark.exact.system import TINY, System, group_maxima, signed, span

CHEAP, AFFORDABLE = 60, 5000  # Multiplications for each move, before sweeps are tried and after.
WALKERS, LONGEST_WALK = 50, 10_000_000
DROWNED = 1e-12  # Of the largest share.


def stationary(chain: System, start: Floats) -> Floats:
    """The share of all time that is spent in each state. Those who end stay where they did."""
    chain = chain._replace(discount=1.0)
    caught, label = recurrent_classes(chain)
    is_last = caught | ~chain.live
    if not start[~is_last].any():
        entered = start
    elif np.ptp(label[is_last]) == 0:
        entered = is_last / np.count_nonzero(is_last)
    else:
        entered = is_last * arrivals(chain.keeping(~caught[chain.live]), start)
    mass = np.bincount(label, entered / entered.sum())[label]
    return mass * (_within_classes(chain, caught & (mass > 0), label) + ~chain.live)


def long_run_shares(chain: System, entered: Floats) -> Floats:
    """The same for the recurrent states alone, given the chance of arriving first at each."""
    caught, label = recurrent_classes(chain)
    mass = np.bincount(label, entered)[label]
    return mass * _within_classes(chain, caught & (mass > 0), label)


def bias(chain: System, gains: Floats) -> Floats:
    """The total by which each state's rewards exceed its gain. Its long-run mean is 0."""
    chain = chain._replace(discount=1.0)
    caught, label = recurrent_classes(chain)
    shares, live = _within_classes(chain, caught, label), chain.live
    excess = chain.paying(chain.reward - gains[live])
    homes = _busiest(shares, caught, label)
    relative = chain_values(excess.keeping(~homes[live]))
    means = np.bincount(label, shares * relative).astype(float)[label]
    if caught.all():
        return relative - means
    passing = chain.keeping(~caught[live])
    return relative - means - chain_values(passing.paying(backups.expected(passing, means)))


def _within_classes(chain: System, caught: Flags, label: Indices) -> Floats:
    """Each of these recurrent states' share of its own class's time, and 0 for the rest."""
    if not caught.any():
        return np.zeros(chain.size)
    moves, states = Moves.of(chain), np.flatnonzero(caught).astype(np.uint32)
    count = int(np.diff(moves.first)[states].sum())
    weights = censored_weights(moves, states, CHEAP * count + 1e5)
    if weights is None:
        swept, has_settled = swept_weights(moves, states, label)
        weights = swept if has_settled else censored_weights(moves, states, AFFORDABLE * count)
    if weights is None:
        weights = balanced_weights(moves, label, swept + TINY * caught)
        if weights is not None and _has_traps(chain, caught, label, weights):
            weights = None
    if weights is None:
        weights = censored_weights(moves, states, math.inf)
    if weights is None:
        fault = "the chain passes between its regions too seldom for iteration"
        raise ModelError(f"the long-run shares are out of reach: {fault}, and is too wide to solve")
    return weights / np.maximum(np.bincount(label, weights), TINY)[label]


def _has_traps(chain: System, caught: Flags, label: Indices, shares: Floats) -> bool:
    """Whether a walker stays long among, or beyond, the shares that rounding drowns.

    Iteration cannot weigh such a region against the rest. Walkers set out from random states.
    """
    is_seen = shares > DROWNED * group_maxima(shares, label)
    if is_seen[caught].all():
        return False
    island = components(chain.keeping(is_seen[chain.live])).label
    is_home = np.isin(island, island[_busiest(shares, caught, label)])
    starts = np.random.default_rng(0).choice(np.flatnonzero(caught & ~is_home), WALKERS)
    with wrapping():
        stream = new_stream(np.random.SeedSequence(0))
        return not all(_gets_home(Moves.of(chain), at, is_home, stream) for at in starts.tolist())


def _busiest(weights: Floats, caught: Flags, label: Indices) -> Flags:
    """One state of each class."""
    leaders = np.flatnonzero(caught & (weights == group_maxima(weights, label)))
    homes = np.zeros(len(caught), np.bool_)
    homes[leaders[np.unique(label[leaders], return_index=True)[1]]] = True
    return homes


@lean_kernel
def _gets_home(moves: Moves, state: int, is_home: Flags, stream: Stream) -> bool:
    for _ in range(LONGEST_WALK):
        left = stream.uniform()
        for move in span(moves.first, state):
            left -= moves.probability[move]
            if left < 0:
                state = signed(moves.next_state[move])
                break
        if is_home[state]:
            return True
    return False
