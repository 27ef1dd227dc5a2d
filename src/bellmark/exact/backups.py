"""Bellman backups: one pass over a system, in each of the forms that solvers need."""

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.base.jit import inlined, lean_kernel, summing
from bellmark.exact.system import EPSILON, System, signed, span
from bellmark.models.policy import NO_PAIR

LONG_ROW = 24  # From this many outcomes, vector instructions repay their set-up.
TIE = 2 * EPSILON  # The share by which a pair must beat the current one to replace it.


def action_values(system: System, values: Floats) -> Floats:
    """Each pair's reward plus the discounted value of what follows."""
    q = np.empty(len(system.reward))
    _back_up_pairs(system, values, q)
    return q


def expected(system: System, values: Floats) -> Floats:
    """Each pair's expected next value."""
    unpaid = system.paying(np.zeros(len(system.reward)))
    return action_values(unpaid._replace(discount=1.0), values)


@lean_kernel
def improve(
    system: System,
    values: Floats,
    ceiling: Floats,
    drift: float,
    policy: Counts,
    backed_up: Floats,
    begin: int,
    end: int,
) -> tuple[float, float]:
    """Make the policy greedy, and return the least and the greatest change of a value.

    No pair is worth more than its ``ceiling`` plus ``drift``, so most are never looked at
    (Hastings's test for actions that cannot be best).
    """
    low, high = np.inf, -np.inf
    for state in range(begin, end):
        current, best = policy[state], 0.0
        if current != NO_PAIR:
            best = _back_up(system, current, values)
            ceiling[current] = best - drift
            to_beat = best + TIE * abs(best)
            for pair in span(system.first_pair, state):
                if ceiling[pair] + drift > to_beat and signed(pair) != current:
                    value = _back_up(system, signed(pair), values)
                    ceiling[pair] = value - drift
                    if value > to_beat:
                        policy[state], best, to_beat = pair, value, value
        backed_up[state] = best
        low, high = min(low, best - values[state]), max(high, best - values[state])
    return low, high


@lean_kernel
def follow(
    system: System, policy: Counts, values: Floats, backed_up: Floats, begin: int, end: int
) -> tuple[float, float]:
    """Back up a policy's pairs alone, and return the least and the greatest change."""
    low, high = np.inf, -np.inf
    for state in range(begin, end):
        value = _back_up(system, policy[state], values) if policy[state] != NO_PAIR else 0.0
        backed_up[state] = value
        low, high = min(low, value - values[state]), max(high, value - values[state])
    return low, high


@lean_kernel
def sweep(system: System, order: Indices, values: Floats, updated: Floats, policy: Counts) -> float:
    """Back up states in order, and return the largest change. In place, this is Gauss-Seidel.

    A pair is repeated until it leaves its state, so one sweep solves a model whose only cycles
    are self-loops. Resting for ever is worth 0, and is chosen only when all else is worse.
    """
    discount, change = system.discount, 0.0
    for state in order:
        best, chosen, rest = -np.inf, NO_PAIR, NO_PAIR
        for pair in span(system.first_pair, state):
            onward = leaving = 0.0
            for outcome in span(system.first_outcome, pair):
                if system.next_state[outcome] != state:
                    onward += system.probability[outcome] * values[system.next_state[outcome]]
                    leaving += system.probability[outcome]
            escape = 1 - discount + discount * leaving
            value = (system.reward[pair] + discount * onward) / escape
            if leaving == 0 and system.reward[pair] == 0:
                rest = signed(pair)
            elif value > best or chosen == NO_PAIR:
                best, chosen = value, signed(pair)
        if chosen == NO_PAIR or (rest != NO_PAIR and best < 0):
            best, chosen = 0.0, rest
        change = abs(best - values[state]) if abs(best - values[state]) > change else change
        updated[state], policy[state] = best, chosen
    return change


@lean_kernel
def _back_up_pairs(system: System, values: Floats, q: Floats) -> None:
    for pair in range(len(q)):
        q[pair] = _back_up(system, pair, values)


@inlined
def _back_up(system: System, pair: int, values: Floats) -> float:
    begin, end = system.first_outcome[pair], system.first_outcome[pair + 1]
    if end - begin >= LONG_ROW:
        onward = _long_sum(system.probability[begin:end], system.next_state[begin:end], values)
    else:
        onward = 0.0
        for outcome in span(system.first_outcome, pair):
            onward += system.probability[outcome] * values[system.next_state[outcome]]
    return system.reward[pair] + system.discount * onward


@summing
def _long_sum(probability: Floats, next_state: Indices, values: Floats) -> float:
    count, lowest = len(next_state), next_state[0]
    if next_state[count - 1] == lowest + count - 1:  # Dense rows and bands need no gathering.
        run, total, strays = values[lowest : lowest + count], 0.0, False
        for at in range(count):
            total += probability[at] * run[at]
            strays |= next_state[at] != np.uint32(lowest + at)
        if not strays:
            return total
    total = 0.0
    for at in range(count):
        total += probability[at] * values[next_state[at]]
    return total
