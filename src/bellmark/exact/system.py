"""A model without its labels: what kernels see, and what solvers cut down and rebuild."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, cast

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats, Indices
from bellmark.compile.jit import ENABLED, inlined, lean_kernel
from bellmark.models.mdp import MDP
from bellmark.models.pairs import NO_PAIR
from bellmark.models.policies.tabular import FixedPolicy, TabularPolicy
from bellmark.models.shared import SharedTransitions
from bellmark.models.transitions import Transitions

EPSILON = float(np.finfo(float).eps)  # Twice the largest relative error of one operation.
TINY = 1e-300  # Near this, floating point underflows, and so is no longer accurate to a share.
NONE: Floats = np.empty(0)
OWN_ROWS: Indices = np.empty(0, np.uint32)

# Casts for kernels, where mixing the two would make a float. Python's own integers need none.
signed, unsigned = (
    cast(Callable[[Any], int], kind if ENABLED else int) for kind in (np.int64, np.uint64)
)


class System(NamedTuple):
    """Bellman's equations as sparse rows. With at most one pair a state, it is called a chain.

    Pairs may share a row of outcomes, which is then a post-decision state. A chain's never do,
    and nor do pairs whose outcomes have rewards. The total and the average criterion take shared
    rows; anything else needs `unshared`.
    """

    first_pair: Indices  # State s owns the pairs first_pair[s] to first_pair[s + 1].
    first_outcome: Indices  # Row r owns the outcomes first_outcome[r] to first_outcome[r + 1].
    next_state: Indices
    probability: Floats
    reward: Floats
    outcome_reward: Floats  # Empty if each pair's reward is certain.
    discount: float
    reward_error: Floats = NONE  # How far off each reward may be, if a solver derived them.
    row: Indices = OWN_ROWS  # Each pair's row. Empty if pair p has row p.

    @classmethod
    def of(cls, mdp: MDP) -> Self:
        return cls(mdp.pairs.first, *mdp.transitions, mdp.discount)

    @classmethod
    def merged(cls, mdp: MDP) -> Self:
        """With only each pair's mean reward, if that is how a large model shares its rows."""
        if not isinstance(rows := mdp.stored, SharedTransitions):
            return cls.of(mdp)
        outcomes = rows.first, rows.next_state, rows.probability, rows.pair_reward, NONE
        system = cls(mdp.pairs.first, *outcomes, mdp.discount, row=rows.row)
        is_worth_it = 2 * len(rows.first) <= len(rows.row) and not system.is_chain
        if len(rows.first) - 1 == len(rows.row):  # Rows are numbered by their first pairs.
            return system._replace(row=OWN_ROWS)
        return system if is_worth_it else system.unshared()

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.first_pair) - 1

    @property
    def transitions(self) -> int:
        """The number of outcomes, with a shared row's counted for each of its pairs."""
        return int(self.row_lengths.sum()) if len(self.row) else len(self.next_state)

    @property
    def live(self) -> Flags:
        """Which states are not terminal."""
        return self.first_pair[1:] != self.first_pair[:-1]

    @property
    def first_choices(self) -> Counts:
        """The policy that takes each state's first pair."""
        return np.where(self.live, self.first_pair[:-1].astype(np.int64), NO_PAIR)

    @property
    def is_chain(self) -> bool:
        return len(self.reward) == np.count_nonzero(self.live)

    @property
    def row_lengths(self) -> Indices:
        """Each pair's number of outcomes."""
        lengths = self.first_outcome[1:] - self.first_outcome[:-1]
        return lengths.take(self.row) if len(self.row) else lengths

    def owners(self) -> Indices:
        """Each pair's state."""
        return np.repeat(np.arange(self.size, dtype=np.uint32), np.diff(self.first_pair))

    def payments(self) -> Floats:
        """Each outcome's reward."""
        return Transitions(*self.unshared()[1:6]).payments()

    def matrix(self) -> Any:
        """The probabilities as a SciPy pairs-by-states array."""
        return Transitions(*self.unshared()[1:6]).matrix(self.size)

    def paying(self, reward: Floats, error: Floats = NONE) -> Self:
        """The same dynamics with other rewards."""
        return self._replace(reward=reward, outcome_reward=NONE, reward_error=error)

    def reward_sizes(self) -> Floats:
        """Each pair's expected absolute reward."""
        if not len(self.outcome_reward):
            return np.abs(self.reward)
        sizes = self.probability * np.abs(self.outcome_reward)
        return np.add.reduceat(sizes, self.first_outcome[:-1])

    def has_one_sign(self) -> bool:
        """Whether no reward can cancel another."""
        paid = self.outcome_reward if len(self.outcome_reward) else self.reward
        return bool(paid.min(initial=0) == 0 or paid.max(initial=0) == 0)

    def by_state(self, amounts: Floats) -> Floats:
        """Spread a number for each pair of a chain over its states, with 0 for terminal ones."""
        spread = np.zeros(self.size)
        spread[self.live] = amounts
        return spread

    def best_pairs(self, score: Floats) -> Counts:
        """Each state's first pair with the highest score, or NO_PAIR."""
        return first_best(self.first_pair, score)

    def carry(self, shares: Floats) -> Floats:
        """Where one step of a chain takes what is in its live states."""
        flows = self.probability * shares[self.live].repeat(self.row_lengths)
        return np.bincount(self.next_state, flows, self.size).astype(float)

    def precision(self, longest_row: int = 0) -> float:
        """What share of the values' size rounding can add to a backup, or take from it.

        It covers the sum itself, rows that add up to 1 only roughly, and rewards that are means.
        """
        longest_row = longest_row or int(np.diff(self.first_outcome).max(initial=0))
        return EPSILON * (longest_row + 2) * (7 if len(self.outcome_reward) else 2)

    def cancellation(self) -> float:
        """The most by which a pair's mean absolute reward can exceed its absolute mean."""
        paid = self.outcome_reward
        return 2 * max(0.0, float(min(paid.max(), -paid.min()))) if len(paid) else 0.0

    def following(self, policy: Counts) -> Self:
        """The chain that takes each state's chosen pair, and ends where there is none."""
        acts = policy != NO_PAIR
        return self.regrouped(policy[acts], offsets(acts))

    def mixing(self, chances: Floats) -> "System":
        """The chain that takes each pair with its chance: a state's rows are run together."""
        parts, chances = self.keeping(chances > 0).unshared(), chances[chances > 0]
        probability = parts.probability * np.repeat(chances, parts.row_lengths)
        reward = np.bincount(parts.owners(), chances * parts.reward, parts.size).astype(float)
        acts = parts.live
        first = parts.first_outcome[parts.first_pair[np.append(acts, True)]]
        rows = first, parts.next_state, probability, reward[acts], parts.payments()
        return System(offsets(acts), *rows, self.discount)

    def under(self, policy: TabularPolicy) -> "System":
        """The chain of a policy on this system's pairs."""
        if isinstance(policy, FixedPolicy):
            return self.following(policy.array.astype(np.int64, copy=False))
        return self.mixing(policy.chances)

    def keeping(self, kept: Flags) -> Self:
        """The system with only some of its pairs."""
        if kept.all():
            return self
        return self.selecting(np.flatnonzero(kept), offsets(kept)[self.first_pair])

    def without_terminals(self) -> Self:
        """The system on its live states alone, where no pair leads to another."""
        if (live := self.live).all():
            return self
        first_pair = self.first_pair[np.append(live, True)]
        place = offsets(live)[:-1] * live  # A shared row that no pair takes may lead anywhere.
        return self._replace(first_pair=first_pair, next_state=place[self.next_state])

    def selecting(self, pairs: Counts, first_pair: Indices) -> Self:
        """Deal these pairs out to states anew. They go on sharing rows if that still saves any."""
        if not len(self.row) or len(pairs) < max(len(self.first_outcome), len(first_pair)):
            return self.regrouped(pairs, first_pair)
        error = self.reward_error[pairs] if len(self.reward_error) else NONE
        paying = self.paying(self.reward[pairs], error)
        return paying._replace(first_pair=first_pair, row=self.row[pairs])

    def unshared(self) -> Self:
        """The same system with a row for each pair."""
        return self.regrouped(np.arange(len(self.row)), self.first_pair) if len(self.row) else self

    def regrouped(self, pairs: Counts, first_pair: Indices) -> Self:
        """Copy these pairs, each with a row of its own, and deal them out to states anew."""
        first = np.empty(len(pairs) + 1, np.uint32)
        count = _place_rows(self, pairs, first)
        rows = first, np.empty(count, np.uint32), np.empty(count), self.reward[pairs]
        paid = np.empty(count if len(self.outcome_reward) else 0)
        error = self.reward_error[pairs] if len(self.reward_error) else NONE
        copy = type(self)(first_pair, *rows, paid, self.discount, error)
        _copy_rows(self, pairs, copy)
        return copy


