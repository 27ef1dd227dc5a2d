"""Go on with a run on a changed problem, of which the learner is told nothing."""

import math
from contextlib import suppress

import numpy as np

from bellmark.base.errors import ModelError, SettingError
from bellmark.evaluation.grader import Grader
from bellmark.learning.engine.checkpoints import NOTHING, Checkpoint
from bellmark.learning.engine.keeper import Keeper
from bellmark.learning.engine.state import Moves
from bellmark.learning.engine.table import Index
from bellmark.learning.engine.training import Training
from bellmark.learning.learn import prepare
from bellmark.learning.learner import Learner
from bellmark.learning.run import Run, reopened
from bellmark.models.pairs import Pairs
from bellmark.models.problem import Source, as_problem
from bellmark.models.widening import widened


def changed(run: Run, source: Source) -> Training:
    """A copy of the run's working state, about to begin an episode of another problem."""
    old, problem = reopened(run), as_problem(source)
    old.cut_episode()
    if type(problem) is not type(as_problem(run.problem)):
        raise SettingError("a model, a simulator and an environment cannot change into each other")
    if problem.own_discount not in (None, run.discount):
        fault = f"the run's discount, {run.discount:g}, and not {problem.own_discount:g}"
        raise SettingError(f"the changed problem must have {fault}")
    if (mdp := problem.own_model) is not None:
        source = mdp = widened(mdp, old.rows)
        if mdp.states != old.rows.states:
            _refuse_positions(old.learner)
    new = prepare(source, run.learner, seed=run.seed, step_limit=run.step_limit, **old.task.options)
    if _are_alike(old, new):
        own = new.task.saved() if mdp is not None else {}  # Its episodes begin at its own start.
        new.go_on_from(old, own, run.policy)
        # A policy that did well on the earlier problem has no claim to be kept.
        new.keeper = new.keeper and Keeper.of(new.agent.clock, new.task.pair_count)
    elif mdp is not None and run.representation is None:
        new.take_over(old, _moves(old.rows, new.rows))
    else:
        raise SettingError("the changed problem must have the same observations and actions")
    new.checkpoints, new.seconds = _settled(run, new), old.seconds
    return new


def _are_alike(old: Training, new: Training) -> bool:
    before, after = np.array(old.task.observations), np.array(new.task.observations)
    return bool(
        before.shape == after.shape
        and (old.survey or np.array_equal(before, after))  # A survey brings its own bounds.
        and old.rows.is_like(new.rows)
    )


def _refuse_positions(learner: Learner) -> None:
    for name in "policy", "behaviour":
        if isinstance(getattr(learner, name, None), list | tuple | np.ndarray):
            fault = "the changed problem numbers its states anew"
            raise SettingError(f"{fault}, so the {name} must be a dict or a function")


def _moves(old: Pairs, new: Pairs) -> Moves:
    states = np.append(new.states.find_all(old.states), len(new.states))
    return Moves(states.astype(Index), np.append(new.matching(old), len(new)).astype(Index))


def _settled(run: Run, new: Training) -> list[Checkpoint]:
    """The checkpoints so far, graded for good on the problem that they were taken on."""
    grades, offset = run.history.select("value", "gap").to_numpy().tolist(), math.nan
    with suppress(ModelError):  # The changed problem has no best total.
        if run.regret is not None and (model := new.task.model()) is not None:
            visits = [new.agent.q.visits[:-1]]
            offset = run.regret - Grader(model, run.criterion).regrets(new.rows, visits).item()
    return [
        each._replace(
            choices=NOTHING,
            visits=NOTHING,
            values=NOTHING,
            value=value,
            gap=gap,
            regret_offset=offset,
        )
        for each, (value, gap) in zip(run._measured(), grades, strict=True)
    ]
