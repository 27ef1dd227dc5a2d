"""A model counted from experience, for learners that plan."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Indices
from bellmark.compile.jit import record
from bellmark.learning.engine.agent import Agent, Step
from bellmark.learning.engine.table import Index, Table
from bellmark.learning.engine.task import Task
from bellmark.learning.learner import NEVER, Learner

MAX_EXTRA_OUTCOMES = 2**23  # Beyond one for each pair.
_SPARE = 2**13  # The least room to grow by.
NONE = Index(2**32 - 1)

_OUTCOME = np.dtype(
    [
        ("times", np.int64),
        ("reward", np.float64),  # The mean,
        ("scatter", np.float64),  # and the sum of squared distances from it.
        ("pair", Index),
        ("next_state", Index),
        ("sibling", Index),  # The pair's next outcome, or NONE.
        ("cousin", Index),  # The next outcome that leads to the same state, or NONE.
    ]
)


@record
class Tally(NamedTuple):
    """What each pair was seen to lead to, as linked lists. Pair p's list starts at outcome p."""

    outcomes: Any
    used: Counts  # One number.
    arrivals: Indices  # For each state, the first outcome that leads to it, or NONE.
    owner: Indices  # Each pair's state.

    def add(self, step: Step) -> None:
        outcome = self.outcomes[self.find(step.pair, step.next_state)]
        outcome.times += 1
        surprise = step.reward - outcome.reward
        outcome.reward += surprise / outcome.times
        outcome.scatter += surprise * (step.reward - outcome.reward)

    def find(self, pair: Index, next_state: Index) -> Index:
        outcomes = self.outcomes
        if outcomes[pair].times == 0:
            return self.enter(pair, pair, next_state)
        at = pair
        while outcomes[at].next_state != next_state:
            if outcomes[at].sibling == NONE:
                if self.used[0] == len(outcomes):
                    return self.take_over_rarest(pair, next_state)
                outcomes[at].sibling = self.enter(Index(self.used[0]), pair, next_state)
                self.used[0] += 1
            at = outcomes[at].sibling
        return at

    def enter(self, at: Index, pair: Index, next_state: Index) -> Index:
        outcome = self.outcomes[at]
        outcome.pair, outcome.next_state, outcome.sibling = pair, next_state, NONE
        outcome.cousin, self.arrivals[next_state] = self.arrivals[next_state], at
        return at

    def take_over_rarest(self, pair: Index, next_state: Index) -> Index:
        """With no room left, the newcomer stands in for the pair's rare outcomes."""
        rarest = at = pair
        while at != NONE:
            rarest = at if self.outcomes[at].times < self.outcomes[rarest].times else rarest
            at = self.outcomes[at].sibling
        self.outcomes[rarest].next_state = next_state
        return rarest

    def totals(self, q: Table, pair: Index, discount: float) -> tuple[int, float]:
        """How often a pair was tried, and the sum of its targets by today's Q values."""
        times, total, at = 0, 0.0, pair
        while at != NONE:
            outcome = self.outcomes[at]
            times += outcome.times
            total += outcome.times * (outcome.reward + discount * q.best_value(outcome.next_state))
            at = outcome.sibling
        return times, total


def new_tally(q: Table) -> Tally:
    pairs, states = len(q.values), len(q.leader)
    owner = np.repeat(np.arange(states, dtype=Index), np.diff(q.first))
    empty = np.zeros(pairs, _OUTCOME).view(np.recarray)
    return _roomier(Tally(empty, np.array([pairs]), np.full(states, NONE), owner))


def _is_largest(tally: Tally) -> bool:
    return len(tally.outcomes) - len(tally.owner) == MAX_EXTRA_OUTCOMES


def _roomier(tally: Tally) -> Tally:
    used, pairs = int(tally.used[0]), len(tally.owner)
    if len(tally.outcomes) - used >= _SPARE or _is_largest(tally):
        return tally
    extra = min(2 * (used - pairs + _SPARE), MAX_EXTRA_OUTCOMES)
    outcomes = np.zeros(pairs + extra, _OUTCOME).view(np.recarray)
    outcomes[:used] = tally.outcomes[:used]
    return tally._replace(outcomes=outcomes)


@dataclass(frozen=True, kw_only=True, repr=False)
class CountingLearner(Learner):
    """A learner whose rule has a `tally`, which grows in pauses since the loop cannot allocate."""

    needs_table: ClassVar[bool] = True

    def next_pause(self, agent: Agent, rule: Any) -> int:
        room = len(rule.tally.outcomes) - int(rule.tally.used[0])
        return NEVER if _is_largest(rule.tally) else int(agent.clock.steps) + room

    def pause(self, task: Task, agent: Agent, rule: Any) -> Any:
        return rule._replace(tally=_roomier(rule.tally))
