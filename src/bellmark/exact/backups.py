"""Bellman backups: one pass over a system, in each of the forms that solvers need."""

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel, summing
from bellmark.exact.system import EPSILON, System, outcomes, row_of, signed, span, unsigned, widened
from bellmark.models.pairs import NO_PAIR

BLOCK = 256  # States whose candidates are listed at a time.
LONG_ROW = 24  # From this many outcomes, vector instructions repay their set-up.


@inlined
def tie(discount: float) -> float:
    """The share by which a pair must beat the current one to replace it.

    Undiscounted, changes made on rounding alone can add up to a policy that all but never ends.
    """
    return 2 * EPSILON if discount < 1 else 16 * EPSILON


def action_values(system: System, values: Floats) -> Floats:
    """Each pair's reward plus the discounted value of what follows."""
    onward = np.empty(len(system.first_outcome) - 1)
    expect_rows(system, values, onward)
    q = onward.take(system.row) if len(system.row) else onward
    q += system.reward
    return q


def advantages(system: System, values: Floats) -> tuple[Floats, Floats]:
    """By how much each pair's backup exceeds its state's value, and how far off that may be."""
    advantage, doubt = np.empty((2, len(system.reward)))
    _measure_advantages(system, values, advantage, doubt)
    return advantage, doubt


def expected(system: System, values: Floats) -> Floats:
    """Each pair's expected next value."""
    unpaid = system.paying(np.zeros(len(system.reward)))
    return action_values(unpaid._replace(discount=1.0), values)


def stakes(system: System, policy: Counts, values: Floats) -> Floats:
    """The size of the terms in each state's backup, which is at most what is at stake there."""
    sizes = np.zeros(system.size)
    _add_up_sizes(system, policy, values, sizes)
    return sizes


@lean_kernel
def follow(
    system: System, policy: Counts, values: Floats, backed_up: Floats, begin: int, end: int
) -> tuple[float, float]:
    """Back up a policy's pairs alone, and return the least and the greatest change."""
    low, high = np.inf, -np.inf
    for state in range(unsigned(begin), unsigned(end)):
        pair = policy[state]
        backed_up[state] = _back_up(system, unsigned(pair), values) if pair != NO_PAIR else 0.0
        low, high = widened(low, high, backed_up[state] - values[state])
    return low, high


@lean_kernel
def improve_policy(
    system: System,
    policy: Counts,
    values: Floats,
    backed_up: Floats,
    ceiling: Floats,
    drift: float,
    candidates: Indices,
    begin: int,
    end: int,
) -> tuple[float, float]:
    """After `follow`, make the policy greedy, and return the least and the greatest change.

    No pair is worth more than its ``ceiling`` plus ``drift``, so most are never looked at
    (Hastings's test for actions that cannot be best).
    """
    low, high, margin = np.inf, -np.inf, tie(system.discount)
    first = unsigned(system.first_pair[begin])  # Each range of states has its own stretch.
    for block in range(begin, end, BLOCK):
        stop, last = min(block + BLOCK, end), first
        # Listing the candidates first, with no branch to mispredict, lets their rows load together.
        for state in range(unsigned(block), unsigned(stop)):
            current, best = policy[state], backed_up[state]
            for pair in span(system.first_pair, state):
                candidates[0, last], candidates[1, last] = pair, state
                last += unsigned((ceiling[pair] + drift > best) & (signed(pair) != current))
            if current != NO_PAIR:
                ceiling[unsigned(current)] = best - drift
        for candidate in range(first, last):
            pair, state = unsigned(candidates[0, candidate]), unsigned(candidates[1, candidate])
            value, best = _back_up(system, pair, values), backed_up[state]
            ceiling[pair] = value - drift
            if value > best + margin * abs(best):
                policy[state], backed_up[state] = pair, value
        for state in range(unsigned(block), unsigned(stop)):
            low, high = widened(low, high, backed_up[state] - values[state])
    return low, high


@lean_kernel
def expect_rows(system: System, values: Floats, onward: Floats) -> None:
    """Fill in the discounted value of what follows each row."""
    for row in range(unsigned(len(onward))):
        onward[row] = _onward(system, row, values)


@lean_kernel
def expect_pairs(system: System, pairs: Counts, values: Floats, onward: Floats) -> None:
    """The same for some pairs."""
    for at in range(len(pairs)):
        onward[at] = _onward(system, row_of(system, pairs[at]), values)


