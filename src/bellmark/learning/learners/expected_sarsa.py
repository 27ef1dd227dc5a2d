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
    """SARSA with the next action averaged out, which takes its noise out of the target.

    Args:
        step_size: A number or a schedule; above 1 is legal. By default ``Power(0.6)`` for a table
            or a Grid, 0.1 for Tiles, and 0.001 for a Network.
        exploration: How actions are picked while learning. By default ``EpsilonGreedy(0.1)``.
        initial_value: Where Q starts: a number, ``function(state, action)``, or the `q` of a
            solution or another run.
        ties: Which of several greedy actions to take: "random" or "first".
        trace_decay: Lambda, from 0 (no eligibility traces) to 1.
        traces: On a repeated visit, an "accumulating" trace gains 1 and a "replacing" one is 1.
        trace_cutoff: A trace is dropped when it falls to this. 0 keeps all.
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> run = bm.learn(maze, bm.ExpectedSarsa(), episodes=300, seed=0)
        >>> round(run.value)
        -4
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.exploration, UpperConfidence):
            raise SettingError(
                "ExpectedSarsa averages over action probabilities, which UpperConfidence has not"
            )

    def rule(self, spec: TaskSpec, agent: AgentState) -> "ExpectedSarsaRule":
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
