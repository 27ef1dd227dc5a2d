"""What the learners that count transitions share."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bellmark.base.arrays import Index
from bellmark.compile.jit import inlined
from bellmark.counting.counts import NONE, TransitionCounts, grown, new_counts, steps_until_full
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.state import Arrays
from bellmark.learning.engine.table import QTable
from bellmark.learning.learner import NEVER, Learner


@dataclass(frozen=True, kw_only=True, repr=False)
class CountingLearner(Learner):
    """A learner whose rule has `counts`. They grow in pauses, since the loop cannot allocate."""

    needs_table: ClassVar[bool] = True

    def next_pause(self, agent: AgentState, rule: Any) -> int:
        room = steps_until_full(rule.counts)
        return NEVER if room is None else int(agent.clock.steps) + room

    def pause(self, agent: AgentState, rule: Any) -> Any:
        return rule._replace(counts=grown(rule.counts))

    def with_room_for(self, rule: Any, arrays: Arrays) -> Any:
        owner, states = rule.counts.owner, len(rule.counts.arrivals)
        room = len(arrays["rule.counts.outcomes.times"]) - len(arrays["agent.q.values"])
        return rule._replace(counts=new_counts(owner, states, room))


def counts_for(q: QTable) -> TransitionCounts:
    """Empty counts for a table's pairs."""
    states = len(q.first) - 1
    owner = np.repeat(np.arange(states, dtype=Index), np.diff(q.first))
    return grown(new_counts(owner, states, room=0))


@inlined
def sum_of_targets(
    counts: TransitionCounts, q: QTable, discount: float, pair: Index
) -> tuple[int, float]:
    """How often a pair was tried, and the sum over those tries of reward plus discounted value."""
    times, total, at = 0, 0.0, pair
    while at != NONE:
        outcome = counts.outcomes[at]
        target = outcome.reward + discount * q.best_value(outcome.next_state)
        times += outcome.times
        total += outcome.times * target
        at = outcome.sibling
    return times, total
