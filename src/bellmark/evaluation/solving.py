"""Find the optimum."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import SettingError, keyword
from bellmark.evaluation import calls
from bellmark.evaluation.amounts import StateAmounts
from bellmark.evaluation.budgets import BudgetedSolution, Budgets, solve_within
from bellmark.evaluation.performance import ExactScore
from bellmark.evaluation.solution import Iteration, SoftSolution, Solution
from bellmark.exact.answer import MAX_ITERATIONS, Answer, Request, largest
from bellmark.exact.objectives.base import Criterion, Play
from bellmark.exact.objectives.total import Total
from bellmark.exact.system import NONE
from bellmark.exact.total.methods import METHODS
from bellmark.models.mdp import MDP
from bellmark.models.policies.plan import Plan, RandomPlan
from bellmark.models.policies.reading import read_steps
from bellmark.models.policies.tabular import FixedPolicy, RandomPolicy, TabularPolicy
from bellmark.models.problem import Problem, Source, as_problem
from bellmark.models.sets import States
from bellmark.models.simulator import Simulator

if TYPE_CHECKING:
    from gymnasium import Env

OTHER_METHOD_NAMES = {
    "vi": "value-iteration",
    "gs": "gauss-seidel",
    "pi": "policy-iteration",
    "mpi": "modified-policy-iteration",
    "lp": "linear-programming",
    "linear-program": "linear-programming",
}


@overload
def solve(mdp: Simulator) -> ExactScore: ...
@overload
def solve(
    mdp: "MDP | Env[Any, Any]",
    method: str = ...,
    tolerance: float | None = ...,
    horizon: int | None = ...,
    criterion: str = ...,
    *,
    target: States | None = ...,
    avoid: States | None = ...,
    minimise: bool = ...,
    terminal_values: StateAmounts | None = ...,
    max_iterations: int = ...,
    history: bool = ...,
    discount: float | None = ...,
) -> Solution: ...
@overload
def solve(
    mdp: "MDP | Env[Any, Any]",
    method: str = ...,
    tolerance: float | None = ...,
    horizon: int | None = ...,
    *,
    temperature: float,
    terminal_values: StateAmounts | None = ...,
    max_iterations: int = ...,
    history: bool = ...,
    discount: float | None = ...,
) -> SoftSolution: ...
@overload
def solve(
    mdp: "MDP | Env[Any, Any]",
    method: str = ...,
    tolerance: float | None = ...,
    *,
    budgets: Budgets,
    discount: float | None = ...,
) -> BudgetedSolution: ...
def solve(
    mdp: "Source | Problem",
    method: str = "auto",
    tolerance: float | None = None,
    horizon: int | None = None,
    criterion: str = "total",
    *,
    target: States | None = None,
    avoid: States | None = None,
    minimise: bool = False,
    terminal_values: StateAmounts | None = None,
    temperature: float | None = None,
    max_iterations: int = MAX_ITERATIONS,
    history: bool = False,
    budgets: Budgets | None = None,
    discount: float | None = None,
) -> Solution | BudgetedSolution | ExactScore:
    """Find the best values and a policy that earns them, with a proven bound on the error.

    Args:
        mdp: A model; a Gymnasium environment that has a table; or a simulator that has a solver.
        method: "auto", "value-iteration", "gauss-seidel", "policy-iteration",
            "modified-policy-iteration" or "linear-programming"; or "vi", "gs", "pi", "mpi", "lp".
        tolerance: The largest error to allow in any value. By default each state's value is
            right to 1e-9 of what is at stake from there: the absolute rewards that it can expect.
        horizon: Count only this many steps. The policy then depends on the step.
        criterion: "total" for the expected discounted sum, "average" for the long-run reward a
            step, "worst-case" for the sum that can be guaranteed, or "reach" for the chance of
            reaching a target, which ignores the rewards and the discount.
        target: States where a run stops: a collection, a function of the state, or the name of
            one of the model's `sets`. A total is -inf unless one is sure to be reached.
        avoid: States where a run stops, having missed the target.
        minimise: With a target, seek the least chance or total.
        terminal_values: With a horizon, the reward for being in each state when it is reached: a
            dict whose other states get 0, a function of the state, or an array in their order.
        temperature: Solve the soft Bellman equation, V = temperature * logsumexp(Q / temperature).
            The policy then gives each state's logit choices, as ``{action: probability}``.
        max_iterations: Stop after this many, with a warning if the tolerance is not met.
        history: Keep each iteration's values and policy.
        budgets: Limits on expected costs: a `Budget`, or a list or dict of them.
        discount: In place of the problem's own. An environment has none, and needs one.

    Returns:
        A `Solution`; with budgets, a `BudgetedSolution`; for a simulator, a `Performance` whose
        `value` is the best mean score and whose `policy` earns it.

    Raises:
        ModelError: If there is no model, or the best total is unbounded or has no limit.

    Examples:
        >>> best = bm.solve(bm.problems.egg_drop(floors=100))
        >>> round(best.value, 6), best.optimal_actions((2, 100))
        (-10.3, {13, 14})
        >>> forest = bm.problems.forest()
        >>> round(bm.solve(forest, criterion="reach", target={2}, horizon=2).values[0], 6)
        0.81
    """
    problem = as_problem(mdp, discount)
    if problem.solver:
        calls.refuse_unless_usual(
            "the exact score of a game",
            method=(method, "auto"),
            tolerance=(tolerance, None),
            horizon=(horizon, None),
            criterion=(criterion, "total"),
            target=(target, None),
            avoid=(avoid, None),
            minimise=(minimise, False),
            terminal_values=(terminal_values, None),
            temperature=(temperature, None),
            max_iterations=(max_iterations, MAX_ITERATIONS),
            history=(history, False),
            budgets=(budgets, None),
            discount=(problem.discount, problem.own_discount),
        )
        return calls.named(problem.solver.solve(), problem)
    mdp = problem.model()
    goal = calls.goal_for(mdp, target, avoid, minimise)
    aim = calls.criterion_for(mdp, criterion, horizon, goal, terminal_values, temperature)
    if discount is None and problem.own_discount is None and aim.quantity != "chance":
        raise SettingError(f"an environment has no discount of its own; pass {keyword('discount')}")
    request = Request(
        settings.name("method", method, METHODS, OTHER_METHOD_NAMES),
        None if tolerance is None else settings.number("tolerance", tolerance, 0),
        settings.whole("max_iterations", max_iterations, 1),
        bool(history),
    )
    best: Solution | BudgetedSolution
    with calls.in_users_words(mdp, "the best"):
        if budgets is None:
            _require_method(request.method, aim.methods, aim)
            best, accuracy = solution_of(mdp, aim, request)
        elif isinstance(aim, Total):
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


def solution_of(
    mdp: MDP, aim: Criterion, request: Request, effort: Request | None = None
) -> tuple[Solution, calls.Accuracy]:
    """The solver may be asked for more effort than the request by which it is judged."""
    system = aim.system(mdp)
    answer = aim.optimise(system, effort or request)
    policy: Any = _policy(mdp, aim, answer)

    def play() -> Play:
        return Play(system, mdp.start, read_steps(mdp, policy, aim.horizon))

    accuracy = calls.accuracy(mdp, request, aim, answer, play)
    solution = (SoftSolution if aim.temperature else Solution)(
        mdp=mdp,
        value=calls.from_start(mdp, answer.values),
        values=calls.labelled_values(mdp, aim, answer.values),
        policy=policy,
        error_bound=accuracy.error_bound,
        tolerance=accuracy.tolerance,
        converged=not accuracy.miss,
        method=answer.method,
        iterations=answer.iterations,
        history=_history(mdp, aim, answer) if answer.history else (),
        criterion=aim.name,
        horizon=aim.horizon,
        _criterion=aim,
        _answer=answer._replace(stakes=NONE),
    )
    return solution, accuracy


def _policy(mdp: MDP, aim: Criterion, answer: Answer) -> TabularPolicy:
    if aim.horizon:
        return (RandomPlan if aim.temperature else Plan)(mdp.pairs, answer.plan)
    if aim.temperature:
        return RandomPolicy(mdp.pairs, answer.plan[0])
    return FixedPolicy(mdp.pairs, answer.policy)


def _history(mdp: MDP, aim: Criterion, answer: Answer) -> tuple[Iteration, ...]:
    earlier = answer.history[:1] + answer.history
    return tuple(
        Iteration(
            number=number,
            value=calls.from_start(mdp, now.values),
            residual=now.residual,
            error_bound=largest(now.error_bound),
            policy_changes=int(np.count_nonzero(now.policy != before.policy)),
            values=calls.labelled_values(mdp, aim, now.values),
            policy=FixedPolicy(mdp.pairs, now.policy),
        )
        for number, (before, now) in enumerate(zip(earlier, answer.history, strict=False), 1)
    )
