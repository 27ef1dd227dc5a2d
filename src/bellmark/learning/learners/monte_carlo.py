"""On-policy Monte Carlo control: the target is the return that followed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Counts
from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.learner import ValueLearner
from bellmark.learning.learners.trajectory import LONGEST, Trajectory, new_trajectory
from bellmark.learning.representations.representation import Representation
from bellmark.learning.schedules import Power, Rate


@dataclass(frozen=True, kw_only=True, repr=False)
class MonteCarlo(ValueLearner):
    """Learn from whole episodes. By default, a Q value is the plain average of its returns.

    An episode that is cut off takes the Q value reached as the rest of its return.

    Args:
        first_visit: Learn only from a pair's first visit in each episode.
        step_size: A number or a schedule. By default ``Power(1)`` for a table or a Grid, and 0.1
            for Tiles.
        exploration: How actions are picked while learning. By default ``EpsilonGreedy(0.1)``.
        initial_value: Where Q starts: a number, ``function(state, action)``, or the `q` of a
            solution or another run.
        ties: Which of several greedy actions to take: "random" or "first".
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> run = bm.learn(maze, bm.MonteCarlo(), episodes=300, seed=0)
        >>> round(run.value)
        -4
    """

    first_visit: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.one_of("first_visit", self.first_visit, (True, False))

    def reach(self, spec: TaskSpec) -> int:
        return min(spec.step_limit, LONGEST)

    def default_step_size(self, representation: Representation) -> Rate:
        return Power(1) if representation.is_table else representation.step_size

    def rule(self, spec: TaskSpec, agent: AgentState) -> "MonteCarloRule":
        returns, updated_at = np.zeros((2, len(agent.q.values)), np.int64)
        episode = new_trajectory(self.reach(spec))
        return MonteCarloRule(episode, returns, updated_at - 1, bool(self.first_visit))


@record
class MonteCarloRule(NamedTuple):
    episode: Trajectory
    returns: Counts  # How many each pair has learned from.
    updated_at: Counts  # The step at which it last did.
    first_visit: bool

    def looks_ahead(self) -> bool:
        return True

    def update(self, agent: AgentState, step: Experience) -> None:
        episode = self.episode
        episode.append(agent, step)
        if not (step.is_last or episode.is_full()):
            return
        episode.sum_returns(agent.discount, agent.q.values[step.next_pair])
        while episode.size():
            entry = episode.entries[episode.slot(0)]
            if not (self.first_visit and self.updated_at[entry.pair] == agent.clock.steps):
                episode.update_oldest(agent, entry.reward, self.returns[entry.pair])
                self.returns[entry.pair] += 1
                self.updated_at[entry.pair] = agent.clock.steps
            episode.drop_oldest()

    def saved(self) -> Saved:
        return {"episode": self.episode, "returns": self.returns, "updated_at": self.updated_at}

    def is_sound(self, agent: AgentState) -> bool:
        return self.episode.is_sound(agent) and bool(self.returns.min() >= 0)
