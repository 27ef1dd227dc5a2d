"""An interval for a policy's true value, which allows for the policy's having been chosen.

To first order, the error of the estimated value is a sum over the pairs that the policy takes:
each one's discounted visits, times the error of its sampled mean of reward plus next value. The
policy that looks best is the one whose errors are luckiest, so the margin must hold for all
policies at once. It has two parts: the noise in what was seen, and outcomes that were never seen.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri_exp

from bellmark.base import settings
from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.base.errors import SettingError
from bellmark.base.interval import Interval
from bellmark.evaluation.evaluating import evaluate
from bellmark.evaluation.solving import solve
from bellmark.exact.chains import flow
from bellmark.exact.system import System
from bellmark.models.mdp import MDP
from bellmark.models.policies.reading import PolicyLike, tabulate
from bellmark.models.policies.tabular import NO_PAIR, FixedPolicy


class SampleStatistics(NamedTuple):
    """What an estimated model keeps of its steps, besides their frequencies and means."""

    counts: Counts  # How often each pair was tried.
    reward_variance: Floats  # For each pair, the part that its successor does not explain.
    reward_range: tuple[float, float]


def value_interval(
    model: MDP,
    evidence: SampleStatistics,
    policy: PolicyLike | None,
    confidence: float,
    reward_range: tuple[float, float] | None,
) -> Interval:
    risk = 1 - settings.number("confidence", confidence, 0.5, 1 - 1e-9)
    lowest, highest = _widened(evidence.reward_range, reward_range)
    behaviour = tabulate(model.pairs, solve(model).policy if policy is None else policy)
    if not isinstance(behaviour, FixedPolicy):
        raise SettingError("an interval needs a policy with one action for each state")
    estimate = evaluate(model, behaviour)
    chain = System.of(model).under(behaviour)
    visits = flow(chain, model.start).visits
    reached = (visits > 0) & (behaviour.array != NO_PAIR)
    floor, ceiling = _extremes(model, lowest, highest)
    if not np.isfinite(visits[reached]).all():
        return Interval(floor, ceiling, estimate.value, confidence)

    values, pair, visits = estimate.values.array, behaviour.array[reached], visits[reached]
    counts, choices = evidence.counts[pair], np.diff(model.pairs.first)[reached]
    variance = _variance(chain, values)[reached[chain.live]] + evidence.reward_variance[pair]
    errors = visits * np.sqrt(variance / np.maximum(counts, 1))
    noise = _noise_margin(errors, choices, len(model.pairs), risk)

    # What it would cost, or bring, if one more try had led to the worst or the best of all.
    finite, weight = values[np.isfinite(values)], visits / (counts + 1)
    fall = weight * (values[reached] - lowest - model.discount * finite.min())
    rise = weight * (highest + model.discount * finite.max() - values[reached])
    low = estimate.value - noise - _unseen_margin(fall, choices, len(model.pairs), risk)
    high = estimate.value + noise + _unseen_margin(rise, choices, len(model.pairs), risk)
    return Interval(max(low, floor), min(high, ceiling), estimate.value, confidence)


def _variance(chain: System, values: Floats) -> Floats:
    """Of reward plus discounted next value, for each pair of a chain."""
    with np.errstate(invalid="ignore"):  # Infinite values are those of states never reached.
        target = chain.payments() + chain.discount * values[chain.next_state]
        gap = target - np.repeat(values[chain.live], chain.row_lengths)
    return np.add.reduceat(chain.probability * gap**2, chain.first_outcome[:-1])


def _noise_margin(errors: Floats, choices: Indices, pairs: int, risk: float) -> float:
    """The smaller of two union bounds: over all policies, and over all pairs."""
    log_tail = math.log(risk / 4)  # Two ends, and two bounds.
    over_policies = -ndtri_exp(log_tail - np.log(choices).sum()) * np.linalg.norm(errors)
    over_pairs = -ndtri_exp(log_tail - math.log(pairs)) * errors.sum()
    return float(min(over_policies, over_pairs))


def _unseen_margin(stakes: Floats, choices: Indices, pairs: int, risk: float) -> float:
    """The margin for outcomes never seen. `stakes` is what one in n tries would change, by pair.

    An outcome with a chance of k in n stays unseen in n tries about once in e**k times.
    So k is about 1 for a typical pair, more for the luckiest of a state's actions, and at most
    ``log(pairs / risk)`` for the one where most is at stake.
    """
    stakes = np.maximum(stakes, 0)
    typical = stakes @ np.maximum(np.log(choices, dtype=float), 1)
    return float(typical + math.log(2 * pairs / risk) * stakes.max(initial=0))


def _extremes(model: MDP, lowest: float, highest: float) -> tuple[float, float]:
    """What no policy's value can pass, whatever the dynamics."""
    steps = 1 / (1 - model.discount) if model.discount < 1 else math.inf
    return lowest * steps if lowest < 0 else 0.0, highest * steps if highest > 0 else 0.0


def _widened(seen: tuple[float, float], stated: tuple[float, float] | None) -> tuple[float, float]:
    if stated is None:
        return seen
    if np.shape(stated) != (2,):
        raise SettingError(f"reward_range must be (lowest, highest), not {stated!r}")
    lowest = settings.number("the lowest reward", stated[0])
    return min(lowest, seen[0]), max(settings.number("the highest reward", stated[1]), seen[1])
