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
        >>> run = bm.learn(maze, bm.QLearning(step_size=0.5), episodes=300, seed=0)
        >>> round(run.value)
        -4
    """

    def rule(self, spec: TaskSpec, agent: AgentState) -> "QLearningRule":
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
