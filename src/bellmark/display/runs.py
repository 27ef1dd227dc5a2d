"""What the text and the plots of a run both need."""

from contextlib import suppress

from bellmark.base.errors import ModelError
from bellmark.evaluation.grading import Grade
from bellmark.learning.run import Run
from bellmark.models.problem import Problem, as_problem, is_problem
from bellmark.models.terms import Terms


def problem_of(source: object) -> Problem | None:
    """None if a run was loaded without its environment, or a study holds only a function."""
    return as_problem(source) if is_problem(source) else None


def reward_terms(source: object) -> Terms:
    return problem.reward_terms if (problem := problem_of(source)) else Terms()


def grade_of(run: Run) -> Grade | None:
    """None also if the problem has no optimum."""
    with suppress(ModelError):
        return run.grade
    return None
