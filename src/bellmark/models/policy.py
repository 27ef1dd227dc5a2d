"""Deterministic policies."""

import itertools
from collections.abc import Iterator

import numpy as np

from bellmark.models.labels import Label
from bellmark.models.pairs import NO_PAIR as NO_PAIR
from bellmark.models.values import ByState


class Policy(ByState):
    """One action for each non-terminal state: ``policy[state]`` or ``policy(state)``.

    Its `array` holds each state's chosen pair, or `NO_PAIR`.
    """

    def __getitem__(self, state: Label) -> Label:
        pair = self.array.item(self.pairs.locate(state))
        if pair == NO_PAIR:
            raise KeyError(f"state {state!r} has no action to take")
        return self.pairs.action_of(pair)

    def __call__(self, state: Label) -> Label:
        return self[state]

    def __iter__(self) -> Iterator[Label]:
        return itertools.compress(self.pairs.states, self.array != NO_PAIR)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.array != NO_PAIR))
