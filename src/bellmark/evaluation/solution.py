"""What `solve` returns."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmark.base.arrays import Flags
from bellmark.evaluation.table_result import TableResult
from bellmark.exact.answer import Answer, by_state
from bellmark.exact.objectives.base import Criterion
from bellmark.models.labels import Label
from bellmark.models.mdp import MDP
from bellmark.models.policies.tabular import FixedPolicy, RandomPolicy
from bellmark.models.values import ActionValues, StateValues


@dataclass(frozen=True, eq=False)
class Iteration:
    """Where a method stood after one iteration."""

    number: int
    value: float
    residual: float  # The most that one more backup would change any value.
    error_bound: float  # Infinite if no proof was tried.
    policy_changes: int  # States whose action differs from the iteration before.
    values: StateValues
    policy: FixedPolicy


@dataclass(frozen=True, eq=False, repr=False)
class Solution(TableResult):
    """The optimum of a model.

    Attributes:
        value: What can be expected from the start distribution: the discounted return, unless
            `quantity` says otherwise.
        values: The same from each state.
        policy: One best action for each state. It earns these values. With a horizon, a `Plan`.
        q: What each action is worth: ``q[state, action]``.
        error_bounds: How far each state's value may be from the optimum, or from the policy's.
        error_bound: The largest of those.
        tolerance: The largest error that any state was allowed.
        converged: Whether each state's bound is within its own tolerance.
        method: What was done, in words.
        iterations: How many that took.
        history: Each iteration, if `solve` was asked to keep them.
        stationary: Each state's share of all time under the policy. See also `occupancy`.
        std: The standard deviation of its return. See also `quantile` and `tail_mean`.
        bias: With the average criterion, how much more than that it earns in all from each state.

    Examples:
        >>> best = bm.solve(bm.problems.egg_drop(floors=100))
        >>> round(best.q[(2, 100), 10], 2), best.error_bounds[2, 100] < 1e-9
        (-10.36, True)
    """

    mdp: MDP
    value: float
    values: StateValues
    policy: FixedPolicy
    error_bound: float
    tolerance: float
    converged: bool
    method: str
    iterations: int
    history: tuple[Iteration, ...]
    criterion: str
    horizon: int | None
    _criterion: Criterion
    _answer: Answer

    @functools.cached_property
    def error_bounds(self) -> StateValues:
        """How far each state's value may be from the optimum, or from what the policy earns."""
        pairs = self.mdp.pairs
        return StateValues(pairs, by_state(self._answer.error_bound, ~pairs.terminal))

    @functools.cached_property
    def q(self) -> ActionValues:
        """What each action is worth to one who acts optimally afterwards: ``q[state, action]``."""
        with np.errstate(all="ignore"):
            q = self._criterion.action_values(self._criterion.system(self.mdp), self._answer)
        return ActionValues(self.mdp.pairs, q, self.values.as_costs)

    @functools.cached_property
    def optimal_pairs(self) -> Flags:
        """For each pair, whether it is as good as the best to within the error bounds."""
        answer = self._answer._replace(error_bound=self.error_bounds.array)
        with np.errstate(all="ignore"):
            return self._criterion.optimal_pairs(self._criterion.system(self.mdp), answer)

    def optimal_actions(self, state: Label) -> set[Label]:
        """Every action that ties for best in a state; none if it is terminal."""
        pairs = self.mdp.pairs
        ours = pairs.of(pairs.locate(state))
        return {pairs.action_of(pair) for pair in ours if self.optimal_pairs[pair]}

    def _facts(self) -> dict[str, Any]:
        missed = "" if self.converged else ", NOT within the tolerance"
        return {
            "value": f"{self.value:.9g} ({self._criterion.describe(self.mdp.discount)})",
            "error bound": f"{self.error_bound:.2g}{missed}",
            "method": self.method,
            "iterations": f"{self.iterations:,}",
            "policy": self.policy,
        }


@dataclass(frozen=True, eq=False, repr=False)
class SoftSolution(Solution):
    """The optimum at a temperature. Its values include the bonus for choosing at random.

    Attributes:
        policy: Gives each state's ``{action: probability}``: the logit choices.
    """

    policy: RandomPolicy  # type: ignore[assignment]

    @property
    def temperature(self) -> float | None:
        return self._criterion.temperature