@lean_kernel
def improve_by_rows(
    system: System,
    policy: Counts,
    values: Floats,
    backed_up: Floats,
    onward: Floats,
    begin: int,
    end: int,
) -> tuple[float, float]:
    """Do as `follow` and `improve_policy` do, for shared rows that `expect_rows` has summed."""
    low, high, margin = np.inf, -np.inf, tie(system.discount)
    for state in range(unsigned(begin), unsigned(end)):
        current, best = policy[state], 0.0
        if current != NO_PAIR:
            best = kept = system.reward[current] + onward[system.row[current]]
            for pair in span(system.first_pair, state):
                value = system.reward[pair] + onward[system.row[pair]]
                if value > best:
                    policy[state], best = pair, value
            if best <= kept + margin * abs(kept):
                policy[state], best = current, kept
        backed_up[state] = best
        low, high = widened(low, high, best - values[state])
    return low, high


@lean_kernel
def sweep(system: System, order: Indices, values: Floats, updated: Floats, policy: Counts) -> None:
    """Back up states in order. With one array for both values, this is Gauss-Seidel."""
    for state in order:
        updated[state], policy[state] = best_pair(system, state, policy[state], values)


@inlined
def best_pair(system: System, state: int, current: int, values: Floats) -> tuple[float, int]:
    """A state's best value and pair, where a pair is repeated until it leaves the state.

    So one sweep solves a model whose only cycles are self-loops. Resting for ever is worth 0,
    and is chosen only when all else is worse.
    """
    discount, best, kept, chosen, rest = system.discount, -np.inf, np.nan, NO_PAIR, NO_PAIR
    for pair in span(system.first_pair, state):
        onward = leaving = 0.0
        for outcome in outcomes(system, pair):
            if system.next_state[outcome] != state:
                onward += system.probability[outcome] * values[system.next_state[outcome]]
                leaving += system.probability[outcome]
        value = (system.reward[pair] + discount * onward) / (1 - discount + discount * leaving)
        if leaving == 0 and system.reward[pair] == 0:
            rest = signed(pair)
            continue
        if signed(pair) == current:
            kept = value
        if value > best or chosen == NO_PAIR:
            best, chosen = value, signed(pair)
    if chosen == NO_PAIR or (rest != NO_PAIR and best < 0):
        return 0.0, rest
    return best, current if best <= kept + tie(discount) * abs(kept) else chosen


@lean_kernel
def _measure_advantages(system: System, values: Floats, advantage: Floats, doubt: Floats) -> None:
    for state in range(len(values)):
        for pair in span(system.first_pair, state):
            advantage[pair], doubt[pair], _, _ = measure_pair(system, state, pair, values)


@lean_kernel
def _add_up_sizes(system: System, policy: Counts, values: Floats, sizes: Floats) -> None:
    for state in range(len(policy)):
        if policy[state] != NO_PAIR:
            pair, onward = unsigned(policy[state]), 0.0
            for outcome in outcomes(system, pair):
                onward += abs(system.probability[outcome] * values[system.next_state[outcome]])
            sizes[state] = abs(system.reward[pair]) + system.discount * onward


@inlined
def measure_pair(
    system: System, state: int, pair: int, values: Floats
) -> tuple[float, float, float, float]:
    """A pair's advantage, its rounding, the row sum's error, and the pair's chance to move.

    Summing differences from the state's own value makes the rounding, which includes the
    reward's, grow with those and not with the values.
    """
    here, discount = values[state], system.discount
    rise, size, terms, leaving = 0.0, abs(system.reward[pair]), 4.0, 0.0
    coarse, fine = -1.0, 0.0
    for outcome in outcomes(system, pair):
        chance, target = system.probability[outcome], system.next_state[outcome]
        step = chance * (values[target] - here)
        rise, size, terms = rise + step, size + discount * abs(step), terms + 1
        leaving += chance if target != state else 0.0
        if len(system.outcome_reward):
            size += chance * abs(system.outcome_reward[outcome])
        rounded = (chance + 2) - 2  # Multiples of 2**-51 add up without error.
        coarse, fine = coarse + rounded, fine + (chance - rounded)
    defect = abs(coarse + fine) + (terms * EPSILON) ** 2
    doubt = (terms * EPSILON + defect) * size + 3 * EPSILON * (1 - discount) * abs(here)
    if len(system.reward_error):
        doubt += system.reward_error[pair]
    return system.reward[pair] + discount * rise - (1 - discount) * here, doubt, defect, leaving


@inlined
def _back_up(system: System, pair: int, values: Floats) -> float:
    return system.reward[pair] + _onward(system, row_of(system, pair), values)


@inlined
def _onward(system: System, row: int, values: Floats) -> float:
    begin, end = system.first_outcome[row], system.first_outcome[row + unsigned(1)]
    if end - begin >= LONG_ROW:
        total = _long_sum(system.probability[begin:end], system.next_state[begin:end], values)
    else:
        total = 0.0
        for outcome in span(system.first_outcome, row):
            total += system.probability[outcome] * values[system.next_state[outcome]]
    return system.discount * total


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
