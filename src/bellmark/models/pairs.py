"""Which actions are legal in which states."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Flags, Floats, Index, Indices
from bellmark.base.errors import ModelError
from bellmark.models.columns import Columns, LabelColumn
from bellmark.models.labels import Label, Labels

NO_PAIR = -1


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
        return range(self.first.item(position), self.first.item(position + 1))

    def find(self, position: int, action: Label) -> int | None:
        """The pair that takes an action in the state at this position, or None if illegal."""
        pairs, code = self.of(position), self.actions.find(action)
        if code is not None and code < len(pairs) and self.action.item(pairs[code]) == code:
            return pairs[code]  # As where every action is legal.
        matches = np.flatnonzero(self.action[pairs.start : pairs.stop] == code)
        return pairs[matches[0]] if len(matches) else None

    def find_all(self, states: Any, actions: Any) -> Counts:
        """The pairs of these states and actions, all by position; NO_PAIR where there is none."""
        if not len(self):
            return np.full(len(states), NO_PAIR)
        keys = self.state.astype(np.int64) * len(self.actions) + self.action
        wanted = states.astype(np.int64) * len(self.actions) + actions
        order = np.argsort(keys, kind="stable")
        nearest = order.take(np.searchsorted(keys, wanted, sorter=order), mode="clip")
        return np.where((keys[nearest] == wanted) & (actions >= 0), nearest, NO_PAIR)

    def is_like(self, other: "Pairs") -> bool:
        """Whether another layout has the same labels and pairs, in the same order."""
        return other is self or (
            np.array_equal(self.first, other.first)
            and np.array_equal(self.action, other.action)
            and (self.actions, self.states) == (other.actions, other.states)
        )

    def acting(self) -> Iterator[tuple[int, Label]]:
        """The position and label of each state that has actions."""
        return itertools.compress(enumerate(self.states), (~self.terminal).tolist())

    def illegal(self, position: int, action: Label) -> ModelError:
        """The refusal of a policy that takes this action in the state at this position."""
        legal = self.actions_at(position)
        shown = ", ".join(map(repr, legal[:8])) + (", ..." if len(legal) > 8 else "")
        return ModelError(
            f"the policy takes action {action!r} in state {self.states[position]!r}, "
            f"where the legal actions are {shown}"
        )

    def matching(self, other: "Pairs") -> Counts:
        """For each pair of another layout, ours that has the same labels, or NO_PAIR."""
        if self.is_like(other):
            return np.arange(len(self))
        states, actions = self.states.find_all(other.states), self.actions.find_all(other.actions)
        return self.find_all(states[other.state], actions[other.action])

    def chosen(self, choices: Any) -> Counts:
        """Each state's pair, from its place among the state's own."""
        return np.where(self.terminal, NO_PAIR, self.first[:-1].astype(np.int64) + choices)

    def by_state(self, amounts: Any) -> Floats:
        """Add up each state's amounts, which are given by pair."""
        return np.bincount(self.state, amounts, len(self.states)).astype(float, copy=False)

    def state_of(self, pair: int) -> Label:
        return self.states[int(np.searchsorted(self.first, Index(pair), side="right")) - 1]

    def action_of(self, pair: int) -> Label:
        return self.actions[self.action.item(pair)]

    def actions_at(self, position: int) -> list[Label]:
        """The legal actions of the state at this position."""
        return list(map(self.action_of, self.of(position)))

    def describe(self, pair: int) -> str:
        """A pair in the user's words, for messages."""
        return f"state {self.state_of(pair)!r}, action {self.action_of(pair)!r}"

    def columns(self, which: NDArray[Any] | slice = slice(None)) -> Columns:
        """The state and the action of these pairs."""
        return {
            "state": LabelColumn(self.states, self.state[which]),
            "action": LabelColumn(self.actions, self.action[which]),
        }
