"""Policies that list what they do in each state."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bellmark.base.arrays import Counts, Floats
from bellmark.models.columns import Columns, LabelColumn
from bellmark.models.labels import Label
from bellmark.models.pairs import NO_PAIR as NO_PAIR
from bellmark.models.pairs import Pairs
from bellmark.models.policies.policy import Policy
from bellmark.models.values import ActionValues, ByState


class FixedPolicy(ByState, Policy):
    """One action for each non-terminal state: ``policy[state]`` or ``policy(state)``.

    Its `array` holds each state's chosen pair, or `NO_PAIR`. ``numpy.asarray(policy)`` gives the
    actions in the order of the states. Where there is none, that is None, or -1 among counts.

    Examples:
        >>> policy = bm.solve(bm.problems.egg_drop(floors=100)).policy
        >>> policy[2, 100], (2, 100) in dict(policy)
        (13, True)
    """

    def __getitem__(self, state: Label) -> Label:
        pair = self.array.item(self.pairs.locate(state))
        if pair == NO_PAIR:
            raise KeyError(f"state {state!r} has no action to take")
        return self.pairs.action_of(pair)

    def __call__(self, state: Label) -> Label:
        return self[state]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        actions = self.pairs.actions
        are_counts = all(isinstance(a, int | np.integer) and 0 <= a < 2**63 for a in actions)
        kind, blank = (int, -1) if are_counts else (object, None)
        taken = np.append(self.pairs.action, len(actions))[self.array]  # NO_PAIR is the last.
        return np.asarray(np.fromiter([*actions, blank], kind)[taken], dtype)

    @property
    def chances(self) -> Floats:
        """Each pair's probability."""
        chances = np.zeros(len(self.pairs))
        chances[self.array[self.array != NO_PAIR]] = 1
        return chances

    def on(self, pairs: Pairs) -> Counts:
        """The `array` that makes the same choices in another layout, as far as that has them."""
        if pairs is self.pairs:
            return self.array
        taken = pairs.matching(self.pairs)[self.array[self.array != NO_PAIR]]
        taken, chosen = taken[taken != NO_PAIR], np.full(len(pairs.states), NO_PAIR)
        chosen[pairs.state[taken]] = taken
        return chosen

    def columns(self) -> Columns:
        return self.pairs.columns(self.array[self.array != NO_PAIR])

    def columns_with(self, **numbers: Floats) -> Columns:
        """A row for every state: its action, if it has one, and these numbers."""
        states, actions = self.pairs.states, self.pairs.actions
        taken = np.append(self.pairs.action.astype(np.int64), -1)[self.array]  # NO_PAIR is last.
        return {
            "state": LabelColumn(states, np.arange(len(states))),
            "action": LabelColumn(actions, taken),
            **numbers,
        }

    def __iter__(self) -> Iterator[Label]:
        return itertools.compress(self.pairs.states, self.array != NO_PAIR)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.array != NO_PAIR))


class RandomPolicy(ActionValues, Policy):
    """``policy[state]`` is ``{action: probability}``. As an array, it is states by actions.

    Examples:
        >>> forest = bm.problems.forest()
        >>> policy = bm.evaluate(forest, np.full((3, 2), 0.5)).policy
        >>> list(policy[0].values())
        [0.5, 0.5]
    """

    def __init__(self, pairs: Pairs, array: Floats) -> None:
        super().__init__(pairs, array)

    @staticmethod
    def uniform(pairs: Pairs) -> "RandomPolicy":
        """Every legal action is as likely as another."""
        return RandomPolicy(pairs, 1 / np.diff(pairs.first)[pairs.state])

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        return {a: p for a, p in found.items() if p > 0} if isinstance(found, dict) else found

    def __call__(self, state: Label) -> dict[Label, float]:
        return self[state]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Floats:
        return np.nan_to_num(super().__array__(dtype, copy))

    @property
    def chances(self) -> Floats:
        """Each pair's probability."""
        return self.array

    def columns(self) -> Columns:
        return self.pairs.columns(self.array > 0) | {"probability": self.array[self.array > 0]}

    def columns_with(self, **numbers: Floats) -> Columns:
        """The rows are not states, so the numbers are left out."""
        return self.columns()


TabularPolicy = FixedPolicy | RandomPolicy