def deterministic(
    first_pair: Indices, next_state: Indices, reward: Floats, discount: float
) -> System:
    """A system with one outcome for each pair."""
    rows = np.arange(len(reward) + 1, dtype=np.uint32), next_state, np.ones(len(reward))
    return System(first_pair, *rows, reward, NONE, discount)


def offsets(counts: Flags | Counts | Indices) -> Indices:
    """Where each of a run of groups with these sizes begins, and where the last ends."""
    first = np.zeros(len(counts) + 1, np.uint32)
    np.add.accumulate(counts, out=first[1:], dtype=np.uint32)
    return first


def inverse(order: Indices) -> Indices:
    """Each state's place in an order."""
    place = np.empty_like(order)
    place[order] = np.arange(len(order), dtype=order.dtype)
    return place


def members_of(group: Indices, count: int) -> tuple[Indices, Indices]:
    """Where each of the first groups begins, and their members in turn, by a counting sort."""
    first, members = np.zeros(count + 2, np.uint32), np.empty_like(group)
    _sort_by_group(group, first, members)
    return first[:-1], members


def first_best(first: Indices, score: Floats) -> Counts:
    """Each group's first member with the highest score, or -1 if it is empty."""
    chosen = np.empty(len(first) - 1, np.int64)
    _first_best(first, score, chosen)
    return chosen


