"""Pick the world that suits a problem."""

from typing import Any

from bellmark.base.errors import SettingError
from bellmark.learning.engine.task import Task
from bellmark.learning.representations.feature_map import Function
from bellmark.learning.representations.representation import Representation
from bellmark.learning.representations.unchanged import Unchanged
from bellmark.learning.worlds.simulators import SimulatorTask
from bellmark.learning.worlds.tables import TableTask
from bellmark.models.kinds.simulator import SimulatorProblem
from bellmark.models.problem import Problem, as_problem


def has_states(problem: Problem) -> bool:
    """Whether what is observed can serve as the states of a table."""
    if problem.own_model is not None or isinstance(problem, SimulatorProblem):
        return problem.own_model is not None
    from bellmark.models.gymnasium import observed_states  # Imports Gymnasium.

    return observed_states.count(problem.source.observation_space) > 0


def task_for(
    problem: Problem, representation: Representation | None, action_mask: Function | bool
) -> Task:
    if (mdp := problem.own_model) is not None:
        if representation or callable(action_mask):
            raise SettingError(
                "an MDP lists its states and actions, so takes no representation or action_mask; "
                "only TDPrediction and MonteCarloPrediction take a representation of its states"
            )
        return TableTask(mdp)
    if representation is None or not isinstance(problem, SimulatorProblem):
        return _environment_task(problem, representation, action_mask)
    if action_mask is True:
        raise SettingError("a simulator has no mask of its own; pass a function as action_mask")
    if problem.is_compiled:
        return SimulatorTask(problem.source, representation, action_mask or None)
    env = problem.exported(truncates=False)  # The loop cuts episodes off.
    task = _environment_task(as_problem(env, problem.discount), representation, action_mask)
    task.problem, task.stated_step_limit = problem.source, problem.step_limit
    task.label = SimulatorTask.label
    return task


def unchanged_task(problem: Problem, action_mask: Function | bool) -> Task:
    """For a learner that needs no representation. Only a model's states are given rows."""
    if has_states(problem) and problem.has_table:
        task = task_for(problem, None, action_mask)
        if task.may_have_model:
            return task
    return task_for(problem, Unchanged(), action_mask)


def _environment_task(
    problem: Any, representation: Representation | None, action_mask: Function | bool
) -> Task:
    from bellmark.learning.worlds import environments  # Imports Gymnasium.

    if representation is None:
        return environments.DiscreteEnvironmentTask(problem, action_mask)
    if isinstance(representation, Unchanged):
        return environments.UnchangedEnvironmentTask(problem, action_mask)
    return environments.RepresentedEnvironmentTask(problem, action_mask, representation)
