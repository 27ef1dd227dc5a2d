"""Q-learning (Watkins, 1989): error = r + discount * max Q(s', a') - Q(s, a)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.learners.traces import TraceLearner


@dataclass(frozen=True, kw_only=True, repr=False)
class QLearning(TraceLearner):
    """Learn the greedy policy's values while exploring.

    Its traces are Watkins's: an action that is not greedy cuts them.
    """

    def rule(self, spec: TaskSpec, agent: AgentState) -> Any:
        return QLearningRule(self.credit(spec, agent))


@record
class QLearningRule(NamedTuple):
    credit: Any

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        target = step.reward + agent.discount * agent.q.best_value(step.next_state)
        self.credit.forget_unless_greedy(agent, step)
        self.credit.assign(agent, step, target - agent.q.values[step.pair])

    def saved(self) -> Saved:
        return {"traces": self.credit}
