"""Strongly connected components, by Tarjan's method."""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Flags, Indices
from bellmark.compile.jit import lean_kernel
from bellmark.exact.system import System, offsets, outcomes, span, unsigned

UNSEEN, FINISHED = 0, 2**32 - 1


class Components(NamedTuple):
    """Groups of states that can all reach each other. Each leads only to earlier ones."""

    order: Indices  # The states, component by component.
    first: Indices  # Component c owns order[first[c]] to order[first[c + 1]].
    label: Indices  # Each state's component.


def components(system: System, *, stop_at_cycle: bool = False) -> Components:
    if len(system.row):
        return _through_shared_rows(system)
    return _of_graph(system.first_outcome.take(system.first_pair), system.next_state, stop_at_cycle)


def acyclic_order(system: System) -> Indices | None:
    """The states, each after all that it leads to; None if there is a cycle of two or more."""
    found = components(system, stop_at_cycle=True)
    return found.order if len(found.first) > system.size else None


def crossings(system: System, label: Indices) -> Flags:
    """Which pairs may lead to a state with a label other than their own state's."""
    crosses = np.zeros(len(system.reward), np.bool_)
    _mark_crossings(system, label, crosses)
    return crosses


def recurrent_classes(chain: System) -> tuple[Flags, Indices]:
    """Which states of a chain are returned to for ever, and each state's component."""
    label, live = components(chain).label, chain.live
    is_left = np.zeros(chain.size, np.bool_)
    is_left[label[live][crossings(chain, label)]] = True
    return live & ~is_left[label], label


def _of_graph(first_edge: Indices, target: Indices, stop_at_cycle: bool) -> Components:
    kept, work = (np.empty((rows, len(first_edge)), np.uint32) for rows in (3, 4))
    found = Components(kept[0, :-1], kept[1], kept[2, :-1])
    count = _search(first_edge, target, stop_at_cycle, *found, work)
    return Components(found.order, found.first[: count + 1], found.label)


def _through_shared_rows(system: System) -> Components:
    """Search the graph in which states lead to rows, and rows to states. Then drop the rows."""
    first_edge = np.append(system.first_pair[:-1], system.first_outcome + len(system.row))
    both = _of_graph(first_edge, np.append(system.row + system.size, system.next_state), False)
    label = both.label[: system.size]
    sizes = np.bincount(label)
    order = both.order[both.order < system.size]
    return Components(order, offsets(sizes[sizes > 0]), offsets(sizes > 0)[label])


@lean_kernel
def _search(
    first_edge: Indices,
    target: Indices,
    stop_at_cycle: bool,
    order: Indices,
    first: Indices,
    label: Indices,
    work: Indices,
) -> int:
    low = work[0]  # For each state, the lowest place in `pending` that it is known to reach.
    pending = work[1]  # From place 1 up, the states that await their component.
    path, resume = work[2], work[3]  # The states being searched from, and the edge each follows.
    count = placed = first[0] = 0
    for state in range(len(order)):
        low[state] = UNSEEN
    for root in range(len(order)):
        if low[root] != UNSEEN:
            continue
        depth, top = 0, 1
        path[0], resume[0], pending[1], low[root] = root, first_edge[root], root, 1
        while depth >= 0:
            state, edge = path[depth], unsigned(resume[depth])
            lowest, end = low[state], first_edge[state + 1]
            if lowest == 1 and placed + top == len(order):  # No edge is left that could matter.
                edge = unsigned(end)
            while edge < end and low[target[edge]] != UNSEEN:
                lowest = low[target[edge]] if low[target[edge]] < lowest else lowest
                edge += unsigned(1)
            low[state], resume[depth] = lowest, edge
            if stop_at_cycle and pending[lowest] != state:
                return 0
            if edge < end:
                depth, top, child = depth + 1, top + 1, target[edge]
                path[depth], resume[depth] = child, first_edge[child]
                pending[top], low[child] = child, top
                continue
            depth -= 1
            if pending[lowest] == state:
                while top >= lowest:
                    member = pending[top]
                    order[placed], label[member], low[member] = member, count, FINISHED
                    top, placed = top - 1, placed + 1
                count += 1
                first[count] = placed
    return count


@lean_kernel
def _mark_crossings(system: System, label: Indices, crosses: Flags) -> None:
    for state in range(len(label)):
        for pair in span(system.first_pair, state):
            for outcome in outcomes(system, pair):
                if label[system.next_state[outcome]] != label[state]:
                    crosses[pair] = True
                    break
