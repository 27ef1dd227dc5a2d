"""Group a table with one row for each outcome into pairs."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Flags, Floats
from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs
from bellmark.models.transitions import RawTransitions

END = "terminated"  # Where an episode ends if it stops in a state that others play on from.


class OutcomeRows(NamedTuple):
    """Columns of a table of outcomes, in any order. States and actions are given by position."""

    state: NDArray[np.integer[Any]]
    action: NDArray[np.integer[Any]]
    next_state: NDArray[np.integer[Any]]
    probability: Floats
    reward: Floats

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(column[rows] for column in self))

    def ending(self, ends: Flags, states: Labels) -> tuple[Self, Labels]:
        """Make flagged rows stop, by adding one terminal state if their successors play on."""
        plays_on = np.zeros(len(states), dtype=bool)
        plays_on[self.state] = True
        if not (moved := ends & plays_on[self.next_state]).any():
            return self, states
        rows = self._replace(next_state=np.where(moved, np.int32(len(states)), self.next_state))
        return rows, Labels([*states, end_label(states)])

    def grouped(self, states: Labels, actions: Labels) -> tuple[Pairs, RawTransitions]:
        """A state with no rows is terminal."""
        key: NDArray[Any] = self.state.astype(
            np.int32 if len(states) * len(actions) < 2**31 else np.int64
        )
        key *= len(actions)
        key += self.action
        outcomes: Any = self[2:]
        if np.any(key[1:] < key[:-1]):
            key, order = _sorted(key)
            outcomes = [column.take(order) for column in outcomes]
        opens_pair = np.ones(len(key) + 1, dtype=bool)
        np.not_equal(key[1:], key[:-1], out=opens_pair[1:-1])
        first = np.flatnonzero(opens_pair)
        pairs = Pairs.of_sorted(states, actions, *np.divmod(key[first[:-1]], len(actions)))
        next_state, probability, reward = outcomes
        return pairs, RawTransitions(first, next_state, probability, reward, True)


def _sorted(key: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The keys in order, and the stable order that puts them so."""
    if key.itemsize > 4:
        order = np.argsort(key, kind="stable")
        return key[order], order
    # Sorting each key with its row number packed below it is ten times as fast as argsort.
    packed = np.empty((len(key), 2), "<i4")
    packed[:, 0], packed[:, 1] = np.arange(len(key), dtype=np.int32), key
    packed.view("<i8").ravel().sort()
    return packed[:, 1], packed[:, 0].astype(np.intp)


def end_label(states: Labels) -> str:
    """A name for an extra terminal state that no other state has."""
    label = END
    while label in states:
        label += "_"
    return label
