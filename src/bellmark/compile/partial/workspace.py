"""What the machine reads and writes."""

from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import inlined
from bellmark.compile.partial.grid import Grid
from bellmark.compile.pool import Pool

# Why the machine returns. It can go on after any but a FAULT, once Python has seen to it.
RUNNING, DONE, PAUSED, UNEXPLORED, ASKING, FAULT = range(6)
ROWS_FULL, STATES_FULL, HEAP_FULL, DICTS_FULL, MERGING_FULL = range(6, 11)

# What a machine counts. It expands the states from BEGIN to END, or until it has done ENOUGH.
BEGIN, END, ENOUGH, OFFSET, IS_CLOSED, MERGES, MAX_DRAWS, MAX_PATHS, MAX_ROW = range(9)
PC, STATES, PAIRS, OUTCOMES, ROW, TOP, PAIR_TOP, CHOICE, DRAWS, PATHS = range(9, 19)
ANSWERED, COUNTERS = 19, 20  # The key's length, once Python has put its answer after a question.

LISTS_PER_STATE = 12  # A state may have so many times the outcomes that one call may give.

unsigned: Any = np.uint64  # An index that need not be checked for counting from the end.


class Code(NamedTuple):
    instructions: Indices  # A row for each.
    operands: Indices
    memory: Pool


class Rows(NamedTuple):
    first_pair: Indices
    action: Indices
    first_outcome: Indices
    successor: Indices
    probability: Floats
    reward: Floats

    @property
    def work(self) -> int:
        return len(self.first_pair) + len(self.action) + len(self.successor)


class Machine(NamedTuple):
    """All that one thread changes."""

    registers: Floats
    counters: Counts
    key: Counts  # The bits of an instruction's list of registers.
    heap: Floats
    dicts: Pool
    merging: Counts  # A hash table of the current pair's outcomes.
    cut: Floats  # The current pair's chance of a cut tail, and the greatest so far.
    rows: Rows
    grid: Grid  # All threads share it.


def grown(array: Any, length: int) -> Any:
    """The array, or a copy padded with zeros, with at least so many rows."""
    if length <= len(array):
        return array
    longer = np.zeros((max(length, 2 * len(array)), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


@inlined
def bits_of(number: float) -> int:
    return np.float64(number).view(np.int64)  # type: ignore[return-value]


@inlined
def number_of(bits: int) -> float:
    return np.int64(bits).view(np.float64)
