"""Grade many policies of one model against an optimum that is found once."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Floats
from bellmark.base.errors import ModelError
from bellmark.evaluation.calls import from_start
from bellmark.evaluation.grading import Grade, grade
from bellmark.evaluation.solving import solve
from bellmark.exact.linear.elimination import eliminate
from bellmark.exact.objectives.base import shortfall
from bellmark.exact.system import System, offsets
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.policies.tabular import NO_PAIR, FixedPolicy

# A stack gets less than `evaluate` allows one policy, so both use the same arithmetic or it fails.
STACK_TRANSITIONS, STACK_BUDGET = 30_000, 1e6


class Grader:
    def __init__(self, model: MDP, criterion: str) -> None:
        self._model, self.optimum = model, solve(model, criterion=criterion)
        longest = int(System.of(model).row_lengths.max())
        self._height = STACK_TRANSITIONS // (len(model.states) * longest) * (criterion == "total")

    def grade(self, policy: FixedPolicy) -> Grade:
        return grade(self._model, policy, optimum=self.optimum)

    def grade_all(self, rows: Pairs, choices: Sequence[NDArray[Any]]) -> Floats:
        """A value and a gap, as `grade` gives them or else NaN, for each checkpoint's choices."""
        grades = np.full((len(choices), 2), math.nan)
        if self._height and rows is self._model.pairs:
            for at in range(0, len(choices), self._height):
                stack = slice(at, at + self._height)
                grades[stack] = self._together(rows.chosen(np.array(choices[stack])))
        for at in np.flatnonzero(np.isnan(grades[:, 0])).tolist():
            if at and np.array_equal(choices[at], choices[at - 1]):
                grades[at] = grades[at - 1]
                continue
            with suppress(ModelError):  # The policy's total has no limit.
                got = self.grade(FixedPolicy(rows, rows.chosen(choices[at])))
                grades[at] = got.value, got.gap
        return grades

    def _together(self, chosen: Counts) -> Floats | float:
        """Solve small chains side by side as one, which pays Python's share once for them all."""
        (count, size), acts = chosen.shape, chosen != NO_PAIR
        chains = System.of(self._model).regrouped(chosen[acts], offsets(acts.ravel()))
        lengths = np.diff(chains.first_outcome[chains.first_pair[::size]])
        chains.next_state[:] += np.repeat(np.arange(count, dtype=np.uint32) * size, lengths)
        with np.errstate(all="ignore"):  # A policy may never end.
            values = eliminate(chains, STACK_BUDGET)
        if values is None or not values.max() < np.inf:
            return math.nan
        got = values.reshape(count, size)
        lost = shortfall(self.optimum.values.array, got)
        return np.transpose([self._from_start(got), self._from_start(lost)])

    def _from_start(self, values: Floats) -> Floats:
        means = np.einsum("i,ki->k", self._model.start, values)
        for at in np.flatnonzero(~np.isfinite(means)):
            means[at] = from_start(self._model, values[at])
        return means
