"""Double Q-learning (van Hasselt, 2010): error = r + discount * B(s', argmax A) - A(s, a)."""

import copy
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from bellmark.compile.jit import record
from bellmark.learning.engine.agent import Agent, Step
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Table
from bellmark.learning.engine.task import Task
from bellmark.learning.learner import ValueLearner


@dataclass(frozen=True, kw_only=True, repr=False)
class DoubleQLearning(ValueLearner):
    """Keep two tables, and let each value the other's best action, so that luck is not maximised.

    A coin picks which one learns from a step. Actions, and `run.q`, follow their mean.
    """

    needs_table: ClassVar[bool] = True

    def rule(self, task: Task, agent: Agent) -> Any:
        halves = (copy.deepcopy(agent.q)._replace(legal=agent.q.legal) for _ in range(2))
        return DoubleQRule(*halves)


@record
class DoubleQRule(NamedTuple):
    heads: Table
    tails: Table

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: Agent, step: Step) -> None:
        is_heads = agent.stream.below(2) == 0
        chooser, judge = (self.heads, self.tails) if is_heads else (self.tails, self.heads)
        chooser.scan(step.next_state)
        favourite = chooser.greedy(step.next_state, agent.stream)
        target = step.reward + agent.discount * judge.values[favourite]

        state, pair = step.state, step.pair
        step_size = agent.step_size.now(agent.clock, chooser, state, chooser.visits[pair])
        chooser.values[pair] += step_size * (target - chooser.values[pair])
        chooser.visits[pair] += 1
        agent.q.write(state, pair, (chooser.values[pair] + judge.values[pair]) / 2)

    def saved(self) -> Saved:
        return {"a": self.heads, "b": self.tails}
