"""One thread's machine, and the room that it asks for."""

from typing import Any

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.compile.jit import wrapping
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial import machine as m
from bellmark.compile.partial.expansion import Source
from bellmark.compile.partial.program import Program
from bellmark.compile.pool import ABSENT, Pool

MOST_HEAP = 2**25
_NO_LIMIT = 2**62


class Worker:
    def __init__(self, source: Source, *, is_closed: bool) -> None:
        counters = np.zeros(m.COUNTERS, np.int64)
        limits = source.draws[2:] if source.draws else (_NO_LIMIT, _NO_LIMIT)
        counters[[m.MAX_DRAWS, m.MAX_PATHS, m.MAX_ROW]] = np.minimum(
            (*limits, source.longest), _NO_LIMIT
        )
        counters[m.IS_CLOSED] = is_closed
        self.machine = m.Machine(
            registers=np.zeros(op.FIRST_FREE),
            counters=counters,
            key=np.zeros(4 * op.MOST_PARTS + 2, np.int64),
            heap=np.empty(1024),
            dicts=Pool.empty(),
            merging=np.empty(1024, np.int64),
            last_use=np.zeros(0, np.int64),
            cut=np.zeros(2),
            rows=m.Rows(*(np.zeros(1024, kind) for kind in (*[np.uint32] * 4, float, float))),
        )
        self.counters = counters
        self.found = Pool.empty()  # The states that it has met, while others work too.
        self._registers = op.FIRST_FREE  # Those below this have their constants.

    @property
    def state(self) -> int:
        """The one that it is expanding, or has stopped before."""
        return self.counters.item(m.BEGIN) + self.counters.item(m.STATES)

    def assign(self, begin: int, end: int, enough: int, offset: int) -> None:
        """With an offset, new states are numbered from it and kept apart."""
        counters, rows = self.counters, self.machine.rows
        counters[[m.BEGIN, m.END, m.ENOUGH, m.OFFSET]] = begin, end, enough, offset
        counters[[m.STATES, m.PAIRS, m.OUTCOMES]] = 0
        rows.first_pair[0] = rows.first_outcome[0] = 0
        first_pair = _grown(rows.first_pair, min(end - begin, enough) + 1)
        self.machine = self.machine._replace(rows=rows._replace(first_pair=first_pair))
        self.found.clear()
        self._restart_state()

    def _restart_state(self) -> None:
        counters, rows = self.counters, self.machine.rows
        counters[m.PAIRS] = pairs = rows.first_pair[counters[m.STATES]]
        counters[m.OUTCOMES] = rows.first_outcome[pairs]
        counters[[m.PC, m.DRAWS, m.CHOICE]] = 0, 0, ABSENT
        counters[m.STATES] -= 1
        self.machine.merging[:] = ABSENT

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
            found = self.found if self.counters.item(m.OFFSET) else known
            return m.run(program.code, self.machine, known, found)

    def make_room(self, status: int) -> None:
        machine = self.machine
        if status == m.ROWS_FULL:
            first_pair, *rows = machine.rows
            sizes = [self.counters[m.PAIRS] + 2] * 2 + [self.counters[m.OUTCOMES] + 1] * 3
            self.machine = machine._replace(rows=m.Rows(first_pair, *map(_grown, rows, sizes)))
        elif status == m.MERGING_FULL:
            self.machine = machine._replace(merging=np.empty(4 * len(machine.merging), np.int64))
            self._restart_state()
        elif max(len(machine.heap), len(machine.dicts.words)) >= MOST_HEAP:
            raise CompileError("a list or a dict grows too long")
        elif status == m.HEAP_FULL:
            self.machine = machine._replace(heap=_grown(machine.heap, len(machine.heap) + 1))
        else:
            self.machine = machine._replace(dicts=machine.dicts.with_room(1, 2 * op.MOST_PARTS))

    def rows(self) -> m.Rows:
        """What it has listed. The arrays last until it is next assigned."""
        states, pairs, outcomes = self.counters[[m.STATES, m.PAIRS, m.OUTCOMES]].tolist()
        sizes = states + 1, pairs, pairs + 1, outcomes, outcomes, outcomes
        arrays: tuple[Any, ...] = self.machine.rows
        return m.Rows(*(array[:size] for array, size in zip(arrays, sizes, strict=True)))


def _grown(array: Any, length: int) -> Any:
    if length <= len(array):
        return array
    grown = np.zeros(max(length, 2 * len(array)), array.dtype)
    grown[: len(array)] = array
    return grown
