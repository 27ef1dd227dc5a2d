"""A model without its labels: what kernels see, and what solvers cut down and rebuild."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, cast

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats, Indices
from bellmark.base.jit import inlined, lean_kernel
from bellmark.models.mdp import MDP
from bellmark.models.policy import NO_PAIR

EPSILON = float(np.finfo(float).eps)  # Twice the largest relative error of one operation.

# Casts for kernels, where mixing the two would make a float.
signed, unsigned = (cast(Callable[[Any], int], kind) for kind in (np.int64, np.uint64))


class System(NamedTuple):
    """Bellman's equations as sparse rows. With at most one pair a state, it is called a chain."""

    first_pair: Indices  # State s owns the pairs first_pair[s] to first_pair[s + 1].
    first_outcome: Indices  # Pair p owns the outcomes first_outcome[p] to first_outcome[p + 1].
    next_state: Indices
    probability: Floats
    reward: Floats
    outcome_reward: Floats  # Empty if each pair's reward is certain.
    discount: float
    reward_error: float = 0.0  # How far off any reward may be, if a solver derived it.

    @classmethod
    def of(cls, mdp: MDP) -> Self:
        return cls(mdp.pairs.first, *mdp.transitions, mdp.discount)

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.first_pair) - 1

    @property
    def live(self) -> Flags:
        """Which states are not terminal."""
        return self.first_pair[1:] != self.first_pair[:-1]

    @property
    def row_lengths(self) -> Indices:
        return self.first_outcome[1:] - self.first_outcome[:-1]

    def owners(self) -> Indices:
        """Each pair's state."""
        return np.repeat(np.arange(self.size, dtype=np.uint32), np.diff(self.first_pair))

    def payments(self) -> Floats:
        """Each outcome's reward."""
        certain = not len(self.outcome_reward)
        return np.repeat(self.reward, self.row_lengths) if certain else self.outcome_reward

    def paying(self, reward: Floats) -> Self:
        """The same dynamics with other rewards."""
        return self._replace(reward=reward, outcome_reward=np.empty(0), reward_error=0.0)

    def by_state(self, amounts: Floats) -> Floats:
        """Spread a number for each pair of a chain over its states, with 0 for terminal ones."""
        spread = np.zeros(self.size)
        spread[self.live] = amounts
        return spread

    def best_pairs(self, score: Floats) -> Counts:
        """Each state's first pair with the highest score, or NO_PAIR."""
        policy = np.empty(self.size, np.int64)
        _best_pairs(self.first_pair, score, policy)
        return policy

    def following(self, policy: Counts) -> Self:
        """The chain that takes each state's chosen pair, and ends where there is none."""
        acts = policy != NO_PAIR
        return self.regrouped(policy[acts], offsets(acts))

    def keeping(self, kept: Flags) -> Self:
        """The system with only some of its pairs."""
        if kept.all():
            return self
        return self.regrouped(np.flatnonzero(kept), offsets(kept)[self.first_pair])

    def regrouped(self, pairs: Counts, first_pair: Indices) -> Self:
        """Copy these pairs, and deal them out to states anew."""
        first = np.empty(len(pairs) + 1, np.uint32)
        count = _place_rows(self.first_outcome, pairs, first)
        rows = first, np.empty(count, np.uint32), np.empty(count), self.reward[pairs]
        paid = np.empty(count if len(self.outcome_reward) else 0)
        copy = type(self)(first_pair, *rows, paid, self.discount, self.reward_error)
        _copy_rows(self, pairs, copy)
        return copy


def offsets(counts: Flags | Counts | Indices) -> Indices:
    """Where each of a run of groups with these sizes begins, and where the last ends."""
    first = np.zeros(len(counts) + 1, np.uint32)
    np.add.accumulate(counts, out=first[1:], dtype=np.uint32)
    return first


def magnitude(values: Floats) -> float:
    """The largest absolute value."""
    return float(np.abs(values).max(initial=0.0))


@inlined
def span(first: Indices, at: int) -> range:
    """The members of one group, unsigned so that indexing by them needs no checks."""
    return range(unsigned(first[at]), unsigned(first[at + 1]))


@lean_kernel
def _best_pairs(first_pair: Indices, score: Floats, policy: Counts) -> None:
    for state in range(len(policy)):
        chosen, best = signed(first_pair[state]), -np.inf
        for pair in span(first_pair, state):
            if score[pair] > best:
                chosen, best = signed(pair), score[pair]
        policy[state] = chosen if chosen < first_pair[state + 1] else NO_PAIR


@lean_kernel
def _place_rows(first_outcome: Indices, pairs: Counts, first: Indices) -> int:
    first[0] = 0
    for row in range(len(pairs)):
        first[row + 1] = first[row] + (first_outcome[pairs[row] + 1] - first_outcome[pairs[row]])
    return int(first[len(pairs)])


@lean_kernel
def _copy_rows(source: System, pairs: Counts, target: System) -> None:
    at = unsigned(0)
    for pair in pairs:
        for outcome in span(source.first_outcome, pair):
            target.next_state[at] = source.next_state[outcome]
            target.probability[at] = source.probability[outcome]
            if len(source.outcome_reward):
                target.outcome_reward[at] = source.outcome_reward[outcome]
            at += unsigned(1)
