"""Find the optimum."""

import numpy as np

from bellmark.base import settings
from bellmark.exact import calls
from bellmark.exact.answer import MAX_ITERATIONS, Answer, Request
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
) -> Solution:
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

    Raises:
        ModelError: If the best total is unbounded, or has no limit.
    """
    calls.require_model("solve", mdp)
    aim = calls.read_criterion(criterion, horizon)
    request = Request(
        calls.read_name("method", method, METHODS, OTHER_METHOD_NAMES),
        None if tolerance is None else settings.number("tolerance", tolerance, 0),
        settings.whole("max_iterations", max_iterations, 1),
        bool(history),
    )
    with calls.in_users_words(mdp, "the best"):
        answer = aim.optimise(System.of(mdp), request)
    tolerance = request.tolerance_for(answer.values)
    if not (converged := answer.error_bound <= tolerance):
        is_capped = answer.iterations >= request.max_iterations
        cause = "max_iterations was reached" if is_capped else "rounding allows no better"
        calls.warn_unproven(answer.error_bound, tolerance, cause)
    return Solution(
        mdp=mdp,
        value=calls.from_start(mdp, answer.values),
        values=StateValues(mdp.pairs, answer.values),
        policy=Policy(mdp.pairs, answer.policy),
        error_bound=answer.error_bound,
        tolerance=tolerance,
        converged=converged,
        method=answer.method,
        iterations=answer.iterations,
        history=_history(mdp, answer),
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
