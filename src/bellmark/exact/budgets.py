"""The most reward that can be had while expected costs stay within budgets.

HiGHS finds how often to take each pair. Its answer is then checked without it: the policy is
evaluated exactly, and no policy within the budgets can beat the optimum of the model whose
rewards are charged HiGHS's prices for their costs.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats, copy_floats
from bellmark.base.errors import ModelError, SettingError
from bellmark.base.summary import Summarised
from bellmark.exact import calls
from bellmark.exact.answer import RELATIVE_TOLERANCE, EndlessError, Request
from bellmark.exact.behaviour import Fixed, Mixed
from bellmark.exact.system import EPSILON, System, magnitude
from bellmark.exact.total import optimum
from bellmark.exact.total.programming import Spending, best_spending
from bellmark.models.labels import Label
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.values import ActionValues, StateValues


class Budget(NamedTuple):
    """A limit on the expected discounted total of a cost.

    Attributes:
        cost: A function of state and action, a ``{(state, action): cost}`` dict whose other
            pairs are free, a states-by-actions matrix, or a number for each pair.
    """

    cost: Any
    limit: float


Budgets = Budget | Sequence[Budget] | Mapping[Any, Budget]


class RandomPolicy(ActionValues):
    """``policy[state]`` is ``{action: probability}``. As an array, it is states by actions."""

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        return {a: p for a, p in found.items() if p > 0} if isinstance(found, dict) else found

    def __call__(self, state: Label) -> dict[Label, float]:
        return self[state]

    def __array__(self, *args: Any, **keywords: Any) -> Floats:
        return np.nan_to_num(super().__array__(*args, **keywords))


@dataclass(frozen=True, eq=False, repr=False)
class BudgetedSolution(Summarised):
    """The optimum from the start distribution, within budgets.

    Attributes:
        values: What the policy earns from each state. Only `value` is claimed to be optimal.
        policy: It may have to choose at random.
        costs: What the policy can expect to spend, under each budget's name or position.
        prices: What one more unit of each budget would add to the value.
        error_bound: How far `value` may be from the policy's true value, or below the optimum.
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

    def _facts(self) -> dict[str, Any]:
        spending = {
            f"cost {name!r}": f"{cost:.9g}, at a price of {self.prices[name]:.6g}"
            for name, cost in self.costs.items()
        }
        proof = {"error bound": f"{self.error_bound:.2g}", "policy": self.policy}
        return {"value": f"{self.value:.9g}"} | spending | proof


def solve_within(mdp: MDP, budgets: Budgets, request: Request) -> BudgetedSolution:
    system, named = System.of(mdp), _named(budgets)
    costs = np.array([_read_cost(mdp.pairs, name, cost) for name, (cost, _) in named.items()])
    limits = np.array([settings.number("a budget's limit", limit) for _, limit in named.values()])
    spending = best_spending(system, mdp.start, costs, limits)
    ceiling, elsewhere = _charged_optimum(mdp, costs, spending)
    ceiling += spending.prices @ limits + 4 * EPSILON * (spending.prices @ np.abs(limits))

    total = mdp.pairs.by_state(spending.usage)[mdp.pairs.state]
    policy = Mixed(np.where(total > 0, spending.usage / total, elsewhere.weights(mdp.pairs)))
    earned, *spent = (
        optimum.optimise(policy.chain(paid), Request(tolerance=0.0))
        for paid in (system, *(system.paying(-cost) for cost in costs))
    )
    totals = {
        name: 0 - calls.from_start(mdp, s.values) for name, s in zip(named, spent, strict=True)
    }
    for (name, total_cost), limit, cost in zip(totals.items(), limits, costs, strict=True):
        if total_cost > limit + 100 * RELATIVE_TOLERANCE * max(abs(limit), magnitude(cost)):
            raise ModelError(
                f"budget {name!r}: no policy of the state alone was found that keeps to it. If "
                "idling for ever is a choice, make that an action that leads to a terminal state"
            )
    value = calls.from_start(mdp, earned.values)
    bound = abs(ceiling - value) + earned.error_bound if value > -math.inf else math.inf
    tolerance = request.tolerance_for(earned.values)
    prices = dict(zip(named, spending.prices.tolist(), strict=True))
    found = StateValues(mdp.pairs, earned.values), RandomPolicy(mdp.pairs, policy.chance)
    return BudgetedSolution(
        mdp, value, *found, totals, prices, bound, tolerance, bound <= tolerance
    )


def _charged_optimum(mdp: MDP, costs: Floats, spending: Spending) -> tuple[float, Fixed]:
    """The most that can be earned net of charges, and a policy for states that are not reached."""
    system = System.of(mdp)
    size = np.abs(system.reward) + spending.prices @ np.abs(costs)
    error = EPSILON * (len(costs) + 2) * magnitude(size)
    charged = system._replace(reward=system.reward - spending.prices @ costs, reward_error=error)
    try:
        best = optimum.optimise(charged, Request(tolerance=0.0))
    except EndlessError:  # A cycle pays, and only the budget stops it.
        return math.inf, Fixed(system.best_pairs(charged.reward))
    return calls.from_start(mdp, best.values) + best.error_bound, Fixed(best.policy)


def _named(budgets: Any) -> dict[Any, Any]:
    listed = [budgets] if isinstance(budgets, Budget) else budgets
    named = dict(enumerate(listed)) if isinstance(listed, Sequence) else listed
    is_pair = isinstance(named, Mapping) and all(
        isinstance(budget, tuple) and len(budget) == 2 for budget in named.values()
    )
    if not (is_pair and named):
        raise SettingError("budgets must be a bm.Budget(cost, limit), or a list or dict of them")
    return dict(named)


def _read_cost(pairs: Pairs, name: Any, cost: Any) -> Floats:
    keys = (
        (pairs.states[at], pairs.action_of(pair)) for pair, at in enumerate(pairs.state.tolist())
    )
    if isinstance(cost, Mapping):
        unused = dict(cost)
        cost = [unused.pop(key, 0) for key in keys]
        if unused:
            raise ModelError(
                f"budget {name!r}: {next(iter(unused))!r} is not a legal (state, action)"
            )
    elif callable(cost):
        cost = [cost(*key) for key in keys]
    amounts = copy_floats(f"budget {name!r}: costs", cost)
    if amounts.shape == (shape := (len(pairs.states), len(pairs.actions))):
        amounts = amounts[pairs.state, pairs.action]
    if amounts.shape != (len(pairs),):
        shapes = (
            f"{amounts.shape}, not states by actions, {shape}, or ({len(pairs)},) for the pairs"
        )
        raise ModelError(f"budget {name!r}: the costs have shape {shapes}")
    for pair in np.flatnonzero(~np.isfinite(amounts))[:1].tolist():
        raise ModelError(f"budget {name!r}, {pairs.describe(pair)}: the cost is {amounts[pair]}")
    return amounts
