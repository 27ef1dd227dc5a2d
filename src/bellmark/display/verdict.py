"""How good a run's policy is, worked out once for all its tables and plots."""

from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from bellmark.base.errors import ModelError
from bellmark.exact.grading import Grade, grade
from bellmark.exact.played.results import Performance

if TYPE_CHECKING:
    from bellmark.learning.run import Run


class Verdict(NamedTuple):
    grade: Grade | None = None  # Where the problem has a table.
    performance: Performance | None = None  # Where it has to be played.
    obstacle: str = ""  # Why there is neither.


_VERDICTS: "WeakKeyDictionary[Run, Verdict]" = WeakKeyDictionary()
_GRADES: "WeakKeyDictionary[Run, Verdict | None]" = WeakKeyDictionary()


def verdict_on(run: "Run") -> Verdict:
    if run not in _VERDICTS:
        _VERDICTS[run] = _on_table(run) or _by_playing(run)
    return _VERDICTS[run]


def grade_of(run: "Run") -> Grade | None:
    """Plots need only this, and are spared the playing."""
    verdict = _on_table(run)
    return verdict.grade if verdict else None


def _on_table(run: "Run") -> Verdict | None:
    if run not in _GRADES:
        model = run.training.task.model()
        try:
            _GRADES[run] = model and Verdict(
                grade(model, run.policy, criterion=run.learner.criterion)
            )
        except ModelError as error:
            _GRADES[run] = Verdict(obstacle=str(error))
    return _GRADES[run]


def _by_playing(run: "Run") -> Verdict:
    discount = getattr(run.problem, "discount", run.training.task.discount)
    return Verdict(performance=grade(run.problem, run.policy, discount=discount))
