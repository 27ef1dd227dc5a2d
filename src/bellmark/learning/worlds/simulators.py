"""A compiled simulator as a world."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.table import Index
from bellmark.learning.engine.task import Task
from bellmark.learning.policies import GreedyPolicy, ObservationPolicy
from bellmark.learning.representations.feature_map import (
    CompiledFeatureMap,
    FeatureMap,
    Function,
    Mask,
)
from bellmark.learning.representations.representation import Observations, Representation
from bellmark.models.dynamics import Dynamics, State, dynamics
from bellmark.models.gymnasium.labeller import Labeller
from bellmark.models.pairs import Pairs
from bellmark.models.simulator import Simulator


@record
class SimulatorWorld(NamedTuple):
    dynamics: Dynamics
    feature_map: CompiledFeatureMap
    has_score: bool
    step_limit: int = 0

    def reset(self, rng: np.random.Generator) -> State:
        return self.dynamics.reset(rng)

    def step(
        self, env_state: State, pair: Index, action: int, rng: np.random.Generator
    ) -> tuple[State, float, bool, bool]:
        env_state, reward, terminated = self.dynamics.step(env_state, action, rng)
        return env_state, reward, terminated, False

    def show(self, env_state: State, agent: AgentState) -> Index:
        return self.feature_map.locate(
            self.dynamics.observe(env_state), agent.representation, agent.q
        )

    def report(self, env_state: State, viewer: Any) -> None:
        viewer.remember(self.feature_map.features(self.dynamics.observe(env_state)))

    def score(self, env_state: State, episode_return: float) -> float:
        return self.dynamics.score(env_state) if self.has_score else episode_return


class SimulatorTask(Task):
    problem: Simulator
    label = Labeller(is_array=True)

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
        self._env_state = motion.reset(np.random.default_rng(0))
        self._example = example = motion.observe(self._env_state)
        self.feature_map = FeatureMap.fitted(
            representation.features, action_mask, example, len(simulator.action_names)
        )
        self.observations = Observations.unbounded(self.feature_map.size)
        if simulator.bounds and not representation.features:
            self.observations = Observations.stated(*simulator.bounds, self.feature_map.size)
        self.pair_count = representation.cell_count(self.observations) * self.feature_map.actions
        self.world = SimulatorWorld(motion, self.feature_map.compile(example), self.has_score)

    @property
    def has_score(self) -> bool:
        return self.problem.score is not None

    @property
    def mask(self) -> Mask:
        return self.feature_map.action_mask

    def observer(self, latest: Any) -> Callable[[], Any]:
        numbers = latest.numbers.data
        return lambda: tuple(numbers)

    def rows(self, reach: int) -> Pairs:
        return self.representation.rows(self.observations, self.problem.action_names, reach)

    def policy(self, rows: Pairs, greedy: GreedyPolicy) -> ObservationPolicy:
        return ObservationPolicy(self.feature_map, copy.deepcopy(greedy), example=self._example)

    def new_rng(self, seed: np.random.SeedSequence) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(seed))

    def any_env_state(self) -> State:
        return self._env_state
