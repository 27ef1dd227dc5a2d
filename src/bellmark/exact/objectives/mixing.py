"""The best mixture of policies within budgets, by Dantzig and Wolfe's column generation.

A policy is a column: what it spends and earns from the start. The simplex method finds the best
mixture of the columns so far, and with it a price for each budget. The solver then finds the best
policy at those prices, which is the next column. The simplex works in exact fractions, so no cost
is too large or too small beside another.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Floats

ROUNDING = 1e-13  # The share of a total that evaluating a policy may get wrong.

exact: Callable[[Any], NDArray[Any]] = np.frompyfunc(Fraction, 1, 1)


class Column(NamedTuple):
    pairs: Counts  # Those that the policy takes.
    usage: Floats  # How often it takes each, discounted.
    totals: Floats  # Each budget's cost, and last the reward.


class Mixture(NamedTuple):
    usage: Floats  # How often each pair is taken, discounted.
    prices: Floats  # What one more unit of each budget is worth.


class OverspentError(Exception):
    def __init__(self, budget: int, least: float) -> None:
        self.budget, self.least = budget, least


def best_mixture(best_column: Callable[[Floats], Column], pairs: int, limits: Floats) -> Mixture:
    """Meet the budgets one by one, and then earn the most.

    Args:
        best_column: Gives the policy with the greatest sum of its totals times these weights.
        pairs: How many the model has.
    """
    count = len(limits)
    simplex = _Simplex(best_column, limits)
    for budget in range(count):
        simplex.maximise(-np.eye(count + 1)[budget], budget)
        if (left := simplex.amounts[budget]) < -ROUNDING * abs(limits[budget]):
            raise OverspentError(budget, float(limits[budget] - left))
        simplex.amounts[budget] = max(left, Fraction(0))
    prices = simplex.maximise(np.eye(count + 1)[count], count)
    usage = np.zeros(pairs)
    for share, column in zip(simplex.amounts, simplex.basis, strict=True):
        if column is not None:
            usage[column.pairs] += float(share) * column.usage
    return Mixture(usage, prices)


class _Simplex:
    """Its rows are the budgets, and last the shares' sum. None stands for a budget's slack."""

    def __init__(self, best_column: Callable[[Floats], Column], limits: Floats) -> None:
        self._best_column, self._limits = best_column, limits
        size = len(limits) + 1
        self._units = exact(np.eye(size))
        self._inverse, self.amounts = self._units.copy(), exact(np.append(limits, 1))
        self.basis: list[Column | None] = [None] * size
        self._pool: list[Column] = []
        first = self._generate(np.eye(size)[-1])
        self._pivot(size - 1, first, self._inverse @ _entries(first))

    def maximise(self, aim: Floats, binding: int) -> Floats:
        """Raise the weighted totals while the first budgets hold, or until the next one does."""
        count = len(self._limits)
        while True:
            worth = [0 if part is None else aim @ part.totals for part in self.basis]
            duals = exact(np.array(worth, float)) @ self._inverse
            prices = duals[:count].astype(float)
            if binding < count and self.amounts[binding] >= 0:
                return prices
            if prices.min() < 0:
                column, entries = None, self._units[int(np.argmin(prices))]
            elif column := self._improving(aim - np.append(prices, 0), aim, duals):
                entries = _entries(column)
            else:
                return prices
            direction = self._inverse @ entries
            rows = [row for row in (*range(binding), count) if direction[row] > 0]
            # Ties go by the rows of the inverse, which rules out cycling.
            row = min(
                rows,
                key=lambda r: (self.amounts[r] / direction[r], *self._inverse[r] / direction[r]),
            )
            self._pivot(row, column, direction)

    def _improving(self, weights: Floats, aim: Floats, duals: NDArray[Any]) -> Column | None:
        def improves(column: Column) -> bool:
            gain = Fraction(float(aim @ column.totals)) - duals @ _entries(column)
            return bool(gain > ROUNDING * (np.abs(weights) @ np.abs(column.totals)))

        known = max(self._pool, key=lambda column: weights @ column.totals)
        if improves(known):
            return known
        return fresh if improves(fresh := self._generate(weights)) else None

    def _generate(self, weights: Floats) -> Column:
        column = self._best_column(weights)
        costs = column.totals[:-1]
        on_limit = np.abs(costs - self._limits) <= ROUNDING * np.abs(self._limits)
        costs[on_limit] = self._limits[on_limit]
        self._pool.append(column)
        return column

    def _pivot(self, row: int, column: Column | None, direction: NDArray[Any]) -> None:
        for table in self._inverse, self.amounts:
            lead = table[row] / direction[row]
            table -= np.multiply.outer(direction, lead)
            table[row] = lead
        self.basis[row] = column


def _entries(column: Column) -> NDArray[Any]:
    return exact(np.append(column.totals[:-1], 1))
