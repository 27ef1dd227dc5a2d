"""Expected SARSA (van Seijen and others, 2009): error = r + discount * E[Q(s', a')] - Q(s, a)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from bellmark.base.errors import SettingError
from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.exploration import UpperConfidence
from bellmark.learning.learners.traces import TraceLearner


@dataclass(frozen=True, kw_only=True, repr=False)
class ExpectedSarsa(TraceLearner):
    """SARSA with the next action averaged out, which takes its noise out of the target."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.exploration, UpperConfidence):
            raise SettingError(
                "ExpectedSarsa averages over action probabilities, which UpperConfidence has not"
            )

    def rule(self, spec: TaskSpec, agent: AgentState) -> Any:
        return ExpectedSarsaRule(self.credit(spec, agent))


@record
class ExpectedSarsaRule(NamedTuple):
    credit: Any

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        expected = agent.exploration.expected_value(agent.q, step.next_state, agent.clock)
        target = step.reward + agent.discount * expected
        self.credit.assign(agent, step, target - agent.q.values[step.pair])

    def saved(self) -> Saved:
        return {"traces": self.credit}
