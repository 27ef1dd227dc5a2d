"""How good a run's policy is, worked out once for all its tables and plots."""

from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from bellmark.base.errors import ModelError
from bellmark.exact.grading import Grade, grade

if TYPE_CHECKING:
    from bellmark.learning.run import Run


class Verdict(NamedTuple):
    grade: Grade | None = None  # Where the problem has a table.
    obstacle: str = ""  # Why that table could not be graded.


_VERDICTS: "WeakKeyDictionary[Run, Verdict]" = WeakKeyDictionary()


def verdict_on(run: "Run") -> Verdict:
    if run not in _VERDICTS:
        _VERDICTS[run] = _judge(run)
    return _VERDICTS[run]


def _judge(run: "Run") -> Verdict:
    if (model := run.training.task.model()) is None:
        return Verdict()
    try:
        return Verdict(grade(model, run.policy, criterion=run.learner.criterion))
    except ModelError as error:
        return Verdict(obstacle=str(error))
