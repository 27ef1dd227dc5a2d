"""How good a run's policy is, for its tables and plots."""

from contextlib import suppress
from typing import NamedTuple

from bellmark.base.errors import ModelError, SettingError
from bellmark.evaluation.grading import Grade
from bellmark.evaluation.performance import Performance
from bellmark.learning.run import Run


class Verdict(NamedTuple):
    grade: Grade | None = None  # Where the problem has a table.
    performance: Performance | None = None  # Where it has to be played.
    obstacle: str = ""  # Why there is neither.


def verdict_on(run: Run) -> Verdict:
    try:
        if run.grade:
            return Verdict(run.grade)
    except ModelError as error:
        return Verdict(obstacle=str(error))
    try:
        return Verdict(performance=run.performance)
    except SettingError:
        if not run.lacking:
            raise
        return Verdict(obstacle="the run was loaded without its code")


def grade_of(run: Run) -> Grade | None:
    """Plots need only this, and are spared the playing."""
    with suppress(ModelError):
        return run.grade
    return None
