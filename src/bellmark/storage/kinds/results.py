"""What `solve`, `evaluate` and `grade` return."""

from typing import Any

import numpy as np

from bellmark.base.interval import Interval
from bellmark.evaluation.budgets import BudgetedSolution
from bellmark.evaluation.evaluating import Evaluation
from bellmark.evaluation.grading import Grade
from bellmark.evaluation.performance import ExactScore, Rollouts
from bellmark.evaluation.sensitivity import Sensitivity
from bellmark.evaluation.solution import Iteration, SoftSolution, Solution
from bellmark.evaluation.switches import Switch
from bellmark.exact.answer import Answer
from bellmark.exact.objectives.base import Criterion, Goal, Losses, Play
from bellmark.exact.objectives.catalogue import read_criterion
from bellmark.models.mdp import MDP
from bellmark.models.policies.policy import Policy
from bellmark.models.values import ByState
from bellmark.storage.kind import Kind, is_array


def _solution(model: MDP, onward: Any, **parts: Any) -> Solution:
    """With as much of the solver's answer as grading against it needs."""
    kind = SoftSolution if "temperature" in parts else Solution
    policy, criterion = parts["policy"], _criterion(parts)
    found = parts["values"].array, policy.array, parts["error_bound"], parts["method"]
    answer = Answer(*found, onward=onward, plan=getattr(policy, "choices", ()))
    return kind(model, **parts, _criterion=criterion, _answer=answer)


def _evaluation(model: MDP, steps: Any, **parts: Any) -> Evaluation:
    criterion = _criterion(parts)
    play = Play(criterion.system(model), model.start, steps)
    return Evaluation(model, **parts, _criterion=criterion, _play=play, _bound=None)


def _criterion(parts: dict[str, Any]) -> Criterion:
    """It takes the parts that only it holds."""
    own = (parts.pop(name, None) for name in ("goal", "terminal_values", "temperature"))
    return read_criterion(parts["criterion"], parts["horizon"], *own)


def _has_own_tables(result: Any) -> bool:
    """Whether all its tables are by its own model's states."""
    tables = (part for part in vars(result).values() if isinstance(part, ByState))
    is_real = result.values.array.dtype == np.float64
    sets = result.goal[:2] if result.goal else ()
    is_real &= all(is_array(flags, np.bool_, len(result.values)) for flags in sets)
    final = result._criterion.final
    is_real &= final is None or is_array(final, np.float64, len(result.values))
    return is_real and all(table.pairs is result.mdp.pairs for table in tables)


def _is_sound_solution(best: Solution) -> bool:
    onward, pairs, ties = best._answer.onward, best.mdp.pairs, vars(best).get("optimal_pairs")
    return (
        _has_own_tables(best)
        and is_array(onward, np.float64, len(onward) and len(pairs.states))
        and (ties is None or is_array(ties, np.bool_, len(pairs)))
    )


def _is_sound_evaluation(got: Evaluation) -> bool:
    steps = got._play.steps
    are_own = all(isinstance(step, Policy) and step.pairs is got.mdp.pairs for step in steps)
    return _has_own_tables(got) and len(steps) in (1, got.horizon) and are_own


def _is_sound_grade(grade: Grade) -> bool:
    states, losses = len(grade.optimum.values), vars(grade).get("_losses", ())
    is_alike = np.array_equal(grade.optimum.mdp.pairs.first, grade.evaluation.mdp.pairs.first)
    return is_alike and all(is_array(part, np.float64, states) for part in losses)


_SOLVED = "model=mdp value values policy error_bound tolerance converged method"
_AIM = "criterion horizon goal terminal_values=_criterion.final"
_PERFORMANCE = "value mean_score optimal_value error_bound terms"
KINDS = [
    Kind("iteration", Iteration, "number value residual error_bound policy_changes values policy"),
    Kind(
        "solution",
        Solution,
        f"{_SOLVED} iterations history {_AIM} onward=_answer.onward",
        derived="error_bounds q ties=optimal_pairs",
        build=_solution,
        check=_is_sound_solution,
    ),
    Kind(
        "soft-solution",
        SoftSolution,
        f"{_SOLVED} iterations history {_AIM} temperature onward=_answer.onward",
        derived="error_bounds q ties=optimal_pairs",
        build=_solution,
        check=_is_sound_solution,
    ),
    Kind(
        "budgeted-solution",
        BudgetedSolution,
        f"{_SOLVED} costs prices",
        derived="error_bounds",
        check=_has_own_tables,
    ),
    Kind(
        "evaluation",
        Evaluation,
        f"model=mdp value values {_AIM} steps=_play.steps",
        derived="error_bounds visits",
        build=_evaluation,
        check=_is_sound_evaluation,
    ),
    Kind("switch", Switch, "at state before after value"),
    Kind(
        "sensitivity", Sensitivity, "name points values changes solves criterion terms assumptions"
    ),
    Kind("goal", Goal, "target avoid minimise"),
    Kind("losses", Losses, "visits losses"),
    Kind(
        "grade",
        Grade,
        "value optimal_value gap evaluation optimum",
        derived="losses=_losses",
        check=_is_sound_grade,
    ),
    Kind("interval", Interval, "low high value confidence"),
    Kind("exact-score", ExactScore, f"{_PERFORMANCE} converged policy figures"),
    Kind(
        "rollouts",
        Rollouts,
        f"{_PERFORMANCE} interval mean_return return_interval discount episodes cut_off step_limit "
        "steps note discounted_return games",
    ),
]
