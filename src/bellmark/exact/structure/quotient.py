"""Treat each end component as one state, since a policy can get anywhere within it."""

import numpy as np

from bellmark.base.arrays import Counts, Flags, Indices
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import System, offsets
from bellmark.models.pairs import NO_PAIR


class Quotient:
    """Merges the states that share a label, and adds a last, terminal state.

    Args:
        inside: The pairs of the end components. They are dropped.
        label: Each state's end component; any other state has a label of its own.
        allowed: The other pairs to keep.
        stops: Inside pairs that stand for staying for ever. They lead to the last state.
    """

    def __init__(
        self, graph: Graph, inside: Flags, label: Indices, allowed: Flags, stops: Flags
    ) -> None:
        self.group, self._graph, self._inside, self._stops = label, graph, inside, stops
        pair_group, candidates = label[graph.owner], np.flatnonzero(stops)
        one_stop_each = candidates[np.unique(pair_group[candidates], return_index=True)[1]]
        kept = np.concatenate([np.flatnonzero(allowed & ~inside), one_stop_each])
        self._pairs = kept[np.argsort(pair_group[kept], kind="stable")]
        self._first_pair = offsets(np.bincount(pair_group[kept], minlength=int(label.max()) + 2))

    def merged(self, system: System) -> System:
        """Merge the graph's system, or one that differs from it only in rewards."""
        merged = system.regrouped(self._pairs, self._first_pair)
        merged.next_state[:] = self.group[merged.next_state]
        merged.next_state[np.repeat(self._stops[self._pairs], merged.row_lengths)] = merged.size - 1
        return merged

    def policy(self, merged: Counts, staying: Counts | None = None) -> Counts:
        """Walk to the state where each group's chosen pair is, and take it.

        Args:
            staying: What to do in a group that stops, if not just any of its stops.
        """
        graph, system = self._graph, self._graph.system
        chosen = self._pairs[merged[merged != NO_PAIR]]
        exits = chosen[~self._stops[chosen]]
        policy = system.best_pairs(self._stops.astype(float)) if staying is None else staying.copy()
        policy[graph.owner[exits]] = exits

        arrived = graph.states_of(self._stops)
        arrived &= np.isin(self.group, self.group[graph.owner[exits]], invert=True)
        arrived[graph.owner[exits]] = True
        walk = graph.heading_for(arrived, self._inside)
        return np.where(walk == NO_PAIR, policy, walk)


class Stopping:
    """The quotient where each end component is one absorbing state. It copies far less."""

    def __init__(self, size: int, stops: Flags) -> None:
        self.group, self._stops = np.arange(size, dtype=np.uint32), stops

    def merged(self, system: System) -> System:
        system = system.unshared()
        next_state = system.next_state.copy()
        next_state[np.repeat(self._stops, system.row_lengths)] = system.size
        first_pair = np.append(system.first_pair, system.first_pair[-1])
        return system._replace(first_pair=first_pair, next_state=next_state)

    def policy(self, merged: Counts) -> Counts:
        return merged[:-1]
