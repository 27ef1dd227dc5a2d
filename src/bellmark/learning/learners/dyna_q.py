"""Dyna-Q (Sutton, 1990): Q-learning on each real step, and then on steps recalled at random."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Counts, Indices
from bellmark.compile.jit import inlined, record
from bellmark.counting.counts import TransitionCounts
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Arrays, Moves, Saved
from bellmark.learning.engine.table import Index
from bellmark.learning.learner import NEVER, ValueLearner
from bellmark.learning.learners.counting import CountingLearner, counts_for
from bellmark.learning.learners.dyna_q_plus import LatestStepsRule, latest_steps_rule
from bellmark.learning.learners.q_learning import QLearningRule
from bellmark.learning.learners.traces import LastStep


@dataclass(frozen=True, kw_only=True, repr=False)
class DynaQ(ValueLearner, CountingLearner):
    """Q-learning that rehearses `planning_steps` remembered steps after each real one.

    Args:
        planning_steps: How many remembered steps to learn from after each real one.
        recall: "all" of a pair's outcomes, each as often as it was seen, which suits random
            problems. Or only the "latest", as in Sutton and Barto, which suits changing ones.
        step_size: A number or a schedule. By default ``Power(0.6)``.
        exploration: How actions are picked while learning. By default ``EpsilonGreedy(0.1)``.
        initial_value: Where Q starts: a number, ``function(state, action)``, or the `q` of a
            solution or another run.
        ties: Which of several greedy actions to take: "random" or "first".
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> run = bm.learn(maze, bm.DynaQ(planning_steps=5), episodes=30, seed=0)
        >>> round(run.grade.value)
        -4
    """

    planning_steps: int = 10
    recall: str = "all"

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.whole("planning_steps", self.planning_steps, 0, 100_000)
        settings.one_of("recall", self.recall, ("all", "latest"))

    def rule(self, spec: TaskSpec, agent: AgentState) -> "DynaQRule | LatestStepsRule":
        if self.recall == "latest":
            return latest_steps_rule(agent, self.planning_steps)
        tried, size = np.zeros(len(agent.q.values), Index), np.zeros(1, np.int64)
        return DynaQRule(
            QLearningRule(LastStep()), counts_for(agent.q), tried, size, int(self.planning_steps)
        )

    def next_pause(self, agent: AgentState, rule: Any) -> int:
        return NEVER if self.recall == "latest" else super().next_pause(agent, rule)

    def with_room_for(self, rule: Any, arrays: Arrays) -> Any:
        return rule if self.recall == "latest" else super().with_room_for(rule, arrays)


@record
class DynaQRule(NamedTuple):
    q_learning: QLearningRule
    counts: TransitionCounts
    tried: Indices
    size: Counts  # One number: how many pairs have been tried.
    planning_steps: int

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        self.q_learning.update(agent, step)
        self.counts.add(step.pair, step.next_state, step.reward)
        if agent.q.visits[step.pair] == 0:
            self.tried[self.size[0]] = step.pair
            self.size[0] += 1
        for _ in range(self.planning_steps):
            pair = self.tried[agent.stream.below(self.size[0])]
            times = agent.q.visits[pair] + (pair == step.pair)
            self.q_learning.update(agent, recall(self.counts, pair, agent.stream.uniform() * times))

    def saved(self) -> Saved:
        return {"counts": self.counts, "tried": self.tried, "size": self.size}

    def take_over(self, old: "DynaQRule", moves: Moves) -> None:
        self.counts.take_over(old.counts, moves)
        self.tried[: len(old.tried)], self.size[:] = moves.pairs[old.tried], old.size

    def is_sound(self, agent: AgentState) -> bool:
        tried = np.flatnonzero(agent.q.visits)
        return (
            self.counts.agree_with(agent.q.visits)
            and self.size[0] == len(tried)
            and np.array_equal(np.sort(self.tried[: len(tried)]), tried)
        )


@inlined
def recall(counts: TransitionCounts, pair: Index, which: float) -> Experience:
    """One of a pair's past steps. `which` is its place among them, in the order of outcomes."""
    at = pair
    while which >= counts.outcomes[at].times:
        which -= counts.outcomes[at].times
        at = counts.outcomes[at].sibling
    outcome = counts.outcomes[at]
    return Experience(counts.owner[pair], pair, outcome.reward, outcome.next_state, pair, False)
