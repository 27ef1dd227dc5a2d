"""One thread's machine, and the room that it asks for."""

from typing import Any

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.compile.jit import wrapping
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial import workspace as w
from bellmark.compile.partial.expansion import Source
from bellmark.compile.partial.grid import Grid
from bellmark.compile.partial.machine import run
from bellmark.compile.partial.program import Program
from bellmark.compile.partial.workspace import grown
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
            heap=np.empty(1024),
            dicts=Pool.empty(),
            merging=np.empty(1024, np.int64),
            cut=np.zeros(2),
            rows=_new_rows(),
            grid=Grid.empty(),
        )
        self.counters = counters
        self._spare_rows = _new_rows()
        self.found = Pool.empty()  # The states that it has met, while others work too.
        self._registers = op.FIRST_FREE  # Those below this have their constants.

    @property
    def state(self) -> int:
        """The one that it is expanding, or has stopped before."""
        return self.counters.item(w.BEGIN) + self.counters.item(w.STATES)

    @property
    def work(self) -> int:
        return self.counters.item(w.PAIRS) + self.counters.item(w.OUTCOMES)

    def assign(self, begin: int, end: int, enough: int, offset: int, grid: Grid) -> None:
        """With an offset, new states are numbered from it and kept apart."""
        self.counters[[w.BEGIN, w.END, w.ENOUGH, w.OFFSET]] = begin, end, enough, offset
        rows, self._spare_rows = self._spare_rows, self.machine.rows
        first_pair = grown(rows.first_pair, min(end - begin, enough) + 1)
        self.machine = self.machine._replace(rows=rows._replace(first_pair=first_pair), grid=grid)
        self._restart()

    def _restart(self) -> None:
        self.counters[w.PC :] = 0
        self.counters[w.STATES] = self.counters[w.CHOICE] = self.machine.merging[:] = ABSENT
        self.found.clear()

    def run(self, program: Program, known: Pool) -> int:
        if self._registers < program.registers:
            new = slice(self._registers, program.registers)
            self.machine = self.machine._replace(registers=grown(self.machine.registers, new.stop))
            self.machine.registers[new], self._registers = program.constants[new], new.stop
        with wrapping():
            found = self.found if self.counters.item(w.OFFSET) else known
            return run(program.code, self.machine, known, found)

    def take_answer(self, program: Program, length: int) -> None:
        """Have Python answer the question, of this length, that the machine has stopped at."""
        key = self.machine.key.view(float)
        record = program.answer(key[:length].tolist())
        if (end := length + len(record)) > len(key):
            program.remember([*key[:length], *record], length)
        else:  # The machine adds it to memory far more quickly.
            key[length:end], self.counters[w.ANSWERED] = record, end
            program.make_room(end)

    def make_room(self, status: int) -> None:
        machine = self.machine
        if status == w.ROWS_FULL:
            if self.counters[w.OUTCOMES] / w.LISTS_PER_STATE > self.counters[w.MAX_ROW]:
                raise CompileError("a state has too many outcomes")
            first_pair, *rows = machine.rows
            sizes = [self.counters[w.PAIRS] + 2] * 2 + [self.counters[w.OUTCOMES] + 1] * 3
            self.machine = machine._replace(rows=w.Rows(first_pair, *map(grown, rows, sizes)))
        elif status == w.MERGING_FULL:
            self.machine = machine._replace(merging=np.empty(4 * len(machine.merging), np.int64))
            self._restart()
        elif max(len(machine.heap), len(machine.dicts.words)) >= MOST_HEAP:
            raise CompileError("a list or a dict grows too long")
        elif status == w.HEAP_FULL:
            self.machine = machine._replace(heap=grown(machine.heap, len(machine.heap) + 1))
        else:
            self.machine = machine._replace(dicts=machine.dicts.with_room(1, 2 * op.MOST_PARTS))

    def drop_last_state(self) -> None:
        """Keep only the states that it has finished."""
        counters, rows = self.counters, self.machine.rows
        rows.first_outcome[counters[w.PAIRS]] = counters[w.OUTCOMES]
        counters[w.PAIRS] = pairs = rows.first_pair[counters[w.STATES]]
        counters[w.OUTCOMES] = rows.first_outcome[pairs]

    def rows(self) -> w.Rows:
        """What it has listed. The arrays last through its next assignment, and no longer."""
        states, pairs, outcomes = self.counters[[w.STATES, w.PAIRS, w.OUTCOMES]].tolist()
        sizes = states + 1, pairs, pairs + 1, outcomes, outcomes, outcomes
        arrays: tuple[Any, ...] = self.machine.rows
        return w.Rows(*(array[:size] for array, size in zip(arrays, sizes, strict=True)))


def _new_rows() -> w.Rows:
    return w.Rows(*(np.zeros(1024, kind) for kind in (*[np.uint32] * 4, float, float)))
