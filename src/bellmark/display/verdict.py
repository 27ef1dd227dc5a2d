"""How good a run's policy is, worked out once for all its tables and plots."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from bellmark.base.errors import ModelError
from bellmark.exact.grading import Grade, grade
from bellmark.exact.played.results import Performance

if TYPE_CHECKING:
    from bellmark.learning.run import Run

R = TypeVar("R")


class Verdict(NamedTuple):
    grade: Grade | None = None  # Where the problem has a table.
    performance: Performance | None = None  # Where it has to be played.
    obstacle: str = ""  # Why there is neither.


def _once(judge: Callable[["Run"], R]) -> Callable[["Run"], R]:
    """Remember each run's answer for as long as the run lives."""
    answers: WeakKeyDictionary[Run, R] = WeakKeyDictionary()
    return lambda run: answers[run] if run in answers else answers.setdefault(run, judge(run))


@_once
def verdict_on(run: "Run") -> Verdict:
    if verdict := _on_table(run):
        return verdict
    if getattr(run.training.task, "lacking", None):
        return Verdict(obstacle="the run was loaded without its code")
    discount = getattr(run.problem, "discount", run.training.task.discount)
    return Verdict(performance=grade(run.problem, run.policy, discount=discount))


def grade_of(run: "Run") -> Grade | None:
    """Plots need only this, and are spared the playing."""
    verdict = _on_table(run)
    return verdict.grade if verdict else None


@_once
def _on_table(run: "Run") -> Verdict | None:
    if (model := run.training.task.model()) is None:
        return None
    try:
        return Verdict(grade(model, run.policy, criterion=run.learner.criterion))
    except ModelError as error:
        return Verdict(obstacle=str(error))
