"""The most reward that can be had while expected costs stay within budgets.

The answer is a mixture of policies, turned into one that chooses at random. It is then checked:
the policy is evaluated exactly, and no policy within the budgets can beat the optimum of the
model whose rewards are charged the budgets' prices for their costs.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bellmark.base import settings
from bellmark.base.arrays import Counts, Floats
from bellmark.base.errors import ModelError, SettingError
from bellmark.base.interval import Interval
from bellmark.evaluation import calls
from bellmark.evaluation.amounts import by_pair
from bellmark.evaluation.table_result import TableResult
from bellmark.exact.answer import Answer, EndlessError, Request, by_state
from bellmark.exact.chains import flow
from bellmark.exact.objectives.mixing import ROUNDING, Column, Mixture, OverspentError, best_mixture
from bellmark.exact.objectives.total import Total
from bellmark.exact.system import EPSILON, System, magnitude
from bellmark.exact.total import optimum
from bellmark.exact.total.iteration import iterate
from bellmark.exact.total.programming import best_usage
from bellmark.models.labels import Label
from bellmark.models.mdp import MDP
from bellmark.models.policies.tabular import FixedPolicy, RandomPolicy
from bellmark.models.values import StateValues

NEARLY_ONE = 1 - 2.0**-42  # Makes finite the totals of a policy that never ends.
MOST_TRIES = 3
MANY = 6  # With this many budgets, HiGHS is worth a try: mixing slows down with each one.


class Budget(NamedTuple):
    """A limit on the expected discounted total of a cost.

    Args:
        cost: A function of state and action, a ``{(state, action): cost}`` dict whose other
            pairs are free, a states-by-actions matrix, or a number for each pair.
        limit: The most that may be spent from the start distribution.

    Examples:
        >>> pay = lambda state, speed: [(1, state, {"slow": 1, "fast": 3}[speed])]
        >>> machine = bm.MDP.from_function(pay, start=0, actions=["slow", "fast"], discount=0.9)
        >>> fuel = bm.Budget({(0, "fast"): 1}, limit=2.5)
        >>> best = bm.solve(machine, budgets={"fuel": fuel})
        >>> round(best.value, 6)
        15.0
    """

    cost: Callable[[Label, Label], float] | Mapping[tuple[Label, Label], float] | ArrayLike
    limit: float


Budgets = Budget | Sequence[Budget] | Mapping[Any, Budget]


@dataclass(frozen=True, eq=False, repr=False)
class BudgetedSolution(TableResult):
    """The optimum from the start distribution, within budgets.

    Attributes:
        value: The discounted return that can be expected.
        values: What the policy earns from each state. Only `value` is claimed to be optimal.
        policy: It may have to choose at random.
        costs: What the policy can expect to spend, under each budget's name or position.
        prices: What one more unit of each budget would add to the value.
        error_bound: How far `value` may be from the policy's true value, or below the optimum.
        error_bounds: How far each of `values` may be from what the policy earns.

    Examples:
        >>> pay = lambda state, speed: [(1, state, {"slow": 1, "fast": 3}[speed])]
        >>> machine = bm.MDP.from_function(pay, start=0, actions=["slow", "fast"], discount=0.9)
        >>> fuel = bm.Budget({(0, "fast"): 1}, limit=2.5)
        >>> best = bm.solve(machine, budgets={"fuel": fuel})
        >>> round(best.policy[0]["fast"], 6), round(best.prices["fuel"], 6)
        (0.25, 2.0)
    """

    mdp: MDP
    value: float
    values: StateValues
    policy: RandomPolicy
    costs: dict[Any, float]
    prices: dict[Any, float]
    error_bound: float
    tolerance: float
    converged: bool
    method: str = "linear programming"
    criterion: ClassVar[str] = "total"
    horizon: ClassVar[None] = None
    _criterion: ClassVar[Total] = Total()

    @functools.cached_property
    def interval(self) -> Interval:
        """Where the optimum is proven to lie."""
        return Interval(self.value - self.error_bound, self.value + self.error_bound, self.value, 1)

    @functools.cached_property
    def error_bounds(self) -> StateValues:
        with np.errstate(all="ignore"):
            earned = _assess(System.of(self.mdp), self.policy)
            bound = earned.error_bound + np.abs(earned.values - self.values.array)
        is_inexact = np.isfinite(earned.values) & ~self.mdp.pairs.terminal
        return StateValues(self.mdp.pairs, by_state(bound, is_inexact))

    def _facts(self) -> dict[str, Any]:
        spending = {
            f"cost {name!r}": f"{cost:.9g}, at a price of {self.prices[name]:.6g}"
            for name, cost in self.costs.items()
        }
        proof = {"error bound": f"{self.error_bound:.2g}", "policy": self.policy}
        return {"value": f"{self.value:.9g}"} | spending | proof


def solve_within(
    mdp: MDP, budgets: Budgets, request: Request
) -> tuple[BudgetedSolution, calls.Accuracy]:
    system, named = System.of(mdp), _named(budgets)
    if not len(system.reward):
        raise ModelError("budgets need a model with at least one action")
    costs = np.array(
        [by_pair(mdp.pairs, cost, "cost", f"budget {name!r}") for name, (cost, _) in named.items()]
    )
    limits = np.array([settings.number("a budget's limit", limit) for _, limit in named.values()])
    lagrangian = _Lagrangian(system, mdp.start, np.vstack([costs, system.reward]))
    if len(limits) >= MANY:
        with suppress(ModelError, OverspentError, EndlessError):
            best, accuracy = _solution(
                mdp, lagrangian, lagrangian.programme, named, limits, request
            )
            if best.converged:
                return best, accuracy
    try:
        return _solution(mdp, lagrangian, lagrangian.mix, named, limits, request)
    except OverspentError as error:
        name = list(named)[error.budget]
        raise ModelError(f"budget {name!r}: {_overspent(error, limits)}") from None


def _solution(
    mdp: MDP,
    lagrangian: "_Lagrangian",
    find: Callable[[Floats], Mixture],
    named: Mapping[Any, Any],
    limits: Floats,
    request: Request,
) -> tuple[BudgetedSolution, calls.Accuracy]:
    system = lagrangian.system
    mixture, policy, spent = _keep_within(mdp, lagrangian, find, limits)
    earned = _assess(system, policy)
    if (value := calls.from_start(mdp, earned.values)) == -math.inf:
        raise ModelError("no policy keeps within the budgets and earns a finite total")
    doubt = calls.from_start(mdp, np.broadcast_to(earned.error_bound, mdp.start.shape))
    bound = abs(_ceiling(mdp, lagrangian, mixture.prices, limits) - value) + doubt
    stake = mixture.usage @ system.reward_sizes() or magnitude(system.reward)
    tolerance = request.tolerance_for(float(stake))
    miss = "" if bound <= tolerance else calls.missed("the value", bound, tolerance)
    found = StateValues(mdp.pairs, earned.values, mdp.has_costs), policy
    totals, prices = (
        dict(zip(named, each.tolist(), strict=True)) for each in (spent, mixture.prices)
    )
    best = BudgetedSolution(mdp, value, *found, totals, prices, bound, tolerance, not miss)
    return best, calls.Accuracy(bound, tolerance, miss)


@dataclass(frozen=True)
class _Lagrangian:
    """A system whose costs and reward can be traded against each other."""

    system: System
    start: Floats
    amounts: Floats  # For each pair, each budget's cost, and last the reward.

    def charged(self, weights: Floats) -> System:
        rounding = EPSILON * (len(weights) + 1) * (np.abs(weights) @ np.abs(self.amounts))
        return self.system.paying(weights @ self.amounts, rounding)

    def best_policy(self, weights: Floats) -> Counts:
        charged = self.charged(weights)
        with suppress(EndlessError):
            return optimum.optimise(charged, Request(tolerance=0.0)).policy
        return iterate(charged._replace(discount=NEARLY_ONE), Request(tolerance=0.0)).policy

    def best_column(self, weights: Floats) -> Column:
        policy = self.best_policy(weights)
        chain, pairs = self.system.following(policy), policy[self.system.live]
        usage, _, visits = flow(chain, self.start)
        if self.amounts[:, pairs[np.isinf(visits[chain.live])]].any():
            usage = flow(chain._replace(discount=NEARLY_ONE), self.start).arrivals
        used = usage[chain.live] > 0
        pairs, usage = pairs[used], usage[chain.live][used]
        return Column(pairs, usage, self.amounts[:, pairs] @ usage)

    def mix(self, limits: Floats) -> Mixture:
        return best_mixture(self.best_column, len(self.system.reward), limits)

    def programme(self, limits: Floats) -> Mixture:
        if found := best_usage(self.system, self.start, self.amounts[:-1], limits):
            return Mixture(*found)
        raise OverspentError(0, math.nan)


def _keep_within(
    mdp: MDP, lagrangian: _Lagrangian, find: Callable[[Floats], Mixture], limits: Floats
) -> tuple[Mixture, RandomPolicy, Floats]:
    """The best mixture, its policy and what that spends. If that is too much, aim lower."""
    aims, costs = limits, lagrangian.amounts[:-1]
    for attempt in range(MOST_TRIES):
        usage, prices = mixture = find(aims)
        elsewhere = FixedPolicy(mdp.pairs, lagrangian.best_policy(np.append(-prices, 1))).chances
        visits = mdp.pairs.by_state(usage)[mdp.pairs.state]
        policy = RandomPolicy(mdp.pairs, np.where(visits > 0, usage / visits, elsewhere))
        saved = (_assess(lagrangian.system.paying(-cost), policy).values for cost in costs)
        spent = 0 - np.array([calls.from_start(mdp, values) for values in saved])
        stakes = np.abs(costs) @ usage
        if not (is_over := spent > limits + ROUNDING * stakes).any():
            return mixture, policy, np.minimum(spent, limits)
        if attempt == MOST_TRIES - 1 or (spent - limits > 1e-3 * stakes).any():
            break
        aims = aims - 2 * np.maximum(spent - limits, 0)
    raise OverspentError(int(np.argmax(is_over)), math.nan)


def _ceiling(mdp: MDP, lagrangian: _Lagrangian, prices: Floats, limits: Floats) -> float:
    """The most that can be earned net of charges, with the whole of each budget refunded."""
    for markup in 1, 1 + 1e-11:  # At its exact price, a cycle that pays may just break even.
        with suppress(EndlessError):
            charged = lagrangian.charged(np.append(-markup * prices, 1))
            best = optimum.optimise(charged, Request(tolerance=0.0))
            refund = markup * prices @ (limits + 4 * EPSILON * np.abs(limits))
            return calls.from_start(mdp, best.values + best.error_bound) + float(refund)
    return math.inf


def _assess(system: System, policy: RandomPolicy) -> Answer:
    return optimum.optimise(system.under(policy), Request(tolerance=0.0))


def _overspent(error: OverspentError, limits: Floats) -> str:
    if math.isnan(error.least):
        return (
            "no policy of the state alone was found that keeps to it. If idling for ever is a "
            "choice, make that an action that leads to a terminal state"
        )
    beside = ", while keeping to the budgets before it," if error.budget else ""
    return (
        f"no policy keeps within the limit {limits[error.budget]:.9g}; "
        f"the least that can be spent{beside} is {error.least:.9g}"
    )


def _named(budgets: Any) -> dict[Any, Any]:
    listed = [budgets] if isinstance(budgets, Budget) else budgets
    named = dict(enumerate(listed)) if isinstance(listed, Sequence) else listed
    are_budgets = isinstance(named, Mapping) and all(
        isinstance(budget, tuple) and len(budget) == 2 for budget in named.values()
    )
    if not (are_budgets and named):
        raise SettingError("budgets must be a bm.Budget(cost, limit), or a list or dict of them")
    return dict(named)
