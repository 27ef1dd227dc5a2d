"""The proof of an error bound, whatever method found the values.

Call a pair's *excess* the most by which its backup may exceed its state's value, rounding
included; for the policy's own pair, the most by which the two may differ either way. Suppose
that some errors e >= 0 satisfy, for every pair,

    excess + discount * expected next e  <  e of the pair's state.

Then no backup raises ``values + e``, so no policy earns more. And the policy's own backups never
lower ``values - e``, so it earns at least that; undiscounted, it also ends, as e falls at every
step. How e is found does not matter, since the inequality is checked afterwards.
"""

import itertools
import math

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.base.jit import lean_kernel
from bellmark.exact import backups
from bellmark.exact.backups import measure_pair
from bellmark.exact.system import EPSILON, System, signed, span
from bellmark.exact.total.methods import auto
from bellmark.exact.total.search import Search
from bellmark.models.policy import NO_PAIR

MARGIN = 1 / 8  # Of the largest excess. It lets a rough solution pass the check.
MOST_ROUNDS = 100
MOST_STEPS = 1e11  # Rounding that builds up for longer than this leaves nothing worth proving.


def certify(
    system: System, values: Floats, policy: Counts, enough: float, order: Indices | None = None
) -> float:
    """Bound how far the values are from both the optimum and the policy's own values.

    Args:
        enough: A bound that need not be bettered.
        order: The system's acyclic order, if it has one.
    """
    excess = np.empty(len(system.reward))
    largest, least_leaving = measure_excess(system, values, policy, excess)
    if not largest < math.inf:
        return math.inf
    bound = largest / (1 - system.discount) if system.discount < 1 else math.inf
    if order is not None and system.discount == 1:
        # No state is entered twice, so only self-loops can prolong an episode.
        bound = min(bound, largest * (system.size + 1) / least_leaving)
    if bound > enough:
        bound = min(bound, _solved_bound(system.paying(excess), policy, largest, order))
    return bound * (1 + 4 * EPSILON)


def _solved_bound(errors: System, policy: Counts, largest: float, order: Indices | None) -> float:
    """Find e as the optimal values of the system that pays each pair its excess, and a little."""
    excess, chosen = errors.reward, policy[policy != NO_PAIR]
    resting = chosen[excess[chosen] == -np.inf]
    padded = errors.paying(excess / (largest or math.ulp(0)) + MARGIN)
    padded.reward[resting] = 0
    bounds = _rough_values(padded, policy, order)
    # Padding's own rounding is far below the half of it that the check is asked to find.
    padded.reward[:] -= MARGIN / 2
    worst, _ = measure_excess(padded, bounds, np.full(errors.size, NO_PAIR), excess)
    return float(bounds.max()) * largest if worst <= 0 and bounds.min() >= 0 else math.inf


def _rough_values(system: System, policy: Counts, order: Indices | None) -> Floats:
    if order is not None:
        values = np.zeros(system.size)
        backups.sweep(system, order, values, values, policy.copy())
        return values
    search = Search(system, policy)
    for _ in itertools.islice(auto(search), MOST_ROUNDS):
        search.improve()
        if not search.high > MARGIN / 4 or search.scale > MOST_STEPS:
            break
    return search.values


@lean_kernel
def measure_excess(
    system: System, values: Floats, policy: Counts, excess: Floats
) -> tuple[float, float]:
    """Fill in each pair's excess. Return the largest (at least 0), and the least chance to move.

    A row's probabilities need not sum to exactly 1. The excess covers them both as they stand and
    rescaled; and a discount of up to six decimals both as it was typed and as it is stored.
    """
    discount, largest, least_leaving = system.discount, 0.0, 1.0
    blur = 3 * EPSILON * (1 - discount) + min(EPSILON / 4, 1e-10 * (1 - discount))
    for state in range(len(values)):
        here = values[state]
        for pair in span(system.first_pair, state):
            reward, is_chosen = system.reward[pair], signed(pair) == policy[state]
            rise, doubt, defect, leaving = measure_pair(system, state, pair, values)
            advantage = reward + discount * rise - (1 - discount) * here
            doubt += (defect + blur) * abs(here)
            found = (abs(advantage) if is_chosen else advantage) + doubt
            if reward == -np.inf:
                found = -np.inf
            elif discount == 1 and leaving == 0:  # Staying put for ever is worth 0 or is infinite.
                worth = 0.0 if reward == 0 else reward * np.inf
                found = -np.inf if (worth == here if is_chosen else worth <= here) else np.inf
            excess[pair] = found
            least_leaving = min(least_leaving, leaving if leaving > 0 else 1.0)
            if not found <= largest:
                largest = found if found < np.inf else np.inf
    return largest, least_leaving
