"""Gauss-Seidel sweeps, in an order that carries news of the goal outward in one go."""

import numpy as np

from bellmark.base.arrays import Indices
from bellmark.exact import backups
from bellmark.exact.structure.components import components
from bellmark.exact.total.search import Search


class Sweeper:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._order = _outward_order(search)

    def start_low(self) -> None:
        """Values that start low rise as the news arrives; high ones would only sink slowly."""
        search, system = self._search, self._search.system
        steps = system.size if system.discount == 1 else 1 / (1 - system.discount)
        worst = system.reward[system.best_pairs(system.reward)[system.live]].min(initial=0)
        search.values = np.where(system.live, worst * steps, 0.0)

    def sweep(self, times: int) -> None:
        search = self._search
        for _ in range(times):
            backups.sweep(
                search.system, self._order, search.values, search.values, search.policy.copy()
            )


def _outward_order(search: Search) -> Indices:
    graph = search.graph
    goals = ~graph.states_of(graph.moves)
    goals[np.argmax(search.values)] |= not goals.any()
    order = np.lexsort((graph.distances(goals), components(search.system).label))
    return order.astype(np.uint32)
