"""Pick the kind of task that suits a problem."""

from typing import Any

from bellmark.base.errors import ModelError, SettingError
from bellmark.learning.engine.task import Task
from bellmark.learning.representations.feature_map import Function
from bellmark.learning.representations.representation import Representation
from bellmark.learning.worlds.simulators import SimulatorTask
from bellmark.learning.worlds.tables import TableTask
from bellmark.models.kinds import is_environment
from bellmark.models.mdp import MDP
from bellmark.models.simulator import Simulator


def task_for(
    problem: Any,
    representation: Representation | None,
    action_mask: Function | bool,
    environment_discount: float,
) -> Task:
    if isinstance(problem, MDP):
        if representation or callable(action_mask):
            raise SettingError(
                "an MDP lists its states and actions, so takes no representation or action_mask"
            )
        return TableTask(problem)
    if not isinstance(problem, Simulator):
        return _environment_task(problem, representation, action_mask, environment_discount)
    if representation is None:
        raise SettingError(
            "a simulator needs a representation: Tiles, a Network, or a Grid such as "
            "representation=bm.Grid(counts=10, low=..., high=...)"
        )
    if action_mask is True:
        raise SettingError("a simulator has no mask of its own; pass a function as action_mask")
    if problem.compiled:
        return SimulatorTask(problem, representation, action_mask or None)

    from bellmark.models.gymnasium.exporting import SimulatorEnv

    env = SimulatorEnv(problem, truncates=False)  # The loop cuts episodes off.
    task = _environment_task(env, representation, action_mask, problem.discount)
    task.problem, task.stated_step_limit = problem, problem.step_limit
    return task


def _environment_task(
    env: Any, representation: Representation | None, action_mask: Function | bool, discount: float
) -> Task:
    from bellmark.learning.worlds import environments

    if not is_environment(env):
        raise ModelError(f"expected an MDP, a Simulator or a Gymnasium environment, not {env!r}")
    if representation is None:
        return environments.DiscreteEnvironmentTask(env, discount, action_mask)
    return environments.RepresentedEnvironmentTask(env, discount, action_mask, representation)
