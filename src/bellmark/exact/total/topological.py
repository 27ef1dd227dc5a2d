"""Solve an undiscounted system part by part, each after all the parts that it leads to.

A state on no cycle takes one backup. Cycles are solved in batches small enough to stay in the
processor's cache, where each way out pays the value that it leads to.

The proof needs rewards of one sign. Values then rise with the rewards and in proportion to them,
so if the ways out are right to within some share of their size, so is all that follows from them.
Each part adds its own share to that.
"""

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import lean_kernel
from bellmark.exact.answer import Answer, EndlessError, Request, is_within
from bellmark.exact.structure.components import Components, components
from bellmark.exact.system import System, inverse, offsets, span
from bellmark.exact.total import optimum
from bellmark.models.pairs import NO_PAIR

BATCH, MOST_BATCHES = 10_000, 64  # The states in a batch, unless that would make too many.
UNDERFLOW = 1e-290  # An error below this counts as none.


def optimise(system: System, request: Request, ending: optimum.Ending) -> Answer:
    """The optimum among the policies that end, where every state has one."""
    is_suited = system.discount == 1 and request.method == "auto" and not request.history
    if is_suited and system.has_one_sign() and (answer := _by_parts(system, request, ending)):
        return answer
    return optimum.optimise(system, request, ending)


def _by_parts(system: System, request: Request, ending: optimum.Ending) -> Answer | None:
    """None if there is nothing to gain, or if the system must be seen whole to be proven."""
    parts = components(system)
    order, batches = parts.order, _batches(parts)
    if len(batches) == 1 and batches[0][1] - batches[0][0] > system.size / 2:
        return None
    (values, shares), policy = np.zeros((2, system.size)), np.full(system.size, NO_PAIR)
    place, precision = inverse(order), system.precision()
    each = request._replace(tolerance=None, relative=request.relative / (len(batches) + 1))
    done, iterations, methods = 0, 1, dict[str, None]()
    for begin, end in [*batches, (system.size, system.size)]:
        if not _sweep(system, order[done:begin], precision, values, shares, policy):
            return None
        if not len(states := order[begin:end]):
            break
        batch, pairs = _copied(system, states)
        inherited = _close_off(batch, place, begin, values, shares) + precision
        try:
            found = optimum.optimise(batch, each, ending)
        except EndlessError as error:
            error.states = states[error.states].astype(np.int64)
            raise
        own = np.where(found.error_bound > UNDERFLOW, found.error_bound / np.abs(found.values), 0)
        values[states], shares[states] = found.values[:-1], own[:-1] + inherited
        policy[states] = np.append(pairs, NO_PAIR)[found.policy[:-1]]
        done, iterations = end, max(iterations, found.iterations)
        methods[found.method] = None
    # The last factor covers the products of shares, which were only added up.
    bound = shares * np.abs(values) * (1 + 1e-6)
    if not (shares.max() < 1e-7 and is_within(bound, request.tolerance_for(np.abs(values)))):
        return None
    method = f"component by component: {max(methods, key=len)}" if methods else optimum.ONE_SWEEP
    return Answer(values, policy, bound, method, iterations)


def _batches(parts: Components) -> list[tuple[int, int]]:
    """Stretches of the order that hold all its cycles, and few states besides."""
    cyclic = np.flatnonzero(np.diff(parts.first) > 1)
    if not len(cyclic):
        return []
    begins, ends = parts.first[cyclic], parts.first[cyclic + 1]
    size = max(BATCH, len(parts.order) // MOST_BATCHES)
    breaks = (np.diff(begins // size) > 0) | (begins[1:] - ends[:-1] > size // 4)
    firsts, lasts = begins[np.append(True, breaks)], ends[np.append(breaks, True)]
    return list(zip(firsts.tolist(), lasts.tolist(), strict=True))


def _copied(system: System, states: Indices) -> tuple[System, Counts]:
    """These states' rows and a last, terminal state; and the pairs that the rows came from."""
    counts = system.first_pair[states + 1] - system.first_pair[states]
    first = offsets(np.append(counts, 0))
    shift = system.first_pair[states].astype(np.int64) - first[:-2]
    pairs = np.arange(first[-1]) + shift.repeat(counts)
    return system.paying(system.reward).regrouped(pairs, first), pairs


@lean_kernel
def _close_off(batch: System, place: Indices, begin: int, values: Floats, shares: Floats) -> float:
    """Renumber a batch, and let each way out pay its value and end. Return their largest share."""
    share, last = 0.0, len(batch.first_pair) - 2
    for pair in range(len(batch.reward)):
        for outcome in span(batch.first_outcome, pair):
            target = batch.next_state[outcome]
            if place[target] >= begin:
                batch.next_state[outcome] = place[target] - begin
            else:
                batch.reward[pair] += batch.probability[outcome] * values[target]
                batch.next_state[outcome], share = last, max(share, shares[target])
    return share


@lean_kernel
def _sweep(
    system: System, order: Indices, precision: float, values: Floats, shares: Floats, policy: Counts
) -> bool:
    """Back up states whose only cycles are self-loops. Say whether their values are all finite."""
    for state in order:
        best, share = -np.inf, 0.0
        for pair in span(system.first_pair, state):
            total, leaving = system.reward[pair], 0.0
            for outcome in span(system.first_outcome, pair):
                target = system.next_state[outcome]
                if target != state:
                    total += system.probability[outcome] * values[target]
                    leaving += system.probability[outcome]
                    share = max(share, shares[target])
            if (leaving > 0 or total > 0) and total / leaving > best:
                best, policy[state] = total / leaving, pair
        if abs(best) < np.inf:
            values[state], shares[state] = best, share + precision
        elif system.first_pair[state] < system.first_pair[state + 1]:
            return False
    return True
