"""Which actions are legal in which states."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bellmark.base.arrays import Flags, Indices
from bellmark.models.labels import Label, Labels


@dataclass(frozen=True, eq=False)
class Pairs:
    """The legal state-action pairs, numbered state by state. A state with none is terminal."""

    states: Labels
    actions: Labels
    first: Indices  # State s owns the pairs first[s] to first[s + 1].
    action: Indices  # For each pair, its position in `actions`.

    @classmethod
    def of_sorted(cls, states: Labels, actions: Labels, state: Any, action: Any) -> Self:
        """From each pair's state and action, by position and sorted by state."""
        first = np.zeros(len(states) + 1, dtype=np.uint32)
        first[1:] = np.cumsum(np.bincount(state, minlength=len(states)))
        return cls(states, actions, first, action.astype(np.uint32))

    @functools.cached_property
    def state(self) -> Indices:
        """For each pair, its position in `states`."""
        return np.repeat(np.arange(len(self.states), dtype=np.uint32), np.diff(self.first))

    @functools.cached_property
    def terminal(self) -> Flags:
        return np.diff(self.first) == 0

    def __len__(self) -> int:
        return len(self.action)

    def locate(self, state: Label) -> int:
        """A state's position."""
        position = self.states.find(state)
        if position is None:
            raise KeyError(f"there is no state {state!r}; states look like {self.states!r}")
        return position

    def of(self, position: int) -> range:
        """The pairs of the state at this position."""
        return range(self.first[position], self.first[position + 1])

    def find(self, position: int, action: Label) -> int | None:
        """The pair that takes an action in the state at this position, or None if illegal."""
        pairs, code = self.of(position), self.actions.find(action)
        matches = np.flatnonzero(self.action[pairs.start : pairs.stop] == code)
        return pairs[matches[0]] if len(matches) else None

    def action_of(self, pair: int) -> Label:
        return self.actions[self.action[pair]]

    def describe(self, pair: int) -> str:
        """A pair in the user's words, for messages."""
        state = self.states[int(np.searchsorted(self.first, pair, side="right")) - 1]
        return f"state {state!r}, action {self.action_of(pair)!r}"
