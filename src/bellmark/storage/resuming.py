"""Give loaded runs and policies their code back, and make runs ready to go on."""

import dataclasses
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.learning.agents.agent import Agent
from bellmark.learning.agents.asking import AgentPolicy
from bellmark.learning.engine.training import Training
from bellmark.learning.learn import prepare
from bellmark.learning.policies import EnvironmentPolicy, RandomEnvironmentPolicy
from bellmark.learning.representations.feature_map import FeatureMap
from bellmark.learning.run import Run, Suspended
from bellmark.models.problem import as_problem, is_environment
from bellmark.models.simulator import Simulator
from bellmark.storage.left_out import LeftOut, MismatchError, lacks_code, supplied

UNSAVED_FLATTENER = LeftOut("the observation space")  # Version 1 did not keep it.


class Code(NamedTuple):
    """The arguments of `learn` that may hold a user's code."""

    problem: Any
    learner: Any
    representation: Any
    action_mask: Any


def with_code(thing: Any, given: Code) -> Any:
    """An object that has just been loaded, with the code that it lacks if that was given."""
    if isinstance(thing, Run):
        _revive(thing, given)
    elif isinstance(thing, AgentPolicy):
        if lacks_code(thing.mask) and callable(given.action_mask):
            thing.mask = given.action_mask
        if isinstance(given.learner, Agent):
            with suppress(ValueError):  # It is another's, or could not be saved. The run says so.
                thing.take_code_from(given.learner)
    elif isinstance(thing, EnvironmentPolicy | RandomEnvironmentPolicy) and lacks_code(thing.mask):
        thing.mask = given.action_mask if callable(given.action_mask) else None
    elif isinstance(thing, FeatureMap):
        features = getattr(given.representation, "features", None)
        if thing.features == UNSAVED_FLATTENER and is_environment(given.problem):
            from bellmark.models.gymnasium.bounds import Flattener

            features = features or Flattener(given.problem.observation_space)
        found = {"features": features, "action_mask": given.action_mask}
        needed = {k: v for k, v in found.items() if callable(v) and lacks_code(getattr(thing, k))}
        return dataclasses.replace(thing, **needed)
    return thing


def _revive(run: Run, given: Code) -> None:
    if isinstance(given.problem, Simulator):
        given = given._replace(problem=as_problem(given.problem, run.discount).source)
    code = {name: supplied(name, getattr(run, name), new) for name, new in given._asdict().items()}
    training = Suspended(run._training.state, tuple(k for k in code if lacks_code(code[k])))
    try:
        live = training if training.lacking else _restored(run, code)
    except (MismatchError, CompileError):
        raise
    except Exception as error:  # Whatever is wrong with the state, the result is whole.
        live = training._replace(fault=str(error))
    vars(run).update(code, _training=live)


def _restored(run: Run, code: dict[str, Any]) -> Training:
    training = prepare(**code, seed=run.seed, discount=run.discount, step_limit=run.step_limit)
    if run.has_table and lacks_code(run.problem):
        ours, theirs = run.visits.pairs.first, training.rows.first
        if not np.array_equal(ours, theirs if training.task.lists_states else theirs[: len(ours)]):
            raise MismatchError(
                "the problem passed to load has other states or actions than the run's"
            )
    training.restore(run._training.state, run._checkpoints, run.policy)
    return training
