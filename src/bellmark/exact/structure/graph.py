"""Where a policy can get to, and where it can stay."""

import functools
import itertools

import numpy as np

from bellmark.base.arrays import Counts, Flags, Indices
from bellmark.exact.structure import searches
from bellmark.exact.structure.components import components, crossings
from bellmark.exact.structure.searches import UNREACHED
from bellmark.exact.system import System, offsets
from bellmark.models.pairs import NO_PAIR

PLAIN_ROUNDS, TRAP_GROWTH = 3, 16  # After so many rounds, each seeks traps with so many more moves.


class Graph:
    """A system's moves, followed backwards. Sets of states and of pairs are flags."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.owner = system.owners()

    @functools.cached_property
    def moves(self) -> Flags:
        """Which pairs may lead to another state."""
        return crossings(self.system, np.arange(self.system.size, dtype=np.uint32))

    def states_of(self, pairs: Flags) -> Flags:
        """Which states own any of these pairs."""
        owns = np.zeros(self.system.size, np.bool_)
        owns[self.owner[pairs]] = True
        return owns

    def distances(self, goals: Flags, allowed: Flags | None = None) -> Indices:
        """The fewest steps in which each state may reach a goal, or UNREACHED."""
        allowed = self._or_all(allowed)
        distance = np.where(goals, np.uint32(0), np.uint32(UNREACHED))
        searches.spread(*self.arrivals, self.owner, allowed, distance, np.empty_like(distance))
        return distance

    def reaching(self, goals: Flags, allowed: Flags | None = None) -> Flags:
        """Which states may reach a goal."""
        return self.distances(goals, allowed) != UNREACHED

    def heading_for(self, goals: Flags, allowed: Flags | None = None) -> Counts:
        """A policy that makes for the goals, with NO_PAIR at them and where they are cut off."""
        return self._descending(self.distances(goals, allowed), self._or_all(allowed))

    def safe_pairs(self, goals: Flags, allowed: Flags | None = None) -> Flags:
        """The allowed pairs after which some policy is sure to reach a goal."""
        return self._safe(goals, allowed, self.distances(goals, allowed))[0]

    def ensuring(self, goals: Flags, allowed: Flags) -> tuple[Flags, Flags, Counts]:
        """Where no policy can reach a goal, where one is sure to, and such a policy."""
        at_best = self.distances(goals, allowed)
        safe, distance = self._safe(goals, allowed, at_best)
        return at_best == UNREACHED, distance != UNREACHED, self._descending(distance, safe)

    def evading(self, goals: Flags, allowed: Flags) -> tuple[Flags, Counts]:
        """Where some policy never reaches a goal, and such a policy. Goals have no allowed pair."""
        kept, system = allowed.copy(), self.system
        ways = np.diff(offsets(kept)[system.first_pair])
        ways[(ways == 0) & ~goals] = 1  # A run that ends elsewhere has evaded them.
        searches.retreat(*self.arrivals, self.owner, kept, ways, np.empty_like(ways))
        policy, pairs = np.full(system.size, NO_PAIR), np.flatnonzero(kept)
        policy[self.owner[pairs]] = pairs
        return ways > 0, policy

    def _safe(
        self, goals: Flags, allowed: Flags | None, distance: Indices
    ) -> tuple[Flags, Indices]:
        """The safe pairs and the distances by them, from the distances by all that are allowed."""
        safe, count, rounds = self._or_all(allowed).copy(), 0, itertools.count()
        while count < (count := int(np.count_nonzero(lost := distance == UNREACHED))):
            safe &= ~lost[self.owner]
            before = safe.copy()
            self._drop_dead_ends(safe, spared=goals)
            if (dropped := before & ~safe).any():
                self._drop_traps(safe, goals, dropped, next(rounds))
                distance = self.distances(goals, safe)
        return safe, distance

    def _descending(self, distance: Indices, allowed: Flags) -> Counts:
        policy = np.full(self.system.size, NO_PAIR)
        searches.descend(self.system, distance, allowed, policy)
        return policy

    def _or_all(self, allowed: Flags | None) -> Flags:
        return np.ones(len(self.owner), np.bool_) if allowed is None else allowed

    def end_components(self, allowed: Flags) -> tuple[Flags, Indices]:
        """Which allowed pairs can be taken for ever, and a label that each such loop shares."""
        system, nobody = self.system, np.zeros(self.system.size, np.bool_)
        if allowed.all():  # Most often the components are end components as they stand.
            parts = components(system)
            leaving = crossings(system, parts.label) if parts.label.any() else ~allowed
            if np.all(np.diff(parts.first)[parts.label[self.owner[leaving]]] == 1):
                return ~leaving, parts.label
        inside, rounds = allowed & self.moves, itertools.count()
        while True:
            self._drop_dead_ends(inside, spared=nobody)
            label = components(system.keeping(inside)).label
            if not (leaving := inside & crossings(system, label)).any():
                return inside | (allowed & ~self.moves), label
            inside &= ~leaving
            self._drop_traps(inside, nobody, leaving, next(rounds))

    def _drop_dead_ends(self, kept: Flags, spared: Flags) -> None:
        """Drop each pair that may lead to a state with no way onward, until none is left."""
        ways = np.diff(offsets(kept & self.moves)[self.system.first_pair]) + spared
        searches.retreat(*self.arrivals, self.owner, kept, ways, np.empty(len(ways), np.uint32))

    def _drop_traps(self, kept: Flags, spared: Flags, dropped: Flags, round_: int) -> None:
        """Drop the pairs that enter a small set with no way out, near those just dropped.

        A round over the whole graph may peel off only one such set, and there may be thousands
        in a row. Local searches find them all at once (Chatterjee and Henzinger, 2011).
        """
        if (most := TRAP_GROWTH * (round_ - PLAIN_ROUNDS)) > 0:
            stack, members = np.empty((2, self.system.size), np.uint32)
            work = self.states_of(dropped), stack, np.zeros(len(stack), np.bool_), members
            searches.cut_off_traps(
                self.system, *self.arrivals, self.owner, kept, spared, most, *work
            )

    @functools.cached_property
    def arrivals(self) -> tuple[Indices, Indices]:
        """For each state, the pairs of other states that may lead to it, as sparse rows."""
        first = np.zeros(self.system.size + 2, np.uint32)
        sources = np.empty(self.system.transitions, np.uint32)
        searches.transpose(self.system, self.owner, first, sources)
        return first, sources


def idle_states(chain: System) -> Flags:
    """The states from which a chain is never paid again, and which are so worth exactly 0."""
    is_paid = chain.by_state(chain.reward) != 0
    return ~is_paid if chain.reward.all() else ~Graph(chain).reaching(is_paid)
