"""Plan on a tally with the exact solver."""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats, Indices
from bellmark.compile.jit import kernel
from bellmark.exact.answer import Request
from bellmark.exact.system import System
from bellmark.exact.total.optimum import optimise
from bellmark.learning.engine.table import Index, Table
from bellmark.learning.tally import NONE, Tally
from bellmark.models.policies.tabular import NO_PAIR

PRECISION = 1e-6  # Of a plan, relative to the values at stake. Sampling error is far larger.
MOST_TRUST = 1 - 1e-7  # So that every policy ends, even with discount 1.


class Plan(NamedTuple):
    values: Floats  # By state.
    q: Floats  # By tried pair.
    chosen: Counts  # Positions among the tried pairs.


class Counted(NamedTuple):
    """The tried pairs, with their outcomes as sparse rows."""

    pairs: Counts
    owner: Indices  # Each one's state.
    times: Floats
    scatter: Floats  # The variance of its reward that its outcome does not explain.
    first: Indices
    next_state: Indices
    chance: Floats
    reward: Floats  # By outcome.
    states: int  # The last of these is the end.
    discount: float

    def targets(self, values: Floats) -> tuple[Floats, Floats]:
        """For each pair, the mean and the standard deviation of reward plus discounted value."""
        return _moments(self, values)

    def plan(self, trust: Floats, offset: Floats, is_given: Flags, given: float) -> Plan:
        """Solve ``Q = offset + trust * target``, where some states are simply worth `given`."""
        trust = np.minimum(trust, MOST_TRUST)
        known = np.where(is_given, given, 0.0)
        known[-1] = 0.0
        reward = offset + trust * self.targets(known)[0]
        free = np.flatnonzero(~is_given[self.owner])
        if not len(free):
            return Plan(known, reward, free)
        first_pair = np.searchsorted(self.owner[free], np.arange(self.states + 1)).astype(Index)
        system = System(
            first_pair, *_leaky_rows(self, free, trust), reward[free], np.empty(0), self.discount
        )
        tolerance = PRECISION * (abs(given) + np.abs(reward).mean())
        answer = optimise(system, Request(tolerance=tolerance))
        values = known + answer.values
        chosen = free[answer.policy[answer.policy != NO_PAIR]]
        return Plan(values, offset + trust * self.targets(values)[0], chosen)


def count(tally: Tally, q: Table, discount: float) -> Counted:
    pairs = np.flatnonzero(q.visits)
    times = q.visits[pairs].astype(float)
    rows = _rows(tally, pairs, times)
    return Counted(pairs, tally.owner[pairs], times, *rows, len(q.leader), discount)


@kernel
def _rows(
    tally: Tally, pairs: Counts, times: Floats
) -> tuple[Floats, Indices, Indices, Floats, Floats]:
    size = len(pairs) + tally.used[0] - len(tally.owner)
    scatter, first = np.zeros(len(pairs)), np.zeros(len(pairs) + 1, Index)
    next_state, chance, reward = np.empty(size, Index), np.empty(size), np.empty(size)
    filled = 0
    for row in range(len(pairs)):
        at = Index(pairs[row])
        while at != NONE:
            outcome = tally.outcomes[at]
            next_state[filled], reward[filled] = outcome.next_state, outcome.reward
            chance[filled] = outcome.times / times[row]
            scatter[row] += outcome.scatter / times[row]
            at, filled = outcome.sibling, filled + 1
        first[row + 1] = filled
    return scatter, first, next_state, chance, reward


@kernel
def _moments(counted: Counted, values: Floats) -> tuple[Floats, Floats]:
    means, deviations = np.empty(len(counted.pairs)), np.empty(len(counted.pairs))
    for row in range(len(means)):
        weight = mean = variance = 0.0
        for at in range(counted.first[row], counted.first[row + 1]):
            target = counted.reward[at] + counted.discount * values[counted.next_state[at]]
            weight += counted.chance[at]
            surprise = target - mean
            mean += surprise * (counted.chance[at] / weight)
            variance += counted.chance[at] * surprise * (target - mean)
        means[row], deviations[row] = mean, np.sqrt(max(variance, 0.0) + counted.scatter[row])
    return means, deviations


@kernel
def _leaky_rows(counted: Counted, rows: Counts, trust: Floats) -> tuple[Indices, Indices, Floats]:
    """Some of the rows, each with one more outcome: whatever is not trusted leads to the end."""
    room = len(counted.chance) + len(rows)
    first, next_state, chance = (
        np.zeros(len(rows) + 1, Index),
        np.empty(room, Index),
        np.empty(room),
    )
    filled = 0
    for position in range(len(rows)):
        row = rows[position]
        for at in range(counted.first[row], counted.first[row + 1]):
            next_state[filled], chance[filled] = (
                counted.next_state[at],
                trust[row] * counted.chance[at],
            )
            filled += 1
        next_state[filled], chance[filled] = counted.states - 1, 1 - trust[row]
        filled += 1
        first[position + 1] = filled
    return first, next_state[:filled], chance[:filled]
