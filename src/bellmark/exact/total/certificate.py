"""The proof of each state's error bound, whatever method found the values.

Call a pair's *excess* the most by which its backup may exceed its state's value, rounding
included; for the policy's own pair, the most by which the two may differ either way. Suppose
that some errors e >= 0 satisfy, for every pair,

    excess + discount * expected next e  <=  e of the pair's state.

Then no backup raises ``values + e``, so no policy earns more. And the policy's own backups never
lower ``values - e``, so it earns at least that; undiscounted, it also ends, as e falls at every
step where anything is at stake. How e is found does not matter, since the inequality is checked
afterwards. An action that is far from best has a large negative excess, so the errors of the
states that it leads to do not reach back through it.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import lean_kernel
from bellmark.exact import backups
from bellmark.exact.answer import Bounds, is_within, largest
from bellmark.exact.backups import measure_pair
from bellmark.exact.linear.solver import SparseSolver
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import EPSILON, TINY, System, magnitude, signed, span
from bellmark.exact.total.methods import auto
from bellmark.exact.total.search import Search
from bellmark.models.pairs import NO_PAIR

MARGIN = 1 / 8  # Of a state's excess. It lets a rough solution pass the check.
MOST_ROUNDS = 300
MOST_STEPS = 1e13  # Rounding that builds up for longer than this leaves nothing worth proving.


class Hints(NamedTuple):
    """What can shorten the search for the errors."""

    order: Indices | None = None  # The system's acyclic order, if it has one.
    solver: SparseSolver | None = None  # One that has been used on the system's policies.
    useless: float = math.inf  # A bound beyond which the search may be given up.


NO_HINTS = Hints()


def certify(
    system: System, values: Floats, policy: Counts, enough: Bounds, hints: Hints = NO_HINTS
) -> Bounds:
    """Bound how far each value is from both the optimum and the policy's own value.

    Bounds that are `enough` are not bettered.
    """
    bound: Bounds = math.inf
    for candidate in _bounds(system, values, policy, enough, hints):
        bound = np.minimum(bound, candidate * (1 + 4 * EPSILON))
        if is_within(bound, enough):
            break
    return bound


def _bounds(
    system: System, values: Floats, policy: Counts, enough: Bounds, hints: Hints
) -> Iterator[Bounds]:
    """Errors that satisfy the inequality, from the cheapest to find to the tightest."""
    excess = np.empty(len(system.reward))
    most, least_leaving = measure_excess(system, values, policy, excess)
    if system.discount < 1:
        yield most / (1 - system.discount)
    elif hints.order is not None:
        # No state is entered twice, so only self-loops prolong an episode.
        yield most * (system.size + 1) / least_leaving
    if most in (0, math.inf):
        yield most
        return
    if (errors := _in_proportion(system, np.abs(values), policy, excess, enough)) is not None:
        yield errors
    # A pair that loses more than the largest error satisfies the inequality whatever follows it.
    for reach in 2 * max(largest(enough), 1000 * most), math.inf:
        contends = excess > -reach
        contends[policy[policy != NO_PAIR]] = True
        own = np.append(np.cumsum(contends) - 1, NO_PAIR)[policy]
        errors = _least_errors(system.paying(excess).keeping(contends), own, hints)
        if errors is None:
            return
        if errors.max() * (1 + 1e-9) <= reach:
            yield errors
            return


def _in_proportion(
    system: System, sizes: Floats, policy: Counts, excess: Floats, enough: Bounds
) -> Floats | None:
    """Where every step is paid in one sign, each excess is a share of its reward, and the same
    share of the values will do for e."""
    chosen = policy[policy != NO_PAIR]
    own, paid = excess[chosen], np.abs(system.reward[chosen])
    if not paid[own > 0].all():
        return None
    share = 2 * largest(own[own > 0] / paid[own > 0])
    if not (share > 0 and is_within(share * sizes, enough)):
        return None
    unpaid, rise = system.paying(np.zeros(len(excess))), np.empty(len(excess))
    measure_excess(unpaid, sizes, np.full(system.size, NO_PAIR), rise)
    return share * sizes if np.all(share * rise <= -excess) else None


def _least_errors(excesses: System, policy: Counts, hints: Hints) -> Floats | None:
    """Find e as the optimal values of the system that pays each pair its excess, and a little."""
    excess = np.where(excesses.reward == -np.inf, 0, excesses.reward)  # Those pairs rest.
    excesses, owner = excesses.paying(excess), excesses.owners()
    nothing = np.full(excesses.size, NO_PAIR)
    margin = MARGIN * excesses.by_state(excess[excesses.best_pairs(excess)[excesses.live]])
    overshoot, is_resting = np.empty(len(excess)), excess == 0
    for _ in range(3):
        padded = excesses.paying(excess + margin[owner])
        if excesses.discount == 1:
            padded.reward[is_resting & ~Graph(excesses).moves] = 0
        hopeless = MOST_STEPS * margin.max()
        errors = _rough_values(padded, policy, margin / 2, hints, min(hints.useless, hopeless))
        if measure_excess(excesses, errors, nothing, overshoot)[0] <= TINY:
            return errors
        if magnitude(errors) > hints.useless:
            return None
        if magnitude(errors) > hopeless:
            break
        margin = margin + 4 * excesses.precision() * errors  # It was lost in their rounding.
    failed = (graph := Graph(excesses)).states_of(~(overshoot <= TINY))
    return np.where(graph.reaching(failed), np.inf, errors)


def _rough_values(
    system: System, policy: Counts, slack: Floats, hints: Hints, most: float
) -> Floats:
    """Values that no backup raises by more than the slack, unless they grow beyond the most."""
    if hints.order is not None:
        values = np.zeros(system.size)
        backups.sweep(system, hints.order, values, values, policy.copy())
        return values
    search = Search(system, policy, hints.solver)
    search.aim = slack.min(where=slack > 0, initial=np.inf)
    for _ in itertools.islice(auto(search), MOST_ROUNDS):
        search.improve()
        rise = search.backed_up - search.values * (1 + search.precision)
        if is_within(rise, slack + TINY / 2) or not search.scale <= most:
            break
    return np.maximum(np.nan_to_num(search.values, nan=np.inf, posinf=np.inf), 0)


@lean_kernel
def measure_excess(
    system: System, values: Floats, policy: Counts, excess: Floats
) -> tuple[float, float]:
    """Fill in each pair's excess. Return the largest (at least 0), and the least chance to move.

    A row's probabilities need not sum to exactly 1. The excess covers them both as they stand and
    rescaled; and a discount of up to six decimals both as it was typed and as it is stored.
    """
    discount, most, least_leaving = system.discount, 0.0, 1.0
    blur = min(EPSILON / 4, 1e-10 * (1 - discount))
    for state in range(len(values)):
        here = values[state]
        for pair in span(system.first_pair, state):
            reward, is_chosen = system.reward[pair], signed(pair) == policy[state]
            advantage, doubt, defect, leaving = measure_pair(system, state, pair, values)
            found = (abs(advantage) if is_chosen else advantage) + doubt
            found += (defect + blur) * abs(here)
            if discount == 1 and leaving == 0:  # Staying put for ever is worth 0 or is infinite.
                worth = 0.0 if reward == 0 else reward * np.inf
                found = -np.inf if (worth == here if is_chosen else worth <= here) else np.inf
            excess[pair] = found
            least_leaving = min(least_leaving, leaving if leaving > 0 else 1.0)
            if not found <= most:
                most = found if found < np.inf else np.inf
    return most, least_leaving
