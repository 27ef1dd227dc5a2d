"""Count transitions: how often each pair led to each state, and the rewards that came with it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Floats, Index, Indices
from bellmark.compile.jit import kernel, record

MAX_EXTRA_OUTCOMES = 2**23  # Beyond one for each pair, where counts grow step by step.
MIN_ROOM = 2**13  # With less room than this, the counts grow.
NONE = Index(2**32 - 1)  # Ends a linked list.

OUTCOME = np.dtype(
    [
        ("times", np.int64),
        ("reward", np.float64),  # The mean reward.
        ("scatter", np.float64),  # The sum of the rewards' squared distances from that mean.
        ("pair", Index),
        ("next_state", Index),
        ("sibling", Index),  # The next outcome of the same pair.
        ("cousin", Index),  # The next outcome that leads to the same state.
    ]
)


@record
class TransitionCounts(NamedTuple):
    """The outcomes seen of each pair, as linked lists. Pair p's list starts at outcome p."""

    outcomes: Any  # A record array of OUTCOME.
    used: Counts  # One number: where the free outcomes begin.
    arrivals: Indices  # For each state, the newest outcome that leads to it.
    owner: Indices  # Each pair's state.

    def add(self, pair: Index, next_state: Index, reward: float) -> None:
        self.observe(self.find(pair, next_state), reward)

    def observe(self, at: Index, reward: float) -> None:
        """Welford's update, which stays accurate where rewards share a large offset."""
        outcome = self.outcomes[at]
        outcome.times += 1
        deviation = reward - outcome.reward
        outcome.reward += deviation / outcome.times
        outcome.scatter += deviation * (reward - outcome.reward)

    def find(self, pair: Index, next_state: Index) -> Index:
        """The pair's outcome that leads to this state, which is made if it is new."""
        outcomes = self.outcomes
        if outcomes[pair].times == 0:
            return self.enter(pair, pair, next_state)
        at = pair
        while outcomes[at].next_state != next_state:
            if outcomes[at].sibling == NONE:
                if self.used[0] == len(outcomes):
                    return self.replace_rarest(pair, next_state)
                return self.append(at, next_state)
            at = outcomes[at].sibling
        return at

    def enter(self, at: Index, pair: Index, next_state: Index) -> Index:
        outcome = self.outcomes[at]
        outcome.pair, outcome.next_state, outcome.sibling = pair, next_state, NONE
        outcome.cousin, self.arrivals[next_state] = self.arrivals[next_state], at
        return at

    def append(self, last: Index, next_state: Index) -> Index:
        """Make a new outcome after the last of a pair's list."""
        at = self.enter(Index(self.used[0]), self.outcomes[last].pair, next_state)
        self.outcomes[last].sibling = at
        self.used[0] += 1
        return at

    def replace_rarest(self, pair: Index, next_state: Index) -> Index:
        """With no room left, a new outcome takes the place and count of its pair's rarest."""
        rarest = at = pair
        while at != NONE:
            rarest = at if self.outcomes[at].times < self.outcomes[rarest].times else rarest
            at = self.outcomes[at].sibling
        self.outcomes[rarest].next_state = next_state
        return rarest

    def saved(self) -> dict[str, Any]:
        o = self.outcomes
        seen = {"times": o.times, "reward": o.reward, "scatter": o.scatter, "pair": o.pair}
        links = {"next_state": o.next_state, "sibling": o.sibling, "cousin": o.cousin}
        return {"outcomes": seen | links, "used": self.used, "arrivals": self.arrivals}

    def take_over(self, old: "TransitionCounts", moves: tuple[Indices, Indices]) -> None:
        """Become the counts of a narrower table, given where its states and pairs are here."""
        (states, pairs), extra = moves, int(old.used[0]) - len(old.owner)
        places = np.concatenate([pairs, len(self.owner) + np.arange(extra), [NONE]])
        outcomes = old.outcomes[: old.used[0]].copy()
        outcomes.pair, outcomes.next_state = pairs[outcomes.pair], states[outcomes.next_state]
        for link in outcomes.sibling, outcomes.cousin:
            link[:] = places.take(link, mode="clip")
        self.outcomes[places[:-1]], self.used[0] = outcomes, len(self.owner) + extra
        self.arrivals[states] = places.take(old.arrivals, mode="clip")

    def agree_with(self, visits: Counts) -> bool:
        """Whether loaded counts are of these visits, and their lists are safe to follow."""
        outcomes, pairs, (used,) = self.outcomes, len(visits), self.used.tolist()
        seen = np.flatnonzero(outcomes.times)
        known, extra = outcomes[seen], np.arange(pairs, min(used, len(outcomes)))
        heads = seen[: len(seen) - len(extra)]
        continued = known[known.sibling != NONE]
        arrivals = np.concatenate([self.arrivals, known.cousin])
        # A list cannot run in a circle if only one link leads to each of its members.
        return bool(
            pairs <= used <= len(outcomes) <= pairs + MAX_EXTRA_OUTCOMES
            and np.array_equal(seen, np.concatenate([np.flatnonzero(visits), extra]))
            and np.array_equal(outcomes.pair[heads], heads)
            and np.array_equal(np.sort(continued.sibling), extra)
            and np.array_equal(outcomes.pair[continued.sibling], continued.pair)
            and np.all(continued.sibling > seen[known.sibling != NONE])
            and np.array_equal(np.sort(arrivals[arrivals != NONE]), seen)
            and np.all((known.times > 0) & (known.scatter >= 0))
            and np.all(known.next_state < len(self.arrivals))
            and np.isfinite(known.reward + known.scatter).all()
            and np.array_equal(np.bincount(known.pair, known.times, pairs), visits)
        )