def group_maxima(amounts: Floats, label: Indices) -> Floats:
    """For each state, the greatest amount among the states with its label."""
    greatest = np.full(len(label), -np.inf)
    np.maximum.at(greatest, label, amounts)
    return greatest[label]


def magnitude(values: Floats) -> float:
    """The largest absolute value."""
    return abs(float(max(values.max(), -values.min()))) if values.size else 0.0


@inlined
def span(first: Indices | Counts, at: int) -> range:
    """The members of one group, unsigned so that indexing by them needs no checks."""
    return range(unsigned(first[at]), unsigned(first[unsigned(at) + unsigned(1)]))


@inlined
def row_of(system: System, pair: int) -> int:
    return unsigned(system.row[pair]) if len(system.row) else unsigned(pair)


@inlined
def outcomes(system: System, pair: int) -> range:
    return span(system.first_outcome, row_of(system, pair))


@inlined
def ends_of(system: System, pair: int) -> tuple[int, int]:
    """Where a pair's outcomes begin and end."""
    row = row_of(system, pair)
    return system.first_outcome[row], system.first_outcome[row + unsigned(1)]


@inlined
def widened(low: float, high: float, value: float) -> tuple[float, float]:
    """A range stretched to hold a value."""
    return value if value < low else low, value if value > high else high


@lean_kernel
def _first_best(first: Indices, score: Floats, chosen: Counts) -> None:
    for group in range(len(chosen)):
        argmax, best = signed(first[group]), -np.inf
        for member in span(first, group):
            if score[member] > best:
                argmax, best = signed(member), score[member]
        chosen[group] = argmax if argmax < first[group + 1] else NO_PAIR


@lean_kernel
def _sort_by_group(group: Indices, first: Indices, members: Indices) -> None:
    # Counted two places up, so that filling the groups leaves each start in its proper place.
    count = len(first) - 2
    for own in group:
        if own < count:
            first[own + 2] += 1
    for at in range(2, len(first)):
        first[at] += first[at - 1]
    for member, own in enumerate(group):
        if own < count:
            members[first[own + 1]] = member
            first[own + 1] += 1


@lean_kernel
def _place_rows(system: System, pairs: Counts, first: Indices) -> int:
    first[0] = 0
    for row in range(len(pairs)):
        begin, end = ends_of(system, pairs[row])
        first[row + 1] = first[row] + (end - begin)
    return int(first[len(pairs)])


@lean_kernel
def _copy_rows(source: System, pairs: Counts, target: System) -> None:
    at = unsigned(0)
    for pair in pairs:
        for outcome in outcomes(source, pair):
            target.next_state[at] = source.next_state[outcome]
            target.probability[at] = source.probability[outcome]
            if len(source.outcome_reward):
                target.outcome_reward[at] = source.outcome_reward[outcome]
            at += unsigned(1)
