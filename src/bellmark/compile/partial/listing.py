"""Turn the outcomes that the machine finds into rows: number their next states, and merge them."""

from typing import Any

import numpy as np

from bellmark.base.arrays import Indices
from bellmark.compile.jit import inlined
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial import workspace as w
from bellmark.compile.partial.grid import place_of
from bellmark.compile.partial.workspace import Machine, bits_of, unsigned
from bellmark.compile.pool import ABSENT, Pool, add, find, mixed, shortened


@inlined
def read_list(operands: Indices, begin: int, machine: Machine, at: int) -> tuple[int, int]:
    """Copy a list of registers into the key, from this place on. Give their end and their hash."""
    code: Any = np.int64(0)
    end: Any = np.int64(at)
    while True:  # A counted loop would be unrolled, which slows so short a one.
        register = operands[unsigned(begin + end)]
        if register == op.END:
            return end, shortened(code)
        machine.key[unsigned(end)] = word = bits_of(machine.registers[register])
        code, end = mixed(code, word), end + 1


@inlined
def locate(operands: Indices, begin: int, machine: Machine, known: Pool, found: Pool) -> int:
    """The number of a state, or ABSENT if it is new and cannot be added."""
    grid, offset = machine.grid, machine.counters[w.OFFSET]
    place = place_of(grid, operands, begin, machine.registers, 0)
    if place != ABSENT and grid.numbers[unsigned(place)]:
        return np.int64(grid.numbers[unsigned(place)]) - 1  # type: ignore[return-value]
    length, code = read_list(operands, begin, machine, 0)
    state = find(known, machine.key, 0, length, code) if place == ABSENT else ABSENT
    if state != ABSENT or machine.counters[w.IS_CLOSED]:
        return state
    state = find(found, machine.key, 0, length, code) if offset else ABSENT
    if state == ABSENT:
        length, _ = read_list(operands, begin + 1, machine, length)
        state = add(found, machine.key, 0, length, code)
        if place != ABSENT and not offset:
            grid.numbers[unsigned(place)] = state + 1
    return ABSENT if state == ABSENT else state + offset


@inlined
def add_outcome(machine: Machine, chance: float, successor: int, reward: float) -> int:
    counters, rows = machine.counters, machine.rows
    new = counters[w.OUTCOMES]
    if new == len(rows.successor):
        return w.ROWS_FULL
    if counters[w.MERGES]:
        if 4 * (new - counters[w.ROW]) > len(machine.merging):
            return w.MERGING_FULL
        same = _same_outcome(machine, successor, reward, new)
        if same != new:
            rows.probability[unsigned(same)] += chance
            return w.RUNNING
    rows.successor[unsigned(new)], rows.reward[unsigned(new)] = successor, reward
    rows.probability[unsigned(new)], counters[w.OUTCOMES] = chance, new + 1
    return w.RUNNING if new + 1 - counters[w.ROW] < counters[w.MAX_ROW] else w.FAULT


@inlined
def _same_outcome(machine: Machine, successor: int, reward: float, new: int) -> int:
    """The current row's outcome with this successor and reward, which is the new one if none."""
    table, rows, first = machine.merging, machine.rows, machine.counters[w.ROW]
    slot = mixed(np.int64(successor), bits_of(reward + 0.0)) >> 40  # type: ignore[arg-type]
    while True:
        outcome = table[unsigned(slot & (len(table) - 1))]
        if outcome < first:
            table[unsigned(slot & (len(table) - 1))] = new
            return new
        is_same = rows.successor[unsigned(outcome)] == successor
        if is_same and rows.reward[unsigned(outcome)] == reward:
            return outcome
        slot += 1
