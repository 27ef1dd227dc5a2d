"""A policy's rows side by side, so that following it does not drag in the whole model.

Every state has a slot of one width, and a change of action rewrites only its own. Each kernel
here takes the arguments of `backups.follow` after those of its own, and does what that does.
"""

import functools

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel, summing
from bellmark.exact import backups
from bellmark.exact.system import System, unsigned, widened
from bellmark.exact.threads import Pass
from bellmark.models.pairs import NO_PAIR

CACHED = 200_000  # Up to this many transitions, a whole model stays in a core's own cache.


def follower(system: System, longest_row: int) -> Pass:
    """The quickest way to back up one policy many times."""
    size, pairs, transitions = system.size, len(system.reward), len(system.next_state)
    if pairs >= 3 * size:
        if 3 * transitions >= pairs * size:
            rows = np.empty((size, size))  # A terminal state's is never filled, and never read.
            return functools.partial(_follow_dense, np.full(size, NO_PAIR), np.zeros(size), rows)
        is_even = longest_row * pairs <= 1.5 * transitions
        if transitions > CACHED and longest_row < backups.LONG_ROW and is_even:
            slots = np.full(size, NO_PAIR), np.zeros(size), np.zeros((size, longest_row))
            return functools.partial(_follow_short, *slots, np.zeros(slots[2].shape, np.uint32))
    return backups.follow


@lean_kernel
def _follow_dense(
    held: Counts,
    reward: Floats,
    rows: Floats,
    system: System,
    policy: Counts,
    values: Floats,
    backed_up: Floats,
    begin: int,
    end: int,
) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for state in range(unsigned(begin), unsigned(end)):
        if policy[state] != held[state]:
            held[state], reward[state] = policy[state], system.reward[policy[state]]
            first, last = system.first_outcome[held[state]], system.first_outcome[held[state] + 1]
            _spread_out(system.probability[first:last], system.next_state[first:last], rows[state])
        onward = _dot(rows[state], values) if held[state] != NO_PAIR else 0.0
        backed_up[state] = reward[state] + system.discount * onward
        low, high = widened(low, high, backed_up[state] - values[state])
    return low, high


@inlined
def _spread_out(probability: Floats, next_state: Indices, row: Floats) -> None:
    if len(next_state) == len(row):  # Then it is most likely in order, and need only be copied.
        strays = False
        for at in range(len(row)):
            row[at] = probability[at]
            strays |= next_state[at] != np.uint32(at)
        if not strays:
            return
    for at in range(len(row)):
        row[at] = 0
    for at in range(len(next_state)):
        row[next_state[at]] += probability[at]


@summing
def _dot(row: Floats, values: Floats) -> float:
    total = 0.0
    for at in range(len(row)):
        total += row[at] * values[at]
    return total


@lean_kernel
def _follow_short(
    held: Counts,
    reward: Floats,
    probability: Floats,
    next_state: Indices,
    system: System,
    policy: Counts,
    values: Floats,
    backed_up: Floats,
    begin: int,
    end: int,
) -> tuple[float, float]:
    low, high, width = np.inf, -np.inf, probability.shape[1]
    for state in range(unsigned(begin), unsigned(end)):
        if policy[state] != held[state]:
            held[state], reward[state] = policy[state], system.reward[policy[state]]
            first, last = system.first_outcome[held[state]], system.first_outcome[held[state] + 1]
            for at in range(width):
                outcome = unsigned(min(first + at, last - 1))
                next_state[state, at] = system.next_state[outcome]
                probability[state, at] = system.probability[outcome] if first + at < last else 0
    for state in range(unsigned(begin), unsigned(end)):
        onward = 0.0
        for at in range(width):
            onward += probability[state, at] * values[next_state[state, at]]
        backed_up[state] = reward[state] + system.discount * onward
        low, high = widened(low, high, backed_up[state] - values[state])
    return low, high
