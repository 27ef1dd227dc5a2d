"""What is settled before a study's first run: its checkpoints, its optima and its workers."""

import multiprocessing
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress

from bellmark.base.errors import ModelError
from bellmark.evaluation.grader import Grader
from bellmark.learning.engine import checkpoints as checkpoint_plans
from bellmark.models.mdp import MDP
from bellmark.models.problem import as_problem
from bellmark.studies.running.trial import Trial
from bellmark.studies.variant import Variant

STEPS_AN_EPISODE = 100  # A guess, for when only the episodes are known.
WORTH_PROCESSES = 300_000  # Steps in Python code, which take seconds, as starting does.


def plan(
    variants: Sequence[Variant], checkpoints: int | Iterable[int] | None, games: int
) -> tuple[list[Trial], dict[Variant, Exception]]:
    """A trial for each variant that can start, and why the others cannot. If none can, raise."""
    checkpoints = list(checkpoints) if isinstance(checkpoints, Iterable) else checkpoints
    trials, faults = [], {}
    graders: dict[object, Grader | None] = {}
    for variant in variants:
        marks = _marks(checkpoints, *variant.lengths())
        with ExitStack() as stack:
            try:
                training, _ = stack.enter_context(variant.prepared(0))
                training.task.try_out()
            except Exception as fault:
                faults[variant] = fault
                continue
            task, criterion = training.task, training.learner.criterion
            key = id(variant.problem), variant.keywords.get("discount", task.discount), criterion
            if key not in graders:
                graders[key] = _grader(task.model(), criterion)
            problem = as_problem(task.problem)
        is_compiled = problem.is_compiled and training.is_compiled
        shared = (task, training.learner) if is_compiled else None
        played = 0 if graders[key] or problem.own_model else games
        trials.append(Trial(variant, marks, played, graders[key], is_compiled, shared))
    if not trials:
        raise faults[variants[0]]
    return trials, faults


def local_workers(wanted: Mapping[Trial, Sequence[int]], workers: int) -> tuple[int, bool]:
    """How many workers to use on this machine, and whether they are processes or threads."""
    workers = min(workers, sum(map(len, wanted.values())))
    steps = sum(_likely_steps(t.variant) * len(wanted[t]) for t in wanted if not t.is_compiled)
    if not steps or workers == 1:
        return workers, False
    can_have_children = not multiprocessing.current_process().daemon
    return (workers, True) if steps >= WORTH_PROCESSES and can_have_children else (1, False)


def _marks(
    checkpoints: int | list[int] | None, steps: int | None, episodes: int | None
) -> list[int]:
    """By default 1, 2, 5, 10, ..., from a hundredth of the run, or earlier in a long one."""
    last = episodes or steps or 0
    if checkpoints is None:
        earliest = min(last // 100, 100 if episodes else 10_000)
        checkpoints = [mark for mark in checkpoint_plans.SPARSE if mark >= earliest]
    return checkpoint_plans.plan(checkpoints, 0, last)


def _likely_steps(variant: Variant) -> int:
    steps, episodes = variant.lengths()
    return steps or (episodes or 0) * STEPS_AN_EPISODE


def _grader(model: MDP | None, criterion: str) -> Grader | None:
    with suppress(ModelError):  # The best total is unbounded or has no limit.
        return None if model is None else Grader(model, criterion)
    return None
