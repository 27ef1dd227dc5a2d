"""A large model's outcomes, with what repeats stored once."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.base.errors import ModelError
from bellmark.base.memory import total_memory
from bellmark.compile.jit import lean_kernel
from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs
from bellmark.models.transitions import MOST_OUTCOMES, OUTCOME_BYTES, Transitions


@dataclass(frozen=True, eq=False)
class SharedTransitions:
    """Each pair has a row and a split, and shares either with any other pair that it fits.

    A row lists each successor once, which is all that an expectation needs. A split lists the
    outcomes with their rewards, and gives each one's successor by its place in the row.
    """

    first: Indices  # Row r owns the successors first[r] to first[r + 1].
    next_state: Indices
    probability: Floats
    reward: Floats  # For each split, the expected reward, rounded once.
    splits: Transitions
    row: Indices  # For each pair.
    split: Indices

    def of(self, pair: int) -> list[tuple[float, int, float]]:
        """One pair's outcomes: the probability, next state's position and reward of each."""
        begin, outcomes = self.first.item(self.row[pair]), self.splits.of(self.split.item(pair))
        return [(p, self.next_state.item(begin + place), paid) for p, place, paid in outcomes]

    @functools.cached_property
    def pair_reward(self) -> Floats:
        return self.reward.take(self.split)

    @functools.cached_property
    def outcome_count(self) -> int:
        return int(np.diff(self.splits.first).take(self.split).sum())

    @functools.cached_property
    def listed(self) -> Transitions:
        """With every pair's own outcomes written out."""
        if self.outcome_count > min(MOST_OUTCOMES, total_memory() // (2 * OUTCOME_BYTES)):
            raise ModelError(
                f"this needs all of the model's {self.outcome_count:,} transitions, with a reward "
                "for each, and they do not fit in memory. It can be solved for the total or the "
                "average reward"
            )
        splits = self.splits
        first, places = runs(splits.next_state, splits.first, self.split)
        _locate(self.first, self.next_state, self.row, first, places)
        _, probability = runs(splits.probability, splits.first, self.split)
        _, paid = runs(splits.outcome_reward, splits.first, self.split)
        return Transitions(first, places, probability, splits.reward[self.split], paid)

    def __getstate__(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if name in self.__match_args__}


@dataclass(frozen=True)
class FirstUsers:
    """Names each row, or each split, by the first pair that has it."""

    pairs: Pairs
    own: Indices

    @property
    def states(self) -> Labels:
        return self.pairs.states

    def __len__(self) -> int:
        return int(self.own.max()) + 1

    def describe(self, number: int) -> str:
        return self.pairs.describe(int(np.argmax(self.own == number)))


def runs(values: Any, first: Any, chosen: Any, skip: int = 0) -> tuple[Indices, Any]:
    """Some runs of values, end to end and with their offsets. Each loses its first `skip`."""
    offsets = np.zeros(len(chosen) + 1, np.int64)
    np.cumsum(np.diff(first).take(chosen) - skip, out=offsets[1:])
    if offsets[-1] > MOST_OUTCOMES:
        raise ModelError(f"a model can hold at most {MOST_OUTCOMES:,} transitions")
    copied = np.empty(offsets[-1], values.dtype)
    _copy_runs(values, first.take(chosen).astype(np.int64) + skip, offsets, copied)
    return offsets.astype(np.uint32), copied


@lean_kernel
def _copy_runs(values: Any, begins: Counts, offsets: Counts, copied: Any) -> None:
    for run, begin in enumerate(begins):
        for at in range(offsets[run + 1] - offsets[run]):
            copied[np.uint64(offsets[run] + at)] = values[np.uint64(begin + at)]


@lean_kernel
def _locate(first: Indices, states: Indices, row: Indices, own: Indices, places: Indices) -> None:
    """Turn each outcome's place in its pair's row into its successor."""
    for pair in range(len(row)):
        for outcome in range(own[pair], own[pair + 1]):
            places[outcome] = states[first[row[pair]] + places[outcome]]
