"""SARSA (Rummery and Niranjan, 1994): error = r + discount * Q(s', a') - Q(s, a)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.learners.traces import TraceLearner


@dataclass(frozen=True, kw_only=True, repr=False)
class Sarsa(TraceLearner):
    """Learn the values of the policy being followed, its exploration included."""

    def rule(self, spec: TaskSpec, agent: AgentState) -> Any:
        return SarsaRule(self.credit(spec, agent))


@record
class SarsaRule(NamedTuple):
    credit: Any

    def looks_ahead(self) -> bool:
        return True

    def update(self, agent: AgentState, step: Experience) -> None:
        target = step.reward + agent.discount * agent.q.values[step.next_pair]
        self.credit.assign(agent, step, target - agent.q.values[step.pair])

    def saved(self) -> Saved:
        return {"traces": self.credit}
