"""What the text and the plots of a run both need."""

from contextlib import suppress

from bellmark.base.errors import ModelError
from bellmark.evaluation.grading import SMALL_MODEL, Grade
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


def is_quick_to_grade(run: Run) -> bool:
    """Whether what the policy earns is known already, or follows from a small table."""
    if any(vars(run).get(name) for name in ("grade", "performance")):
        return True
    if not ((problem := problem_of(run.problem)) and problem.has_table and run.has_table):
        return False
    size = problem.own_model.stored.outcome_count if problem.own_model else len(run.visits.pairs)
    return size <= SMALL_MODEL and grade_of(run) is not None


def feature_names(run: Run) -> list[str]:
    """The problem's own, or else their positions."""
    count = len(run.insight.importance) if run.insight else 0
    names = reward_terms(run.problem).state
    is_named = isinstance(names, tuple | list) and len(names) == count
    return list(names) if is_named else [f"feature {at}" for at in range(count)]
