"""The empirical model: the frequencies and mean rewards of what was counted."""

from typing import NamedTuple, Self

import numpy as np

from bellmark.base.arrays import Counts, Floats, Index, Indices
from bellmark.compile.jit import kernel
from bellmark.counting.counts import NONE, TransitionCounts


class EmpiricalModel(NamedTuple):
    """One sparse row of outcomes for each pair that was tried."""

    pairs: Counts  # Each row's pair in the counts.
    owner: Indices  # Each row's state.
    times: Floats  # How often it was tried.
    reward_variance: Floats  # The part that its next state does not explain.
    first: Indices  # Row r owns the outcomes first[r] to first[r + 1].
    next_state: Indices
    probability: Floats
    reward: Floats  # By outcome.
    states: int
    discount: float

    @classmethod
    def of(cls, counts: TransitionCounts, discount: float, visits: Counts | None = None) -> Self:
        """The `visits` by pair, if they are at hand, tell sooner which were tried."""
        times = counts.outcomes.times[: len(counts.owner)] if visits is None else visits
        pairs = np.flatnonzero(times != 0)
        rows = _rows(counts, pairs)
        return cls(pairs, counts.owner[pairs], *rows, len(counts.arrivals), discount)

    def targets(self, values: Floats) -> tuple[Floats, Floats]:
        """For each row, the mean and the standard deviation of reward plus discounted value."""
        return _moments(self, values)


@kernel
def _rows(
    counts: TransitionCounts, pairs: Counts
) -> tuple[Floats, Floats, Indices, Indices, Floats, Floats]:
    size = len(pairs) + counts.used[0] - len(counts.owner)
    times, variance = np.zeros(len(pairs)), np.zeros(len(pairs))
    first, next_state = np.zeros(len(pairs) + 1, Index), np.empty(size, Index)
    probability, reward = np.empty(size), np.empty(size)
    filled = 0
    for row in range(len(pairs)):
        at = Index(pairs[row])
        while at != NONE:
            outcome = counts.outcomes[at]
            next_state[filled], reward[filled] = outcome.next_state, outcome.reward
            probability[filled] = outcome.times
            times[row] += outcome.times
            variance[row] += outcome.scatter
            at, filled = outcome.sibling, filled + 1
        first[row + 1] = filled
        variance[row] /= times[row]
        for listed in range(first[row], filled):
            probability[listed] /= times[row]
    return times, variance, first, next_state, probability, reward


@kernel
def _moments(model: EmpiricalModel, values: Floats) -> tuple[Floats, Floats]:
    means, deviations = np.empty(len(model.pairs)), np.empty(len(model.pairs))
    for row in range(len(means)):
        weight = mean = variance = 0.0
        for at in range(model.first[row], model.first[row + 1]):
            target = model.reward[at] + model.discount * values[model.next_state[at]]
            weight += model.probability[at]
            deviation = target - mean
            mean += deviation * (model.probability[at] / weight)
            variance += model.probability[at] * deviation * (target - mean)
        means[row] = mean
        deviations[row] = np.sqrt(max(variance, 0.0) + model.reward_variance[row])
    return means, deviations
