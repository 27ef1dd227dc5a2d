"""Find the optimum."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.evaluation import calls
from bellmark.evaluation.budgets import BudgetedSolution, Budgets, solve_within
from bellmark.evaluation.played import dispatch
from bellmark.evaluation.solution import Iteration, Solution
from bellmark.exact.answer import MAX_ITERATIONS, Answer, Request, largest
from bellmark.exact.behaviour import read_steps
from bellmark.exact.objectives.base import Criterion, Play
from bellmark.exact.system import NONE, System
from bellmark.exact.total.methods import METHODS
from bellmark.models.mdp import MDP
from bellmark.models.policies.plan import Plan
from bellmark.models.policies.tabular import Policy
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
        tolerance: The largest error to allow in any value. By default each state's value is
            right to 1e-9 of what is at stake from there: the absolute rewards that it can expect.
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
            best, accuracy = _solution(mdp, aim, request)
        elif aim.name == "total" and aim.horizon is None:
            _require_method(request.method, ("auto", "linear-programming"), "budgets")
            best, accuracy = solve_within(mdp, budgets, request)
        else:
            raise SettingError(f"budgets go with the total reward, not the {aim}")
    is_capped = isinstance(best, Solution) and best.iterations == request.max_iterations
    accuracy.warn("max_iterations was reached" if is_capped else "rounding allows no better")
    return best


def _require_method(method: str, methods: Sequence[str], problem: object) -> None:
    if method not in methods:
        settings.one_of(f"for {problem}, method", method, methods)


def _solution(mdp: MDP, aim: Criterion, request: Request) -> tuple[Solution, calls.Accuracy]:
    system = System.of(mdp)
    answer = aim.optimise(system, request)
    policy = Plan(mdp.pairs, answer.plan) if answer.plan else Policy(mdp.pairs, answer.policy)

    def play() -> Play:
        return Play(system, mdp.start, read_steps(mdp.pairs, policy, aim.horizon))

    accuracy = calls.accuracy(mdp, request, aim, answer, play)
    solution = Solution(
        mdp=mdp,
        value=calls.from_start(mdp, answer.values),
        values=StateValues(mdp.pairs, answer.values),
        policy=policy,
        error_bound=accuracy.error_bound,
        tolerance=accuracy.tolerance,
        converged=not accuracy.miss,
        method=answer.method,
        iterations=answer.iterations,
        history=_history(mdp, answer) if answer.history else (),
        criterion=aim.name,
        horizon=aim.horizon,
        _criterion=aim,
        _answer=answer._replace(stakes=NONE),
    )
    return solution, accuracy


def _history(mdp: MDP, answer: Answer) -> tuple[Iteration, ...]:
    earlier = answer.history[:1] + answer.history
    return tuple(
        Iteration(
            number=number,
            value=calls.from_start(mdp, now.values),
            residual=now.residual,
            error_bound=largest(now.error_bound),
            policy_changes=int(np.count_nonzero(now.policy != before.policy)),
            values=StateValues(mdp.pairs, now.values),
            policy=Policy(mdp.pairs, now.policy),
        )
        for number, (before, now) in enumerate(zip(earlier, answer.history, strict=False), 1)
    )
