"""Turn the outcomes that the machine notes into rows: number their next states, and merge them.

They are taken a hundred or so at a time, so that the waits for memory overlap.
"""

import numpy as np

from bellmark.base.arrays import Indices
from bellmark.compile.jit import inlined, outlined
from bellmark.compile.partial import workspace as w
from bellmark.compile.partial.workspace import Machine, bits_of, number_of, unsigned
from bellmark.compile.pool import ABSENT, Pool, add, expect, find, hash_of, mixed

NOTES = 1024  # Words, after which the notes are read.
_PAIR, _SIZE, _KEY_LENGTH, _CODE, _CHANCE, _REWARD, _ENTRY = range(7)  # A note's words.


@inlined
def note(
    machine: Machine, known: Pool, operands: Indices, begin: int, count: int, key_length: int
) -> None:
    """Note an outcome, from a list of registers that hold a chance, a reward and an entry."""
    notes, at = machine.notes, machine.counters[w.NOTED]
    for word in range(count):
        register = operands[unsigned(begin + word)]
        notes[unsigned(at + _CHANCE + word)] = bits_of(machine.registers[register])
    code = hash_of(notes, at + _ENTRY, key_length)
    expect(known, code)
    notes[unsigned(at + _PAIR)], notes[unsigned(at + _SIZE)] = machine.counters[w.PAIRS], count
    notes[unsigned(at + _KEY_LENGTH)], notes[unsigned(at + _CODE)] = key_length, code
    machine.counters[w.NOTED] = at + _CHANCE + count


@outlined
def read_notes(machine: Machine, known: Pool, found: Pool) -> int:
    counters, notes, rows = machine.counters, machine.notes, machine.rows
    at, outcome, status = counters[w.READ], counters[w.OUTCOMES], w.RUNNING
    while at < counters[w.NOTED]:
        begin_rows(machine, notes[unsigned(at + _PAIR)], outcome)
        successor, length = _successor(machine, known, found, at), outcome - counters[w.ROW]
        if successor == ABSENT or length >= counters[w.MAX_ROW]:
            is_fault = counters[w.IS_CLOSED] or successor != ABSENT
            status = w.FAULT if is_fault else w.STATES_FULL
            break
        if outcome == len(rows.successor):
            status = w.ROWS_FULL
            break
        chance, reward = number_of(notes[at + _CHANCE]), number_of(notes[at + _REWARD])
        same = outcome
        if counters[w.MERGES]:
            if 4 * length > len(machine.merging):
                status = w.MERGING_FULL
                break
            same = _same_outcome(machine, successor, reward, outcome)
        if same == outcome:
            rows.successor[unsigned(same)], rows.reward[unsigned(same)] = successor, reward
            rows.probability[unsigned(same)], outcome = chance, outcome + 1
        else:
            rows.probability[unsigned(same)] += chance
        at += _CHANCE + notes[unsigned(at + _SIZE)]
    counters[w.READ], counters[w.OUTCOMES] = at, outcome
    if status == w.RUNNING:
        counters[w.READ] = counters[w.NOTED] = 0
    return status


@inlined
def begin_rows(machine: Machine, count: int, outcome: int) -> None:
    """Have so many rows begun. Those that had not begin at this outcome."""
    counters = machine.counters
    while counters[w.ROWS] < count:
        machine.rows.first_outcome[unsigned(counters[w.ROWS])] = counters[w.ROW] = outcome
        counters[w.ROWS] += 1


@inlined
def _successor(machine: Machine, known: Pool, found: Pool, at: int) -> int:
    """The number of a note's next state, or ABSENT if it is new and cannot be added."""
    notes, offset = machine.notes, machine.counters[w.OFFSET]
    length, code = notes[unsigned(at + _KEY_LENGTH)], notes[unsigned(at + _CODE)]
    state = find(known, notes, at + _ENTRY, length, code)
    if state != ABSENT or machine.counters[w.IS_CLOSED]:
        return state
    state = find(found, notes, at + _ENTRY, length, code) if offset else ABSENT
    if state == ABSENT:
        state = add(found, notes, at + _ENTRY, notes[at + _SIZE] + _CHANCE - _ENTRY, code)
    return ABSENT if state == ABSENT else state + offset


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
