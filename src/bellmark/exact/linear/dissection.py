"""An order of elimination with little fill, and what it will cost, by nested dissection.

A set of states that cuts a component in two is eliminated last, so that no fill crosses it, and
each half is cut likewise. The cuts are levels of a breadth-first search (George and Liu, 1978).
"""

from typing import NamedTuple, TypeVar

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.exact.structure.components import Components
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import System, inverse, outcomes, signed, span

X = TypeVar("X", float, Floats)

LEAF = 12  # A part this small is not cut again.
HUB = 8  # Times the mean number of links. Such states would bring all others close together.
LINK_WORK, ENTRY_WORK, PRODUCT_WORK = 2.0, 2.0, 0.25  # In passes over one transition.
WIDEST = 2500  # So that one front takes under a second, and Ctrl-C is answered.
CHUNK = 3_000_000  # Links followed between two looks for Ctrl-C.
NO_PARENT = -1


class Links(NamedTuple):
    """Each state's neighbours within its component, whichever way the moves go."""

    first: Indices
    neighbour: Indices


class Fronts(NamedTuple):
    """Dense blocks that are eliminated at once, each after all that are listed behind it.

    Front f holds the states ``order[begin[f]:end[f]]``. Its border is the later states that they
    will be linked to by then, which all belong to its parent or to the parent's border.
    """

    order: Indices
    place: Indices  # Each state's position in the order.
    begin: Counts
    end: Counts
    parent: Counts
    first_border: Counts
    border: Indices

    @property
    def pivots(self) -> Counts:
        return self.end - self.begin

    @property
    def widths(self) -> Counts:
        return self.pivots + np.diff(self.first_border)

    @property
    def work(self) -> float:
        """What it takes to eliminate them, in passes over one transition."""
        widths = self.widths.astype(float)
        return float(_elimination_work(widths, widths - self.pivots).sum())


def dissect(system: System, parts: Components, budget: float) -> tuple[Fronts, float]:
    """The fronts, and the work of finding and eliminating them. It stops once over the budget."""
    size, links = system.size, _links(system, parts.label)
    place = inverse(parts.order)
    border = np.empty(4 * len(links.neighbour) + 16 * size, np.uint32)
    begin, end, parent, first = np.zeros((4, size + 1), np.int64)
    fronts = Fronts(parts.order.copy(), place, begin, end, parent, first, border)
    waiting, levels, seen = np.empty((size, 3), np.int64), *np.full((2, size + 1), -1)
    waiting[: len(parts.first) - 1] = np.transpose(
        [parts.first[:-1], parts.first[1:], np.full(len(parts.first) - 1, NO_PARENT)]
    )
    top, count, work = len(parts.first) - 1, 0, 0.0
    while top and work <= budget:
        top, count, more = _dissect(links, fronts, waiting, top, count, levels, seen, budget - work)
        work += more
    begin, end, parent = (each[:count].copy() for each in (begin, end, parent))
    first, border = first[: count + 1].copy(), border[: first[count]].copy()
    return Fronts(fronts.order, place, begin, end, parent, first, border), work


def _links(system: System, label: Indices) -> Links:
    graph = Graph(system)
    first, seen = np.zeros((2, system.size + 1), np.uint32)
    links = Links(first, np.empty(2 * int(graph.arrivals[0][-1]), np.uint32))
    _list_links(system, *graph.arrivals, graph.owner, label, seen, links)
    return Links(first, links.neighbour[: first[-1]].copy())


@lean_kernel
def _list_links(
    system: System,
    first: Indices,
    sources: Indices,
    owner: Indices,
    label: Indices,
    seen: Indices,
    links: Links,
) -> None:
    filled = 0
    for state in range(len(label)):
        seen[state] = state + 1
        for pair in span(system.first_pair, state):
            for outcome in outcomes(system, pair):
                filled = _link(state, system.next_state[outcome], label, seen, links, filled)
        for arrival in span(first, state):
            filled = _link(state, owner[sources[arrival]], label, seen, links, filled)
        links.first[state + 1] = filled


@inlined
def _link(state: int, other: int, label: Indices, seen: Indices, links: Links, filled: int) -> int:
    if seen[other] == state + 1 or label[other] != label[state]:
        return filled
    links.neighbour[filled], seen[other] = other, state + 1
    return filled + 1


@inlined
def _elimination_work(width: X, border: X) -> X:
    return ENTRY_WORK * width**2 + PRODUCT_WORK * (width**3 - border**3) / 3


