"""Double Q-learning (van Hasselt, 2010): error = r + discount * B(s', argmax A) - A(s, a)."""

import copy
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import QTable
from bellmark.learning.learner import ValueLearner


@dataclass(frozen=True, kw_only=True, repr=False)
class DoubleQLearning(ValueLearner):
    """Keep two tables, and let each value the other's best action, to avoid maximisation bias.

    A coin picks which one learns from a step. Actions, and `run.q`, follow their mean.

    Args:
        step_size: A number or a schedule; above 1 is legal. By default ``Power(0.6)``.
        exploration: How actions are picked while learning. By default ``EpsilonGreedy(0.1)``.
        initial_value: Where Q starts: a number, ``function(state, action)``, or the `q` of a
            solution or another run.
        ties: Which of several greedy actions to take: "random" or "first".
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> run = bm.learn(maze, bm.DoubleQLearning(), episodes=300, seed=0)
        >>> round(run.value)
        -4
    """

    needs_table: ClassVar[bool] = True

    def rule(self, spec: TaskSpec, agent: AgentState) -> "DoubleQRule":
        halves = (copy.deepcopy(agent.q)._replace(legal=agent.q.legal) for _ in range(2))
        return DoubleQRule(*halves)


@record
class DoubleQRule(NamedTuple):
    a: QTable
    b: QTable

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        updates_a = agent.stream.below(2) == 0
        selector, evaluator = (self.a, self.b) if updates_a else (self.b, self.a)
        selector.scan(step.next_state)
        argmax = selector.greedy(step.next_state, agent.stream)
        target = step.reward + agent.discount * evaluator.values[argmax]

        state, pair = step.state, step.pair
        step_size = agent.step_size.now(agent.clock, selector, state, selector.visits[pair])
        selector.values[pair] += step_size * (target - selector.values[pair])
        selector.visits[pair] += 1
        agent.q.write(state, pair, (selector.values[pair] + evaluator.values[pair]) / 2)

    def saved(self) -> Saved:
        return {"a": self.a, "b": self.b}
