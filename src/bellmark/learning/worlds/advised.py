"""A world that asks a policy about each observation, for a learner that follows it."""

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts
from bellmark.base.errors import SettingError
from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.table import Index
from bellmark.learning.engine.task import Task
from bellmark.learning.representations.feature_map import Function
from bellmark.learning.representations.representation import Representation
from bellmark.learning.worlds.choice import task_for
from bellmark.learning.worlds.simulators import SimulatorTask
from bellmark.models.dynamics import Dynamics, plain_dynamics
from bellmark.models.kinds.simulator import SimulatorProblem
from bellmark.models.policies.controller import Controller
from bellmark.models.policies.policy import ObservingPolicy
from bellmark.models.problem import Problem


def advised_task(
    problem: Problem, representation: Representation, action_mask: Function | bool, policy: Any
) -> Task:
    if isinstance(policy, ObservingPolicy):
        if policy.fresh_flag is not None:
            raise SettingError("the policy remembers observations, so no one of them has a value")
        policy = copy.deepcopy(policy)  # Asking it writes to its rows, and other runs may share it.
    if isinstance(problem, SimulatorProblem):
        problem = replace(problem, is_compiled=_compiles(problem, policy))
    task: Any = task_for(problem, representation, action_mask)
    if isinstance(task, SimulatorTask):
        adviser: Any = Asking(task.world.dynamics, problem.sampler(policy).controller)
    else:
        adviser = Noted(task.ask_at_each_step(policy))
    task.world = AdvisedWorld(task.world, adviser)
    return task


def _compiles(problem: SimulatorProblem, policy: Any) -> bool:
    """A random policy draws in Python."""
    if not (problem.is_compiled and callable(policy)):
        return False
    plain = plain_dynamics(problem.source)
    is_random = isinstance(policy(plain.observe(plain.reset(np.random.default_rng(0)))), dict)
    return not is_random and problem.sampler(policy).is_compiled


@record
class AdvisedWorld(NamedTuple):
    world: Any
    adviser: Any
    step_limit: int = 0

    def show(self, env_state: Any, agent: AgentState) -> Index:
        agent.exploration.action[0] = self.adviser.action(env_state)
        return self.world.show(env_state, agent)

    def reset(self, rng: Any) -> Any:
        return self.world.reset(rng)

    def step(self, env_state: Any, pair: Index, action: int, rng: Any) -> Any:
        return self.world.step(env_state, pair, action, rng)

    def report(self, env_state: Any, viewer: Any) -> None:
        self.world.report(env_state, viewer)

    def score(self, env_state: Any, episode_return: float) -> float:
        return self.world.score(env_state, episode_return)


@record
class Asking(NamedTuple):
    dynamics: Dynamics
    controller: Controller

    def action(self, env_state: Any) -> int:
        return self.controller.act(self.dynamics.observe(env_state))


@record
class Noted(NamedTuple):
    """Python has asked already, when it stepped the environment."""

    answer: Counts  # One number.

    def action(self, env_state: Any) -> int:
        return self.answer[0]
