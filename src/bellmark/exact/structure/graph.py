"""Where a policy can get to, and where it can stay."""

import functools

import numpy as np

from bellmark.base.arrays import Counts, Flags, Indices
from bellmark.compile.jit import lean_kernel
from bellmark.exact.structure.components import components, crossings
from bellmark.exact.system import System, offsets, span
from bellmark.models.pairs import NO_PAIR

UNREACHED = 2**32 - 1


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
        _spread(*self.arrivals, self.owner, allowed, distance, np.empty_like(distance))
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
        _retreat(*self.arrivals, self.owner, kept, ways, np.empty_like(ways))
        policy, pairs = np.full(system.size, NO_PAIR), np.flatnonzero(kept)
        policy[self.owner[pairs]] = pairs
        return ways > 0, policy

    def _safe(
        self, goals: Flags, allowed: Flags | None, distance: Indices
    ) -> tuple[Flags, Indices]:
        """The safe pairs and the distances by them, from the distances by all that are allowed."""
        safe, count = self._or_all(allowed).copy(), 0
        while count < (count := int(np.count_nonzero(lost := distance == UNREACHED))):
            safe &= ~lost[self.owner]
            before = np.count_nonzero(safe)
            self._drop_dead_ends(safe, spared=goals)
            if np.count_nonzero(safe) < before:
                distance = self.distances(goals, safe)
        return safe, distance

    def _descending(self, distance: Indices, allowed: Flags) -> Counts:
        policy = np.full(self.system.size, NO_PAIR)
        _descend(self.system, distance, allowed, policy)
        return policy

    def _or_all(self, allowed: Flags | None) -> Flags:
        return np.ones(len(self.owner), np.bool_) if allowed is None else allowed

    def end_components(self, allowed: Flags) -> tuple[Flags, Indices]:
        """Which allowed pairs can be taken for ever, and a label that each such loop shares."""
        system, nobody = self.system, np.zeros(self.system.size, np.bool_)
        inside = allowed & self.moves
        while True:
            self._drop_dead_ends(inside, spared=nobody)
            label = components(system.keeping(inside)).label
            if not (leaving := inside & crossings(system, label)).any():
                return inside | (allowed & ~self.moves), label
            inside &= ~leaving

    def _drop_dead_ends(self, kept: Flags, spared: Flags) -> None:
        """Drop each pair that may lead to a state with no way onward, until none is left."""
        ways = np.diff(offsets(kept & self.moves)[self.system.first_pair]) + spared
        _retreat(*self.arrivals, self.owner, kept, ways, np.empty(len(ways), np.uint32))

    @functools.cached_property
    def arrivals(self) -> tuple[Indices, Indices]:
        """For each state, the pairs of other states that may lead to it, as sparse rows."""
        first = np.zeros(self.system.size + 2, np.uint32)
        sources = np.empty(len(self.system.next_state), np.uint32)
        _transpose(self.system, self.owner, first, sources)
        return first, sources


@lean_kernel
def _transpose(system: System, owner: Indices, first: Indices, sources: Indices) -> None:
    # Counted two places up, so that filling the rows leaves each start in its proper place.
    for pair in range(len(owner)):
        for outcome in span(system.first_outcome, pair):
            first[system.next_state[outcome] + 2] += system.next_state[outcome] != owner[pair]
    for state in range(2, len(first)):
        first[state] += first[state - 1]
    for pair in range(len(owner)):
        for outcome in span(system.first_outcome, pair):
            target = system.next_state[outcome]
            if target != owner[pair]:
                sources[first[target + 1]] = pair
                first[target + 1] += 1


@lean_kernel
def _spread(
    first: Indices,
    sources: Indices,
    owner: Indices,
    allowed: Flags,
    distance: Indices,
    queue: Indices,
) -> None:
    head = tail = 0
    for state in range(len(distance)):
        if distance[state] == 0:
            queue[tail], tail = state, tail + 1
    while head < tail:
        for arrival in span(first, queue[head]):
            source = owner[sources[arrival]]
            if distance[source] == UNREACHED and allowed[sources[arrival]]:
                distance[source] = distance[queue[head]] + 1
                queue[tail], tail = source, tail + 1
        head += 1


@lean_kernel
def _retreat(
    first: Indices, sources: Indices, owner: Indices, kept: Flags, ways: Indices, queue: Indices
) -> None:
    head = tail = 0
    for state in range(len(ways)):
        if ways[state] == 0:
            queue[tail], tail = state, tail + 1
    while head < tail:
        for arrival in span(first, queue[head]):
            pair = sources[arrival]
            if kept[pair]:
                kept[pair] = False
                ways[owner[pair]] -= 1
                if ways[owner[pair]] == 0:
                    queue[tail], tail = owner[pair], tail + 1
        head += 1


@lean_kernel
def _descend(system: System, distance: Indices, allowed: Flags, policy: Counts) -> None:
    """Any pair that may get nearer would arrive in the end, but some would take for ever."""
    for state in range(len(distance)):
        if distance[state] == 0 or distance[state] == UNREACHED:
            continue
        least = np.inf
        for pair in span(system.first_pair, state):
            expected, may_near = 0.0, False
            for outcome in span(system.first_outcome, pair):
                expected += system.probability[outcome] * distance[system.next_state[outcome]]
                may_near |= distance[system.next_state[outcome]] < distance[state]
            if may_near and allowed[pair] and expected < least:
                policy[state], least = pair, expected
