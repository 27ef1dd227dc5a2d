"""Grade many policies of one model against an optimum that is found once."""

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.base.errors import ModelError, SettingError
from bellmark.evaluation.calls import from_start
from bellmark.evaluation.evaluating import evaluate
from bellmark.evaluation.grading import Grade, grade
from bellmark.evaluation.solving import solve
from bellmark.exact.linear.elimination import eliminate
from bellmark.exact.objectives.base import shortfall
from bellmark.exact.system import System, offsets
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.policies.reading import PolicyLike
from bellmark.models.policies.tabular import NO_PAIR, FixedPolicy, RandomPolicy, TabularPolicy

# Policies solved together get less work than `evaluate` gives one, so the two agree to the bit.
STACK_TRANSITIONS, STACK_BUDGET = 30_000, 1e6
STACK_NUMBERS = 2**18  # Of visits or values that are measured at once.


class Grader:
    def __init__(self, model: MDP, criterion: str) -> None:
        self._model, self.optimum = model, solve(model, criterion=criterion)
        longest = int(System.of(model).row_lengths.max())
        self._height = STACK_TRANSITIONS // (len(model.states) * longest) * (criterion == "total")

    def grade(self, policy: TabularPolicy) -> Grade:
        return grade(self._model, policy, optimum=self.optimum)

    def grade_all(self, rows: Pairs, choices: Sequence[NDArray[Any]]) -> Floats:
        """A value and a gap, as `grade` gives them or else NaN, for each checkpoint's choices.

        Those are each state's action, counted within its row, or else each pair's probability.
        """
        grades = np.full((len(choices), 2), math.nan)
        if self._height and rows is self._model.pairs:
            fixed = [at for at, each in enumerate(choices) if not _are_chances(each)]
            for at in range(0, len(fixed), self._height):
                stack = fixed[at : at + self._height]
                grades[stack] = self._together(rows.chosen(np.array([choices[i] for i in stack])))
        for at in np.flatnonzero(np.isnan(grades[:, 0])).tolist():
            own, before = choices[at], choices[at - 1]
            if at and own.dtype == before.dtype and np.array_equal(own, before):
                grades[at] = grades[at - 1]
                continue
            with suppress(ModelError):  # The policy's total has no limit.
                got = self.grade(
                    RandomPolicy(rows, own)
                    if _are_chances(own)
                    else FixedPolicy(rows, rows.chosen(own))
                )
                grades[at] = got.value, got.gap
        return grades

    def regrets(self, rows: Pairs, visits: Sequence[NDArray[Any]]) -> Floats:
        """For each count of visits by pair, the sum over them of V*(state) - Q*(state, action)."""
        gaps = np.append(self._gaps, math.nan)[self._model.pairs.matching(rows)]
        odd = np.flatnonzero(~np.isfinite(gaps))  # These count only where they were taken.
        odd_gaps, gaps[odd] = gaps[odd], 0
        sums = [
            np.einsum("i,ki->k", gaps, stack) + np.where(stack[:, odd], odd_gaps, 0).sum(axis=1)
            for stack in _stacks(visits)
        ]
        return np.concatenate(sums)

    def value_errors(
        self, rows: Pairs, values: Sequence[Floats], policy: PolicyLike | None = None
    ) -> Floats | float:
        """For each estimate by state, its root mean square error from the optimum or this policy.

        States count if they have a choice to make and a finite value. Under the average criterion,
        only differences between states do.
        """
        model, is_average = self._model, self.optimum.criterion == "average"
        try:
            known = self.optimum if policy is None else evaluate(model, policy)
            truth = (known.bias if is_average else known.values).array
        except (
            ModelError,
            SettingError,
        ):  # The policy has no value, or is code that was not saved.
            return math.nan
        own = np.arange(len(truth)) if rows is model.pairs else rows.states.find_all(model.states)
        if not (counts := self._acts & np.isfinite(truth) & (own >= 0)).any():
            return math.nan
        squares = []
        with np.errstate(over="ignore", invalid="ignore"):
            for stack in _stacks(values):
                errors = stack.take(own[counts], axis=1) - truth[counts]
                errors -= errors.mean(axis=1, keepdims=True) if is_average else 0
                squares.append(np.einsum("ki,ki->k", errors, errors))
        return np.sqrt(np.concatenate(squares) / counts.sum())

    @functools.cached_property
    def _gaps(self) -> Floats:
        best = self.optimum
        lost = shortfall(best.values.array[best.mdp.pairs.state], best.q.array)
        return np.where(best.optimal_pairs, 0, lost)

    @functools.cached_property
    def _acts(self) -> Flags:
        return ~self._model.transitions.ends(self._model.pairs)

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


def _are_chances(choices: NDArray[Any]) -> bool:
    return choices.dtype.kind == "f"


def _stacks(arrays: Sequence[NDArray[Any]]) -> Iterator[Floats]:
    height = max(STACK_NUMBERS // len(arrays[0]), 1)
    return (np.array(arrays[at : at + height], float) for at in range(0, len(arrays), height))
