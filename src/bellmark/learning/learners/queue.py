"""A priority queue of pairs, as a binary heap in arrays."""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import record
from bellmark.learning.engine.state import Moves, Saved
from bellmark.learning.engine.table import Index


@record
class Queue(NamedTuple):
    """It holds every pair, the most urgent first. Those with priority 0 are merely at rest."""

    priority: Floats  # By pair.
    heap: Indices
    place: Counts  # Each pair's position in the heap.

    def top(self) -> Index:
        return self.heap[0]

    def promote(self, pair: Index, gain: float) -> None:
        self.priority[pair] += gain
        at = self.place[pair]
        while at > 0 and self.priority[self.heap[(at - 1) // 2]] < self.priority[pair]:
            self.put(self.heap[(at - 1) // 2], at)
            at = (at - 1) // 2
        self.put(pair, at)

    def rest(self, pair: Index) -> None:
        self.priority[pair] = 0.0
        at, size = self.place[pair], len(self.heap)
        while 2 * at + 1 < size:
            child = 2 * at + 1
            if (
                child + 1 < size
                and self.priority[self.heap[child + 1]] > self.priority[self.heap[child]]
            ):
                child += 1
            if not self.priority[self.heap[child]] > 0:
                break
            self.put(self.heap[child], at)
            at = child
        self.put(pair, at)

    def put(self, pair: Index, at: int) -> None:
        self.heap[at], self.place[pair] = pair, at

    def saved(self) -> Saved:
        return {"priority": self.priority, "heap": self.heap, "place": self.place}

    def take_over(self, old: "Queue", moves: Moves) -> None:
        self.priority[moves.pairs] = old.priority
        self.heap[:] = np.argsort(-self.priority, kind="stable")
        self.place[self.heap] = np.arange(len(self.heap))

    def is_sound(self, agent: object) -> bool:
        pairs = np.arange(len(self.heap))
        is_placed = np.array_equal(np.sort(self.place), pairs)
        return is_placed and np.array_equal(self.heap[self.place], pairs)


def new_queue(pairs: int) -> Queue:
    return Queue(np.zeros(pairs), np.arange(pairs, dtype=Index), np.arange(pairs))
