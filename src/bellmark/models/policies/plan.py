"""Policies that depend on the step."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.models.columns import Columns
from bellmark.models.labels import Label
from bellmark.models.pairs import Pairs
from bellmark.models.policies.tabular import FixedPolicy, RandomPolicy


class Plan(FixedPolicy):
    """A policy for each step: ``plan.at(step)[state]``, or ``plan(state, step)``.

    Steps count from 0. Used as a plain policy, it gives the first step's actions.

    Examples:
        >>> plan = bm.solve(bm.problems.lawn_darts(), horizon=10).policy
        >>> plan.horizon, plan(0, step=0), plan.at(9)[90]
        (10, 15, 11)
    """

    def __init__(self, pairs: Pairs, choices: Sequence[NDArray[Any]]) -> None:
        self.choices = choices  # For each step and state, the chosen pair's place among its own.
        self.pairs = pairs
        super().__init__(pairs, self.at(0).array)

    @property
    def horizon(self) -> int:
        return len(self.choices)

    def at(self, step: int) -> FixedPolicy:
        """The policy for one step."""
        choice = self.choices[settings.whole("step", step, 0, self.horizon - 1)]
        return FixedPolicy(self.pairs, self.pairs.chosen(choice))

    def __call__(self, state: Label, step: int = 0) -> Label:
        at = self.pairs.locate(state)
        choice = self.choices[settings.whole("step", step, 0, self.horizon - 1)][at]
        if self.pairs.terminal[at]:
            return self[state]
        return self.pairs.action_of(self.pairs.of(at)[choice])

    def columns(self) -> Columns:
        acts, steps = ~self.pairs.terminal, range(self.horizon)
        chosen = np.concatenate([self.at(step).array[acts] for step in steps])
        return {"step": np.repeat(steps, acts.sum()), **self.pairs.columns(chosen)}

    def columns_with(self, **numbers: Floats) -> Columns:
        """The rows are not states, so the numbers are left out."""
        return self.columns()


class RandomPlan(RandomPolicy):
    """A plan whose policy for each step gives ``{action: probability}``."""

    def __init__(self, pairs: Pairs, choices: Sequence[Floats]) -> None:
        self.choices = choices  # For each step, each pair's probability.
        super().__init__(pairs, choices[0])

    @property
    def horizon(self) -> int:
        return len(self.choices)

    def at(self, step: int) -> RandomPolicy:
        """The policy for one step."""
        chances = self.choices[settings.whole("step", step, 0, self.horizon - 1)]
        return RandomPolicy(self.pairs, chances)

    def __call__(self, state: Label, step: int = 0) -> dict[Label, float]:
        return self.at(step)[state]

    def columns(self) -> Columns:
        step, pair = np.nonzero(chances := np.array(self.choices))
        return {"step": step, **self.pairs.columns(pair), "probability": chances[step, pair]}


AnyPlan = Plan | RandomPlan
