"""The table of Q values that every learner acts on."""

from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats, Indices
from bellmark.base.arrays import Index as Index
from bellmark.base.errors import ModelError
from bellmark.compile.branching import rarely
from bellmark.compile.jit import inlined, kernel, record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.state import Moves, Saved
from bellmark.models.pairs import NO_PAIR, Pairs


@record
class QTable(NamedTuple):
    """Q values by pair, with each state's best kept at hand.

    A state's `argmax` was its best pair when last scanned, and `runner_up` is at least the value
    of every other pair. So a row is scanned again only when its best value falls below that.
    One extra state, `end`, follows every termination. Its one pair is always worth 0.
    """

    first: Indices  # State s owns the pairs first[s] to first[s + 1].
    values: Floats
    visits: Counts
    legal: Flags  # As of the latest mask seen in each state.
    argmax: Indices
    runner_up: Floats
    end: Index
    random_ties: bool

    def row(self, state: Index) -> range:
        return range(self.first[state], self.first[state + 1])

    def state_visits(self, state: Index) -> int:
        total = 0
        for pair in self.row(state):
            total += self.visits[pair]
        return total

    def write(self, state: Index, pair: Index, value: float) -> None:
        self.values[pair] = value
        if pair != self.argmax[state]:
            self.runner_up[state] = max(self.runner_up[state], value)

    def best_value(self, state: Index) -> float:
        if rarely(self.values[self.argmax[state]] < self.runner_up[state]):
            self.scan(state)
        return self.values[self.argmax[state]]

    def greedy(self, state: Index, stream: Stream) -> Index:
        if not rarely(self.values[self.argmax[state]] <= self.runner_up[state]):
            return self.argmax[state]
        best = self.best_value(state)
        if best != self.runner_up[state]:
            return self.argmax[state]
        if not self.random_ties:
            self.scan(state)
            return self.argmax[state]
        while True:
            pair = self.random(state, stream)
            if not self.values[pair] < best:
                return pair

    def random(self, state: Index, stream: Stream) -> Index:
        """Any legal pair, each as likely as another."""
        first = self.first[state]
        while True:
            pair = Index(first + stream.below(self.first[state + 1] - first))
            if self.legal[pair]:
                return pair

    def allow(self, state: Index, mask: Any) -> None:
        """Note which actions are legal in a state just now."""
        legal = 0
        for action in range(len(mask)):
            self.legal[self.first[state] + action] = mask[action] != 0
            legal += mask[action] != 0
        if not legal:
            raise ModelError("the action mask allows no action, though the episode goes on")
        self.scan(state)

    def scan(self, state: Index) -> None:
        """Find the argmax afresh. Call this after changing a row other than through `write`."""
        argmax, best, runner_up = self.first[state], -np.inf, -np.inf
        for pair in self.row(state):
            if self.legal[pair]:
                value = self.values[pair]
                argmax = Index(pair) if value > best else argmax
                best, runner_up = max(best, value), max(runner_up, min(value, best))
        self.argmax[state], self.runner_up[state] = argmax, runner_up

    def saved(self) -> Saved:
        return {
            "values": self.values,
            "visits": self.visits,
            "legal": self.legal,
            "argmax": self.argmax,
            "runner_up": self.runner_up,
        }

    def take_over(self, old: "QTable", moves: Moves) -> None:
        is_by_state = np.all(np.diff(self.first) == 1)  # As a critic's table is.
        places = moves.states if is_by_state and len(old.values) == old.end + 1 else moves.pairs
        self.values[places], self.visits[places] = old.values, old.visits

    def is_sound(self, agent: object) -> bool:
        first, stop = self.first[:-1], np.maximum(self.first[1:], self.first[:-1] + 1)
        is_in_row = (first <= self.argmax) & (self.argmax < stop)
        return bool(is_in_row.all() and self.visits.min() >= 0 and np.isfinite(self.values).all())

    def owns(self, states: Any, pairs: Any) -> bool:
        """Whether each of these states has the pair beside it. For checks, not for kernels."""
        return bool(
            np.all(states < self.end)
            and np.all((self.first[states] <= pairs) & (pairs < self.first[1:][states]))
        )


def new_table(pairs: Pairs, initial: Floats | float, random_ties: bool) -> QTable:
    count, states = len(pairs), len(pairs.states)
    first = np.empty(states + 2, Index)
    first[:-1], first[-1] = pairs.first, count + 1
    values = np.zeros(count + 1)
    values[:-1] = initial
    return QTable(
        first,
        values,
        visits=np.zeros(count + 1, np.int64),
        legal=np.ones(count + 1, np.bool_),
        argmax=first[:-1].copy(),
        runner_up=np.full(states + 1, np.inf),
        end=Index(states),
        random_ties=random_ties,
    )


@inlined
def best_pair(q: QTable, state: Index, trust_untried: bool) -> np.int64:
    """The best legal pair among those tried, if any were. A tie goes to the most tried."""
    chosen, best = np.int64(NO_PAIR), (False, False, -np.inf, -1)
    for pair in q.row(state):
        merit = (q.legal[pair], trust_untried or q.visits[pair] > 0, q.values[pair], q.visits[pair])
        if merit > best:
            chosen, best = np.int64(pair), merit
    return chosen


@kernel
def best_pairs(q: QTable, trust_untried: bool) -> Counts:
    chosen = np.empty(q.end, np.int64)
    for state in range(q.end):
        chosen[state] = best_pair(q, Index(state), trust_untried)
    return chosen
