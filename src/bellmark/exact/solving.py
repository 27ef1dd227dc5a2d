"""Find the optimum."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.exact import calls
from bellmark.exact.answer import MAX_ITERATIONS, Answer, Request
from bellmark.exact.budgets import BudgetedSolution, Budgets, solve_within
from bellmark.exact.criteria.base import Criterion
from bellmark.exact.plan import Plan
from bellmark.exact.played import dispatch
from bellmark.exact.solution import Iteration, Solution
from bellmark.exact.system import System
from bellmark.exact.total.methods import METHODS
from bellmark.models.mdp import MDP
from bellmark.models.policy import Policy
from bellmark.models.values import StateValues

OTHER_METHOD_NAMES = {
    "vi": "value-iteration",
    "gs": "gauss-seidel",
    "pi": "policy-iteration",
    "mpi": "modified-policy-iteration",
    "lp": "linear-programming",
    "linear-program": "linear-programming",
}


@overload
def solve(
    mdp: MDP,
    method: str = ...,
    tolerance: float | None = ...,
    horizon: int | None = ...,
    criterion: str = ...,
    *,
    max_iterations: int = ...,
    history: bool = ...,
) -> Solution: ...
@overload
def solve(
    mdp: MDP, method: str = ..., tolerance: float | None = ..., *, budgets: Budgets
) -> BudgetedSolution: ...
@overload
def solve(mdp: Any, *args: Any, **keywords: Any) -> Any: ...
@dispatch.also_played(dispatch.solve)
def solve(
    mdp: MDP,
    method: str = "auto",
    tolerance: float | None = None,
    horizon: int | None = None,
    criterion: str = "total",
    *,
    max_iterations: int = MAX_ITERATIONS,
    history: bool = False,
    budgets: Budgets | None = None,
) -> Solution | BudgetedSolution:
    """Find the best values and a policy that earns them, with a proven bound on the error.

    Args:
        mdp: The model; or a Gymnasium table with `discount=`, or a simulator that has a solver.
        method: "auto", "value-iteration", "gauss-seidel", "policy-iteration",
            "modified-policy-iteration" or "linear-programming"; or "vi", "gs", "pi", "mpi", "lp".
        tolerance: The largest error to allow in any value. By default, 1e-9 of the largest value.
        horizon: Count only this many steps. The policy then depends on the step.
        criterion: "total" for the expected discounted sum, "average" for the long-run reward a
            step, or "worst-case" for the sum that can be guaranteed.
        max_iterations: Stop after this many, with a warning if the tolerance is not met.
        history: Keep each iteration's values and policy.
        budgets: Limits on expected costs: a `Budget`, or a list or dict of them.

    Raises:
        ModelError: If the best total is unbounded, or has no limit.
    """
    calls.require_model("solve", mdp)
    aim = calls.read_criterion(criterion, horizon)
    calls.check_doubt(mdp, aim)
    request = Request(
        calls.read_name("method", method, METHODS, OTHER_METHOD_NAMES),
        None if tolerance is None else settings.number("tolerance", tolerance, 0),
        settings.whole("max_iterations", max_iterations, 1),
        bool(history),
    )
    best: Solution | BudgetedSolution
    with calls.in_users_words(mdp, "the best"):
        if budgets is None:
            _require_method(request.method, aim.methods, aim)
            best = _solution(mdp, aim, request)
        elif aim.name == "total" and aim.horizon is None:
            _require_method(request.method, ("auto", "linear-programming"), "budgets")
            best = solve_within(mdp, budgets, request)
        else:
            raise SettingError(f"budgets go with the total reward, not the {aim}")
    if not best.converged:
        is_capped = isinstance(best, Solution) and best.iterations == request.max_iterations
        cause = "max_iterations was reached" if is_capped else "rounding allows no better"
        calls.warn_unproven(best.error_bound, best.tolerance, cause)
    return best


def _require_method(method: str, methods: Sequence[str], problem: object) -> None:
    if method not in methods:
        settings.one_of(f"for {problem}, method", method, methods)


def _solution(mdp: MDP, aim: Criterion, request: Request) -> Solution:
    system = System.of(mdp)
    answer = aim.optimise(system, request)
    tolerance = request.tolerance_for(answer.values)
    if answer.error_bound > tolerance and request.tolerance is None:
        q = aim.action_values(system, answer)
        tolerance = max(tolerance, calls.tolerance_for_stakes(system, q))
    return Solution(
        mdp=mdp,
        value=calls.from_start(mdp, answer.values),
        values=StateValues(mdp.pairs, answer.values),
        policy=Plan(mdp.pairs, answer.plan) if answer.plan else Policy(mdp.pairs, answer.policy),
        error_bound=float(answer.error_bound),
        tolerance=tolerance,
        converged=bool(answer.error_bound <= tolerance),
        method=answer.method,
        iterations=answer.iterations,
        history=_history(mdp, answer) if answer.history else (),
        criterion=aim.name,
        horizon=aim.horizon,
        _criterion=aim,
        _answer=answer,
    )


def _history(mdp: MDP, answer: Answer) -> tuple[Iteration, ...]:
    earlier = answer.history[:1] + answer.history
    return tuple(
        Iteration(
            number=number,
            value=calls.from_start(mdp, now.values),
            residual=now.residual,
            error_bound=now.error_bound,
            policy_changes=int(np.count_nonzero(now.policy != before.policy)),
            values=StateValues(mdp.pairs, now.values),
            policy=Policy(mdp.pairs, now.policy),
        )
        for number, (before, now) in enumerate(zip(earlier, answer.history, strict=False), 1)
    )
