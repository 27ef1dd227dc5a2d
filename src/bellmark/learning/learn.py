"""Learning's front door."""

import secrets
from collections.abc import Iterable, Mapping
from typing import Any

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.learning.agents.agent import Agent
from bellmark.learning.agents.hosting import Hosted
from bellmark.learning.agents.training import AgentTraining
from bellmark.learning.defaults import default_learner, default_representation
from bellmark.learning.engine.task import Task
from bellmark.learning.engine.training import Training
from bellmark.learning.learner import Learner
from bellmark.learning.learners.critics import approximation
from bellmark.learning.representations.feature_map import Function
from bellmark.learning.representations.representation import Representation
from bellmark.learning.run import Run, train
from bellmark.learning.world_model.learner import Unprepared, WorldModel
from bellmark.learning.worlds.advised import advised_task
from bellmark.learning.worlds.choice import has_states, task_for, unchanged_task
from bellmark.models.labels import Label
from bellmark.models.problem import Problem, Source, as_problem


def learn(
    problem: Source,
    learner: Learner | Agent | None = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    representation: Representation | None = None,
    action_mask: Function | bool = False,
    discount: float | None = None,
    start: Label | Mapping[Label, float] | None = None,
    step_limit: int | None = None,
    watch: Label = None,
    checkpoints: int | Iterable[int] | None = None,
    progress: bool = True,
) -> Run:
    """Learn a policy by trial and error. Ctrl-C stops early, and returns the run so far.

    Args:
        problem: An MDP, a Simulator, or a Gymnasium environment with discrete actions.
        learner: By default one that needs no tuning: `WorldModel` for vectors of numbers, and
            `Planner` for discrete states or a Grid. With Tiles or a Network, or past two million
            pairs, it is `QLearning`. An `Agent` of your own serves too.
        steps: How many steps to take.
        episodes: How many episodes to play. With both limits, the first one reached ends the run.
        seed: Fixes the run, bit for bit. By default one is drawn, and kept as `run.seed`.
        representation: A Grid, Tiles or a Network, for observations that are not discrete. A
            learner that needs one gets a Grid by default, or past eight features a Network.
            Prediction takes one on an MDP too, whose states are then the observations.
        action_mask: ``action_mask(observation)`` gives a flag for each action: is it legal? Or
            True, to honour an environment's ``info["action_mask"]``. The policy keeps to it.
        discount: In place of the problem's own. An environment has none, and gets 0.99.
        start: Begin an MDP's episodes in this state, or in ``{state: probability}``. Checkpoints
            are still graded from the model's own start.
        step_limit: Cut episodes off here, and bootstrap through the cut. By default the problem's
            own limit, or else one that the learner picks: for most, 10,000 steps or ten a state.
        watch: A state whose Q values to record in `run.watched`.
        checkpoints: How many evenly spaced rows `run.history` gets, or a list of where they fall,
            in episodes if those are given and else in steps. By default, ten a decade, or three
            for a `Planner` on a large model.
        progress: Show a progress bar if the run turns out to be long.

    Returns:
        A `Run`, with the learned `policy` and its graded `history`.

    Examples:
        >>> run = bm.learn(bm.problems.egg_drop(floors=6), steps=5000, seed=0)
        >>> round(run.value, 3), round(run.grade.gap, 6)
        (-2.667, 0.0)
    """
    training = prepare(
        problem,
        learner,
        seed=seed,
        representation=representation,
        action_mask=action_mask,
        discount=discount,
        start=start,
        step_limit=step_limit,
    )
    return train(training, steps, episodes, watch, checkpoints, progress)


def prepare(
    problem: "Source | Problem",
    learner: Learner | Agent | None = None,
    *,
    seed: int | None = None,
    representation: Representation | None = None,
    action_mask: Function | bool = False,
    discount: float | None = None,
    start: Any = None,
    step_limit: int | None = None,
) -> Training:
    """A run that has taken no step yet."""
    _check_kinds(learner, representation, action_mask)
    problem = as_problem(problem, discount)
    if isinstance(learner, Agent):
        learner = Hosted(learner)
    elif representation is None and not isinstance(learner, WorldModel):
        representation = problem.recommended.get("representation")
        learner = learner or problem.recommended.get("learner")
    own_discount = learner.discount if learner else None
    if discount is None and problem.own_discount is None:  # Then the learner's also grades.
        problem = as_problem(problem, own_discount)

    task, representation = _task(problem, learner, representation, action_mask)
    learner = learner or default_learner(task)
    task.options = {
        "representation": representation,
        "action_mask": action_mask,
        "discount": task.discount,
    }
    if own_discount is not None:
        task.discount = float(own_discount)
    if step_limit is None:
        step_limit = task.stated_step_limit or learner.step_limit(task.spec)
    task.cut_off_at(settings.whole("step_limit", step_limit, 1, 2**60))
    if start is not None:
        task = task.starting_at(start)
    seed = secrets.randbits(32) if seed is None else settings.whole("seed", seed)
    return (AgentTraining if isinstance(learner, Hosted) else Training)(task, learner, seed)


def _task(
    problem: Problem,
    learner: Learner | None,
    representation: Representation | None,
    action_mask: Function | bool,
) -> tuple[Task, Representation | None]:
    """With the representation that it has, if that is one that a user could give."""
    if representation is None and isinstance(learner, Hosted):
        return unchanged_task(problem, action_mask), None
    is_modelled = isinstance(learner, WorldModel) and problem.own_model is None
    if representation is None and (is_modelled or not has_states(problem)):
        task = task_for(problem, Unprepared(), action_mask)
        if is_modelled or learner is None:
            return task, None
        representation = default_representation(len(task.observations.low))
    held = learner.adapted(representation) if learner and representation else representation
    if learner and held and learner.approximates_models and problem.own_model is not None:
        task = task_for(problem, None, action_mask)
        task.approximation = approximation(held, problem.own_model.pairs)
    elif learner and held and learner.follows is not None:
        task = advised_task(problem, held, action_mask, learner.follows)
    else:
        task = task_for(problem, held, action_mask)
    return task, representation


def check_learner(learner: object) -> None:
    if isinstance(learner, type) and issubclass(learner, Learner | Agent):
        raise SettingError(f"expected a learner, not its class; pass {learner.__name__}()")
    if not isinstance(learner, Learner | Agent | None):
        advice = "; derive its class from bm.Agent" * hasattr(learner, "act")
        raise SettingError(f"expected a learner such as bm.QLearning(), not {learner!r}{advice}")


def _check_kinds(learner: Any, representation: Any, action_mask: Any) -> None:
    check_learner(learner)
    if not isinstance(representation, Representation | None):
        raise SettingError(f"expected a Grid, Tiles or a Network, not {representation!r}")
    if not (callable(action_mask) or action_mask in (True, False, None)):
        raise SettingError(f"action_mask must be a function or True, not {action_mask!r}")
