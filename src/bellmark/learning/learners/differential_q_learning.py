"""Differential Q-learning (Wan, Naik and Sutton, 2021): error = r - R + max Q(s', a') - Q(s, a)."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.base.errors import SettingError
from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.learner import ValueLearner


@dataclass(frozen=True, kw_only=True, repr=False)
class DifferentialQLearning(ValueLearner):
    """Maximise the long-run reward a step, R, in a problem that never ends. It is graded by that.

    Args:
        average_step: R moves this many times as far as the Q value does.
        step_size: A number or a schedule; above 1 is legal. By default ``Power(0.6)``.
        exploration: How actions are picked while learning. By default ``EpsilonGreedy(0.1)``.
        initial_value: Where Q starts: a number, ``function(state, action)``, or the `q` of a
            solution or another run.
        ties: Which of several greedy actions to take: "random" or "first".
        discount: Must be left out, since rewards are averaged.

    Examples:
        >>> run = bm.learn(bm.problems.forest(), bm.DifferentialQLearning(), steps=20_000, seed=0)
        >>> run.quantity, round(run.grade.gap, 6)
        ('average reward', 0.0)
    """

    average_step: float = 0.1

    criterion: ClassVar[str] = "average"
    needs_table: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.positive("average_step", self.average_step)
        if self.discount is not None:
            raise SettingError("DifferentialQLearning takes no discount: it averages rewards")

    def rule(self, spec: TaskSpec, agent: AgentState) -> "DifferentialQRule":
        return DifferentialQRule(np.zeros(1), float(self.average_step))


@record
class DifferentialQRule(NamedTuple):
    average_reward: Floats  # One number.
    average_step: float

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        q = agent.q
        if step.next_state == q.end:
            raise SettingError("DifferentialQLearning needs a problem that never terminates")
        before = q.values[step.pair]
        target = step.reward - self.average_reward[0] + q.best_value(step.next_state)
        agent.correct(step.state, step.pair, target - before, q.visits[step.pair])
        self.average_reward[0] += self.average_step * (q.values[step.pair] - before)

    def saved(self) -> Saved:
        return {"average_reward": self.average_reward}
