"""Backups in place, in orders that propagate a change of value a long way in one sweep."""

import functools

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats, Indices
from bellmark.compile.jit import lean_kernel
from bellmark.exact import backups
from bellmark.exact.backups import best_pair
from bellmark.exact.chains import elimination_budget
from bellmark.exact.linear.elimination import eliminate
from bellmark.exact.linear.orders import likeliest_moves
from bellmark.exact.structure.components import components, crossings
from bellmark.exact.system import System, group_maxima, inverse, offsets, span
from bellmark.exact.total.search import Search
from bellmark.models.pairs import NO_PAIR

POCKET = 10  # How many steps around a cycle are solved with it.
SIGNIFICANT = 0.01  # The share of the residual above which a change is worth passing on.
SPARE_BACKUPS = 1000  # Beyond one for each state, since small models cost little.


class Sweeper:
    """Moves a search's values and policy. It studies the graph only when first asked to."""

    def __init__(self, search: Search) -> None:
        self._search = search

    @functools.cached_property
    def has_goal(self) -> bool:
        """Whether most states are left for good, so that values can spread out from the rest."""
        return 2 * int(np.count_nonzero(self._is_final)) < len(self._label)

    @functools.cached_property
    def depth(self) -> int:
        """How many steps the farthest state is from a goal."""
        return int(self._distances.max())

    def start_low(self) -> None:
        """Low values rise as soon as a sweep reaches them; high ones would sink only slowly."""
        search, system = self._search, self._search.system
        steps = system.size if system.discount == 1 else 1 / (1 - system.discount)
        worst = system.reward[system.best_pairs(system.reward)[system.live]].min(initial=0)
        search.values = np.where(system.live, worst * steps, 0.0)

    def sweep(self, times: int = 1) -> None:
        """Back up every state: component by component, and outward from the goals in each."""
        search, (system, order, offset) = self._search, self._in_order
        values, policy = search.values[order], search.policy[order] - offset
        in_turn = np.arange(system.size, dtype=np.uint32)
        for _ in range(times):
            backups.sweep(system, in_turn, values, values, policy)
        search.values[order], search.policy[order] = values, policy + offset

    def follow(self, times: int) -> None:
        """The same for the policy alone."""
        search, (system, order, offset) = self._search, self._in_order
        values, chain = search.values[order], system.following(search.policy[order] - offset)
        _fold_self_loops(chain)
        own_pair = chain.first_choices
        for _ in range(times):
            backups.follow(chain, own_pair, values, values, 0, chain.size)
        search.values[order] = values

    def release(self) -> None:
        """Free the memory that sweeps need, as none is expected soon."""
        vars(self).pop("_in_order", None)
        vars(self._search).pop("graph", None)

    def settle_pockets(self) -> None:
        """Solve exactly around the cycles that the policy stays in, where sweeps are slow."""
        search, system = self._search, self._search.system
        chain = system.following(search.policy)
        label = components(likeliest_moves(chain)).label
        edge = np.flatnonzero(np.bincount(label)[label] > 1)
        near = np.full(system.size, NO_PAIR)
        for _ in range(POCKET):
            near[edge] = pairs = search.policy[edge]
            pairs = pairs[pairs != NO_PAIR]
            reached = system.regrouped(pairs, system.first_pair).next_state
            edge = np.unique(reached[near[reached] == NO_PAIR])
        local = system.following(near)
        shortfall = backups.action_values(local, search.values) - search.values[local.live]
        correction = eliminate(local.paying(shortfall), elimination_budget(chain))
        if correction is not None and np.isfinite(correction).all():
            search.values += correction

    def spread(self) -> bool:
        """Pass each change on to the states before it, and say whether the changes died out."""
        search, graph = self._search, self._search.graph
        threshold = max(SIGNIFICANT * search.residual, search.rounding)
        is_queued = np.abs(search.backed_up - search.values) > threshold
        queue, changed = np.empty(len(is_queued), np.uint32), np.flatnonzero(is_queued)
        queue[: len(changed)] = changed
        backwards, estimate = (*graph.arrivals, graph.owner), (search.values, search.policy)
        return _spread(
            search.system, *backwards, *estimate, threshold, queue, is_queued, len(changed)
        )

    @functools.cached_property
    def _label(self) -> Indices:
        return components(self._search.system).label.copy()  # Frees the rest.

    @functools.cached_property
    def _is_final(self) -> Flags:
        """Which states lie in components that lead nowhere else."""
        system, label = self._search.system, self._label
        is_left = np.zeros(len(label), np.bool_)
        if label.any():
            is_left[label[system.owners()[crossings(system, label)]]] = True
        return ~is_left[label]

    @functools.cached_property
    def _distances(self) -> Indices:
        """The goals are the best states of the final components."""
        search = self._search
        is_best = ~(search.backed_up < group_maxima(search.backed_up, self._label))
        return search.graph.distances(self._is_final & is_best)

    @functools.cached_property
    def _in_order(self) -> tuple[System, Counts, Counts]:
        """A copy of the system that lies in memory in the order of a sweep.

        Also, for each of its states, the number and the shift in pairs' numbers that lead back.
        """
        system = self._search.system
        rank = self._label.astype(np.int64) * (self.depth + 1) + self._distances
        order = np.argsort(rank.astype(np.min_scalar_type(rank.max())), kind="stable")  # By radix.
        counts = np.diff(system.first_pair)[order]
        first = offsets(counts)
        offset = (system.first_pair[order].astype(np.int64) - first[:-1]) * (counts > 0)
        copy = system.selecting(np.arange(len(system.reward)) + offset.repeat(counts), first)
        place = inverse(order.astype(np.uint32))
        return copy._replace(next_state=place[copy.next_state]), order, offset


@lean_kernel
def _fold_self_loops(chain: System) -> None:
    """Spread each self-loop's chance over the rest of its row."""
    for state in range(len(chain.first_pair) - 1):
        for pair in span(chain.first_pair, state):
            escape = 1 - chain.discount
            for outcome in span(chain.first_outcome, pair):
                chain.probability[outcome] *= chain.next_state[outcome] != state
                escape += chain.discount * chain.probability[outcome]
            chain.reward[pair] /= escape
            for outcome in span(chain.first_outcome, pair):
                chain.probability[outcome] /= escape


@lean_kernel
def _spread(
    system: System,
    first: Indices,
    sources: Indices,
    owner: Indices,
    values: Floats,
    policy: Counts,
    threshold: float,
    queue: Indices,
    is_queued: Flags,
    tail: int,
) -> bool:
    size = len(values)
    for head in range(size + SPARE_BACKUPS):
        if head == tail:
            return True
        state = queue[head % size]
        before, is_queued[state] = values[state], False
        values[state], policy[state] = best_pair(system, state, policy[state], values)
        if abs(values[state] - before) > threshold:
            for arrival in span(first, state):
                source = owner[sources[arrival]]
                if not is_queued[source]:
                    queue[tail % size], is_queued[source], tail = source, True, tail + 1
    return False