def new_counts(owner: Indices, states: int, room: int) -> TransitionCounts:
    """No counts yet, with room for one outcome of each pair and `room` more."""
    outcomes = np.zeros(len(owner) + room, OUTCOME).view(np.recarray)
    return TransitionCounts(outcomes, np.array([len(owner)]), np.full(states, NONE), owner)


def steps_until_full(counts: TransitionCounts) -> int | None:
    """How many steps can be added before `grown` is needed. None if it can add no more room."""
    is_largest = len(counts.outcomes) - len(counts.owner) == MAX_EXTRA_OUTCOMES
    return None if is_largest else len(counts.outcomes) - int(counts.used[0])


def grown(counts: TransitionCounts) -> TransitionCounts:
    """The same counts, with more room if little is left."""
    if (room := steps_until_full(counts)) is None or room >= MIN_ROOM:
        return counts
    used, pairs = int(counts.used[0]), len(counts.owner)
    extra = min(2 * (used - pairs + MIN_ROOM), MAX_EXTRA_OUTCOMES)
    outcomes = np.zeros(pairs + extra, OUTCOME).view(np.recarray)
    outcomes[:used] = counts.outcomes[:used]
    return counts._replace(outcomes=outcomes)


def count_steps(
    owner: Indices, states: int, pair: NDArray[np.intp], next_state: Indices, reward: Floats
) -> TransitionCounts:
    """Count many steps at once, in a time that does not depend on how many outcomes a pair has."""
    first = np.append(0, np.cumsum(np.bincount(pair, minlength=len(owner))))
    by_pair = np.empty_like(next_state), np.empty_like(reward)
    _sort_by_pair(pair, next_state, reward, first.copy(), *by_pair)
    counts = new_counts(owner, states, min(len(pair), len(owner) * states))
    _add_sorted(counts, first, *by_pair)
    return counts


@kernel
def _sort_by_pair(
    pair: Counts, next_state: Indices, reward: Floats, free: Counts, states: Indices, paid: Floats
) -> None:
    """A counting sort into `states` and `paid`. `free` is where each pair's next step goes."""
    for step in range(len(pair)):
        at = free[pair[step]]
        states[at], paid[at], free[pair[step]] = next_state[step], reward[step], at + 1


@kernel
def _add_sorted(
    counts: TransitionCounts, first: Counts, next_state: Indices, reward: Floats
) -> None:
    """Pair by pair, a known outcome is the newest arrival at its state, so no list is walked."""
    for pair in np.flatnonzero(first[1:] > first[:-1]):
        last = counts.enter(Index(pair), Index(pair), next_state[first[pair]])
        for step in range(first[pair], first[pair + 1]):
            at = counts.arrivals[next_state[step]]
            if at == NONE or counts.outcomes[at].pair != pair:
                at = last = counts.append(last, next_state[step])
            counts.observe(at, reward[step])
