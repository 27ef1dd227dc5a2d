"""Prioritised sweeping (Moore and Atkeson, 1993): back up first what has most to change."""

from dataclasses import dataclass
from typing import NamedTuple

from bellmark.base import settings
from bellmark.compile.jit import record
from bellmark.counting.counts import NONE, TransitionCounts
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index
from bellmark.learning.learner import ValueLearner
from bellmark.learning.learners.counting import CountingLearner, counts_for, sum_of_targets
from bellmark.learning.learners.queue import Queue, new_queue
from bellmark.learning.representations.representation import Representation
from bellmark.learning.schedules import Rate

ROUNDING = 1e-13  # A mean of equal targets wobbles by less, which would be passed on for ever.


@dataclass(frozen=True, kw_only=True, repr=False)
class PrioritisedSweeping(ValueLearner, CountingLearner):
    """After each step, pass changes in value back to the pairs that were seen to lead there.

    A target is the mean over a pair's counted outcomes, so the step size is 1 by default.

    Args:
        planning_steps: The most backups to make after each real step's own.
        threshold: A pair waits until its target may have moved by more than this.
        step_size: A number or a schedule.
        exploration: How actions are picked while learning. By default ``EpsilonGreedy(0.1)``.
        initial_value: Where Q starts: a number, ``function(state, action)``, or the `q` of a
            solution or another run.
        ties: Which of several greedy actions to take: "random" or "first".
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> run = bm.learn(maze, bm.PrioritisedSweeping(planning_steps=5), episodes=30, seed=0)
        >>> round(run.grade.value)
        -4
    """

    planning_steps: int = 10
    threshold: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.whole("planning_steps", self.planning_steps, 0, 100_000)
        settings.number("threshold", self.threshold, 0)

    def default_step_size(self, representation: Representation) -> Rate:
        return 1.0

    def rule(self, spec: TaskSpec, agent: AgentState) -> "SweepingRule":
        queue = new_queue(len(agent.q.values))
        return SweepingRule(
            counts_for(agent.q), queue, int(self.planning_steps), float(self.threshold)
        )


@record
class SweepingRule(NamedTuple):
    counts: TransitionCounts
    queue: Queue
    planning_steps: int
    threshold: float

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        self.counts.add(step.pair, step.next_state, step.reward)
        pair = step.pair
        for _ in range(1 + self.planning_steps):
            self.back_up(agent, pair)
            pair = self.queue.top()
            if not self.queue.priority[pair] > self.threshold:
                break

    def back_up(self, agent: AgentState, pair: Index) -> None:
        q, state = agent.q, self.counts.owner[pair]
        self.queue.rest(pair)
        before = q.best_value(state)
        times, total = sum_of_targets(self.counts, agent.q, agent.discount, pair)
        agent.correct(state, pair, total / times - q.values[pair], times - 1)

        change = agent.discount * abs(q.best_value(state) - before)
        at = self.counts.arrivals[state]
        while change > ROUNDING * abs(before) and at != NONE:
            arrival = self.counts.outcomes[at]
            chance = arrival.times / max(q.visits[arrival.pair], arrival.times)
            self.queue.promote(arrival.pair, chance * change)
            at = arrival.cousin

    def saved(self) -> Saved:
        return {"counts": self.counts, "queue": self.queue}

    def is_sound(self, agent: AgentState) -> bool:
        return (
            self.counts.agree_with(agent.q.visits)
            and self.queue.is_sound(agent)
            and not self.queue.priority[agent.q.visits == 0].any()
        )
