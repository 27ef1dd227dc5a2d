"""A compiled simulator as a world."""

import copy
from typing import NamedTuple

import numpy as np

from bellmark.compile.jit import record
from bellmark.learning.engine.agent import Agent
from bellmark.learning.engine.table import Index
from bellmark.learning.engine.task import Task
from bellmark.learning.policies import Judge, ObservationPolicy
from bellmark.learning.representations.feature_map import CompiledLens, Function, Lens
from bellmark.learning.representations.representation import Observations, Representation
from bellmark.models.dynamics import Dynamics, State, dynamics
from bellmark.models.pairs import Pairs
from bellmark.models.simulator import Simulator


@record
class SimulatorWorld(NamedTuple):
    dynamics: Dynamics
    lens: CompiledLens
    has_score: bool
    step_limit: int = 0

    def reset(self, luck: np.random.Generator) -> State:
        return self.dynamics.reset(luck)

    def step(
        self, position: State, pair: Index, action: int, luck: np.random.Generator
    ) -> tuple[State, float, bool, bool]:
        position, reward, terminated = self.dynamics.step(position, action, luck)
        return position, reward, terminated, False

    def show(self, position: State, agent: Agent) -> Index:
        return self.lens.locate(self.dynamics.observe(position), agent.representation, agent.q)

    def score(self, position: State, episode_return: float) -> float:
        return self.dynamics.score(position) if self.has_score else episode_return


class SimulatorTask(Task):
    problem: Simulator

    def __init__(
        self,
        simulator: Simulator,
        representation: Representation,
        action_mask: Function | None,
    ) -> None:
        self.problem, self.discount, self.representation = (
            simulator,
            simulator.discount,
            representation,
        )
        self.stated_step_limit = simulator.step_limit
        motion = dynamics(simulator)
        self._position = motion.reset(np.random.default_rng(0))
        self._example = example = motion.observe(self._position)
        self._lens = Lens.fitted(
            representation.features, action_mask, example, len(simulator.action_names)
        )
        self.observations = Observations.unbounded(self._lens.size)
        if simulator.bounds and not representation.features:
            self.observations = Observations.stated(*simulator.bounds, self._lens.size)
        self.world = SimulatorWorld(motion, self._lens.compile(example), self.has_score)

    @property
    def has_score(self) -> bool:
        return self.problem.score is not None

    def rows(self, reach: int) -> Pairs:
        return self.representation.rows(self.observations, self.problem.action_names, reach)

    def policy(self, rows: Pairs, judge: Judge) -> ObservationPolicy:
        return ObservationPolicy(self._lens, copy.deepcopy(judge), example=self._example)

    def new_luck(self, seed: np.random.SeedSequence) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(seed))

    def any_position(self) -> State:
        return self._position
