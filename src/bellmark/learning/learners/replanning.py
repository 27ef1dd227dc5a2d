"""What the learners share that act greedily on a plan, and plan again now and then."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bellmark.base.arrays import Flags
from bellmark.compile.jit import kernel
from bellmark.compile.streams import Stream
from bellmark.counting.empirical import EmpiricalModel
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.clock import new_clock
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.table import Index, QTable, new_table
from bellmark.learning.exploration import Greedy
from bellmark.learning.learners.counting import CountingLearner
from bellmark.learning.schedules import compile_rate
from bellmark.models.pairs import Pairs

REPLAN_GROWTH = 0.04  # A plan lasts for this share of the steps so far.


@dataclass(frozen=True, kw_only=True, repr=False)
class ReplanningLearner(CountingLearner):
    """Its rule has an `outlook`, whose `replan_at` is a step."""

    plans_result: ClassVar[bool] = True

    def agent(self, spec: TaskSpec, pairs: Pairs, stream: Stream) -> AgentState:
        q = new_table(pairs, 1.0, random_ties=True)
        representation = spec.representation.compile(spec.observations, q, stream)
        greedy = Greedy().compile(pairs, q.values)
        return AgentState(
            q, representation, greedy, compile_rate(1), spec.discount, new_clock(), stream
        )

    def replan(self, agent: AgentState, rule: Any) -> None:
        """Write new Q values into the table that the agent acts on."""
        raise NotImplementedError

    def next_pause(self, agent: AgentState, rule: Any) -> int:
        return min(super().next_pause(agent, rule), int(rule.outlook.replan_at))

    def pause(self, agent: AgentState, rule: Any) -> Any:
        if agent.clock.steps >= rule.outlook.replan_at:
            self.replan(agent, rule)
        return super().pause(agent, rule)


def next_plan(steps: int, model: EmpiricalModel, q: QTable, soonest: int) -> int:
    """A large model is planned more seldom, which bounds planning's cost for each step."""
    size = len(model.probability)
    least_wait = max(size * min(size / 2**19, 1), len(q.values) / 256)
    return steps + int(max(min(steps, soonest), REPLAN_GROWTH * steps, least_wait))


@kernel
def has_untried(q: QTable) -> Flags:
    """By state: whether a legal action has yet to be taken there."""
    found = np.zeros(len(q.first) - 1, np.bool_)
    for state in range(len(found)):
        for pair in q.row(Index(state)):
            if q.legal[pair] and q.visits[pair] == 0:
                found[state] = True
                break
    return found