@lean_kernel
def _dissect(
    links: Links,
    fronts: Fronts,
    waiting: Counts,
    top: int,
    front: int,
    levels: Counts,
    seen: Counts,
    budget: float,
) -> tuple[int, int, float]:
    """Cut waiting parts for a while. Gives how many wait, the fronts so far, and the work added."""
    work, searched = 0.0, 0
    while top and work <= budget and searched < CHUNK:
        top -= 1
        low, high, parent = waiting[top, 0], waiting[top, 1], waiting[top, 2]
        depth, _ = _search(links, fronts, low, high, levels)
        if levels[depth] < high:  # The rest is not connected to this piece, and can wait.
            waiting[top, 0], high, top = levels[depth], levels[depth], top + 1
        filled = _list_border(links, fronts, front, low, high, seen)
        cut = _move_hubs_last(links, fronts, low, high) if parent == NO_PARENT else high
        if high - low <= LEAF:
            cut = low
        elif cut == high:
            _swap(fronts, low, high - 1)  # The state that was found last is a remote one.
            depth, followed = _search(links, fronts, low, high, levels)
            cut = _move_level_last(links, fronts, levels, depth)
            work, searched = work + 3 * LINK_WORK * followed, searched + followed
        fronts.begin[front], fronts.end[front], fronts.parent[front] = cut, high, parent
        if cut > low:
            waiting[top, 0], waiting[top, 1], waiting[top, 2], top = low, cut, front, top + 1
        rim, front = float(filled - fronts.first_border[front]), front + 1
        fronts.first_border[front], width = filled, rim + high - cut
        work += _elimination_work(width, rim)
        if width > WIDEST or filled + len(fronts.order) > len(fronts.border):
            return top, front, np.inf
    return top, front, work


@inlined
def _search(links: Links, fronts: Fronts, low: int, high: int, levels: Counts) -> tuple[int, int]:
    """Order a part breadth first from its first state. Count the levels, and the links followed."""
    depth, found, followed, levels[0] = 0, low + 1, 0, low
    while found > levels[depth]:
        depth += 1
        levels[depth] = found
        for at in range(levels[depth - 1], levels[depth]):
            for link in span(links.first, fronts.order[at]):
                place, followed = signed(fronts.place[links.neighbour[link]]), followed + 1
                if found <= place < high:
                    _swap(fronts, found, place)
                    found += 1
    return depth, followed


@inlined
def _list_border(
    links: Links, fronts: Fronts, front: int, low: int, high: int, seen: Counts
) -> int:
    filled = fronts.first_border[front]
    for at in range(low, high):
        for link in span(links.first, fronts.order[at]):
            other = links.neighbour[link]
            if fronts.place[other] >= high and seen[other] != front:
                fronts.border[filled], seen[other], filled = other, front, filled + 1
    return filled


@inlined
def _move_hubs_last(links: Links, fronts: Fronts, low: int, high: int) -> int:
    total, cut = 0, high
    for at in range(low, high):
        total += len(span(links.first, fronts.order[at]))
    for at in range(high - 1, low - 1, -1):
        if len(span(links.first, fronts.order[at])) * (high - low) > HUB * total:
            cut -= 1
            _swap(fronts, at, cut)
    return cut


@inlined
def _move_level_last(links: Links, fronts: Fronts, levels: Counts, depth: int) -> int:
    """Cut at the level that is narrowest for what it parts, and say where the cut now begins."""
    low, high, best, least = levels[0], levels[depth], 0, np.inf
    for level in range(1, depth - 1):
        begin, end = levels[level], levels[level + 1]
        score = (end - begin) / ((begin - low) * (high - end))
        if score < least:
            best, least = level, score
    if best == 0:
        return low
    begin, end, cut = levels[best], levels[best + 1], high
    for at in range(begin, end):  # A state that leads no further is not needed in the cut.
        leads_on = False
        for link in span(links.first, fronts.order[at]):
            leads_on |= end <= fronts.place[links.neighbour[link]] < high
        if not leads_on:
            _swap(fronts, at, begin)
            begin += 1
    for at in range(end - 1, begin - 1, -1):
        cut -= 1
        _swap(fronts, at, cut)
    return cut


@inlined
def _swap(fronts: Fronts, one: int, other: int) -> None:
    first, second = fronts.order[one], fronts.order[other]
    fronts.order[one], fronts.order[other] = second, first
    fronts.place[second], fronts.place[first] = one, other
