"""A policy's rows side by side, so that following it does not drag in the whole model.

Every state has a slot as wide as its longest row, and a change of action rewrites only its own.
Each kernel here takes the arguments of `backups.follow` after its own, and does what that does.
"""

import functools

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.exact import backups
from bellmark.exact.system import NONE, System, ends_of, offsets, outcomes, span, unsigned, widened
from bellmark.exact.threads import Pass
from bellmark.exact.vectors import dot
from bellmark.models.pairs import NO_PAIR

CACHED = 200_000  # Up to this many transitions, a whole model stays in a core's own cache.


def follower(system: System) -> Pass:
    """The quickest way to back up one policy many times."""
    size, pairs, transitions = system.size, len(system.reward), len(system.next_state)
    if pairs >= 3 * size and not len(system.row):
        if 3 * transitions >= pairs * size:
            rows = np.empty((size, size))  # A terminal state's is never filled, and never read.
            return functools.partial(_follow_dense, np.full(size, NO_PAIR), np.zeros(size), rows)
        if CACHED < transitions < backups.LONG_ROW * pairs:
            _measure_slots(system, widths := np.zeros(size, np.uint32))
            first = offsets(widths)
            if int(first[-1]) * pairs <= 1.5 * transitions * size:
                empty = np.zeros(first[-1], np.uint32), np.zeros(first[-1]), np.zeros(size)
                slots = System(system.first_pair, first, *empty, NONE, system.discount)
                return functools.partial(_follow_short, np.full(size, NO_PAIR), slots)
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
            first, last = ends_of(system, held[state])
            _spread_out(system.probability[first:last], system.next_state[first:last], rows[state])
        onward = dot(rows[state], values) if held[state] != NO_PAIR else 0.0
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


@lean_kernel
def _follow_short(
    held: Counts,
    slots: System,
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
            held[state], slots.reward[state] = policy[state], system.reward[policy[state]]
            first, last = ends_of(system, held[state])
            for slot in span(slots.first_outcome, state):
                outcome = unsigned(min(first, last - 1))
                slots.next_state[slot] = system.next_state[outcome]
                slots.probability[slot] = system.probability[outcome] if first < last else 0
                first += 1
    for state in range(unsigned(begin), unsigned(end)):
        onward = 0.0
        for slot in span(slots.first_outcome, state):
            onward += slots.probability[slot] * values[slots.next_state[slot]]
        backed_up[state] = slots.reward[state] + system.discount * onward
        low, high = widened(low, high, backed_up[state] - values[state])
    return low, high


@lean_kernel
def _measure_slots(system: System, widths: Indices) -> None:
    for state in range(len(widths)):
        for pair in span(system.first_pair, state):
            widths[state] = max(widths[state], len(outcomes(system, pair)))
