"""One thread's machine, and the room that it asks for."""

from typing import Any

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.compile.jit import wrapping
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial import workspace as w
from bellmark.compile.partial.expansion import Source
from bellmark.compile.partial.listing import NOTES
from bellmark.compile.partial.machine import run
from bellmark.compile.partial.program import Program
from bellmark.compile.pool import ABSENT, Pool

MOST_HEAP = 2**25
_NO_LIMIT = 2**62


class Worker:
    def __init__(self, source: Source, *, is_closed: bool) -> None:
        counters = np.zeros(w.COUNTERS, np.int64)
        limits = source.draws[2:] if source.draws else (_NO_LIMIT, _NO_LIMIT)
        counters[[w.MAX_DRAWS, w.MAX_PATHS, w.MAX_ROW]] = np.minimum(
            (*limits, source.longest), _NO_LIMIT
        )
        counters[[w.IS_CLOSED, w.MERGES]] = is_closed, source.draws is not None
        self.machine = w.Machine(
            registers=np.zeros(op.FIRST_FREE),
            counters=counters,
            key=np.zeros(4 * op.MOST_PARTS + 2, np.int64),
            notes=np.zeros(NOTES + 5 * op.MOST_PARTS, np.int64),
            heap=np.empty(1024),
            dicts=Pool.empty(),
            merging=np.empty(1024, np.int64),
            last_use=np.zeros(0, np.int64),
            cut=np.zeros(2),
            rows=_new_rows(),
        )
        self.counters = counters
        self._spare_rows = _new_rows()
        self.found = Pool.empty()  # The states that it has met, while others work too.
        self._registers = op.FIRST_FREE  # Those below this have their constants.

    @property
    def state(self) -> int:
        """The one that it is expanding, or has stopped before."""
        return self.counters.item(w.BEGIN) + self.counters.item(w.STATES)

    def assign(self, begin: int, end: int, enough: int, offset: int) -> None:
        """With an offset, new states are numbered from it and kept apart."""
        self.counters[[w.BEGIN, w.END, w.ENOUGH, w.OFFSET]] = begin, end, enough, offset
        rows, self._spare_rows = self._spare_rows, self.machine.rows
        first_pair = _grown(rows.first_pair, min(end - begin, enough) + 1)
        self.machine = self.machine._replace(rows=rows._replace(first_pair=first_pair))
        self._restart()

    def _restart(self) -> None:
        self.counters[w.PC :] = 0
        self.counters[w.STATES] = self.counters[w.CHOICE] = self.machine.merging[:] = ABSENT
        self.found.clear()

    def catch_up(self, program: Program, actions: int) -> None:
        """Take on the program's new registers, and make room for new actions."""
        machine, new = self.machine, slice(self._registers, program.registers)
        if program.registers > len(machine.registers) or actions > len(machine.last_use):
            self.machine = machine._replace(
                registers=_grown(machine.registers, program.registers),
                last_use=_grown(machine.last_use, actions),
            )
        if new.start != new.stop:
            self.machine.registers[new], self._registers = program.constants[new], new.stop

    def run(self, program: Program, known: Pool) -> int:
        with wrapping():
            found = self.found if self.counters.item(w.OFFSET) else known
            return run(program.code, self.machine, known, found)

    def make_room(self, status: int) -> None:
        machine = self.machine
        if status == w.ROWS_FULL:
            if self.counters[w.OUTCOMES] / w.LISTS_PER_STATE > self.counters[w.MAX_ROW]:
                raise CompileError("a state has too many outcomes")
            first_pair, *rows = machine.rows
            sizes = [self.counters[w.PAIRS] + 2] * 2 + [self.counters[w.OUTCOMES] + 1] * 3
            self.machine = machine._replace(rows=w.Rows(first_pair, *map(_grown, rows, sizes)))
        elif status == w.MERGING_FULL:
            self.machine = machine._replace(merging=np.empty(4 * len(machine.merging), np.int64))
            self._restart()
        elif max(len(machine.heap), len(machine.dicts.words)) >= MOST_HEAP:
            raise CompileError("a list or a dict grows too long")
        elif status == w.HEAP_FULL:
            self.machine = machine._replace(heap=_grown(machine.heap, len(machine.heap) + 1))
        else:
            self.machine = machine._replace(dicts=machine.dicts.with_room(1, 2 * op.MOST_PARTS))

    def rows(self) -> w.Rows:
        """What it has listed. The arrays last through its next assignment, and no longer."""
        states, pairs, outcomes = self.counters[[w.STATES, w.PAIRS, w.OUTCOMES]].tolist()
        sizes = states + 1, pairs, pairs + 1, outcomes, outcomes, outcomes
        arrays: tuple[Any, ...] = self.machine.rows
        return w.Rows(*(array[:size] for array, size in zip(arrays, sizes, strict=True)))


def _new_rows() -> w.Rows:
    return w.Rows(*(np.zeros(1024, kind) for kind in (*[np.uint32] * 4, float, float)))


def _grown(array: Any, length: int) -> Any:
    if length <= len(array):
        return array
    grown = np.zeros(max(length, 2 * len(array)), array.dtype)
    grown[: len(array)] = array
    return grown
