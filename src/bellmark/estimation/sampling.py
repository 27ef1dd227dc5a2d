"""Sample a simulator or an environment where a good policy goes, by running `Planner` on it.

A cell's outcomes depend on where in the cell the player usually is, so samples taken anywhere
else describe the wrong problem.
"""

import functools
import math
from collections import deque
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.counting.empirical import EmpiricalModel
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.learners.counting import CountingLearner
from bellmark.learning.learners.planner import Planner, PlannerRule, replan
from bellmark.models.pairs import Pairs

FIRST_ROUND = 200  # About this many steps.
GROWTH = 1.2  # From the steps at the end of one round to those at the end of the next.
KEPT = 9  # How many rounds' samples to keep.


class Samples(NamedTuple):
    """All that was seen up to some step. States are the rows of the learning loop's table."""

    model: EmpiricalModel
    starts: Counts  # How many episodes began in each state.
    reward_range: tuple[float, float]


@record
class ExplorerRule(NamedTuple):
    planner: PlannerRule
    starts: Counts
    reward_range: Floats

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        self.planner.update(agent, step)
        self.starts[step.state] += agent.clock.steps == agent.clock.episode_began
        self.reward_range[0] = min(self.reward_range[0], step.reward)
        self.reward_range[1] = max(self.reward_range[1], step.reward)


@dataclass(frozen=True, kw_only=True, repr=False)
class Explorer(CountingLearner):
    """`Planner`, but planning only every other round. It keeps the latest rounds' `samples`."""

    steps: int  # Where the last round ends.
    seeks_policy: ClassVar[bool] = False
    samples: deque[Samples] = field(default_factory=lambda: deque(maxlen=KEPT))

    @functools.cached_property
    def round_ends(self) -> list[int]:
        rounds = max(math.ceil(math.log(self.steps / FIRST_ROUND, GROWTH)), 1)
        return [math.ceil(self.steps / GROWTH**back) for back in range(rounds)]

    def agent(self, spec: TaskSpec, pairs: Pairs, stream: Stream) -> AgentState:
        return Planner().agent(spec, pairs, stream)

    def rule(self, spec: TaskSpec, agent: AgentState) -> ExplorerRule:
        starts = np.zeros(len(agent.q.first) - 1, np.int64)
        return ExplorerRule(Planner().rule(spec, agent), starts, np.array([np.inf, -np.inf]))

    def next_pause(self, agent: AgentState, rule: ExplorerRule) -> int:
        round_end = min(end for end in self.round_ends if end > agent.clock.steps)
        return min(super().next_pause(agent, rule.planner), round_end)

    def pause(self, agent: AgentState, rule: ExplorerRule) -> ExplorerRule:
        if agent.clock.steps in self.round_ends:
            model = EmpiricalModel.of(rule.planner.counts, agent.discount)
            self.samples.append(
                Samples(model, rule.starts.copy(), tuple(rule.reward_range.tolist()))
            )
            if agent.clock.steps in self.round_ends[2::2]:
                replan(agent, rule.planner)
        return rule._replace(planner=super().pause(agent, rule.planner))
