"""Expand states in order on every core, compiling as the machines ask."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Sized
from concurrent.futures import Executor
from typing import Any

import numpy as np

from bellmark.base.arrays import Counts, Indices
from bellmark.base.cores import CORES
from bellmark.base.errors import CompileError
from bellmark.compile.jit import lean_kernel
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial import states
from bellmark.compile.partial import workspace as w
from bellmark.compile.partial.columns import Group
from bellmark.compile.partial.expansion import Source, expand
from bellmark.compile.partial.interpreter import Interpreter
from bellmark.compile.partial.program import Place
from bellmark.compile.partial.values import Call
from bellmark.compile.partial.worker import Worker

BATCH = 2**17  # States, pairs and outcomes that a machine lists at a time.
LEAST_SHARE = 2**13  # Fewer are not worth a thread.
_ENDLESS = 2**62
_APART = 2**31  # States that a thread finds are numbered from here, until their turn comes.

_RANGE = "a result is undefined, infinite, or a whole number beyond 2**53"


class Stopped(Exception):  # noqa: N818
    """The rest is for plain Python, which will raise whatever was the function's own fault."""

    def __init__(self, reason: str, place: Place | None, *, is_slow: bool = False) -> None:
        self.reason, self.place, self.is_slow = reason, place, is_slow


class Explorer(Sequence[Any]):
    """The states found so far. They have the numbers that one walk would give them."""

    def __init__(
        self,
        source: Source,
        actions: Sized,
        threads: Executor,
        after_python: Callable[[int], None],
        *,
        is_closed: bool,
    ) -> None:
        self.deadline = math.inf  # By `time.thread_time`, for turning to Python.
        self._actions, self._threads, self._after_python = actions, threads, after_python
        self._interpreter = Interpreter(Call(expand, (source,)))
        self._program = self._interpreter.program
        self._workers = [Worker(source, is_closed=is_closed) for _ in range(CORES)]
        self._stops: Counter[Place | None] = Counter()
        self._work_per_state = 0.0

    def begin(self, labels: Sequence[Any]) -> None:
        try:
            self._known = states.pool_of(self._program, labels)
            self._interpreter.begin()
        except Exception as error:
            raise Stopped(_reason(error), None) from error
        self._size = len(labels)  # The pool's own may be changing.

    def __len__(self) -> int:
        return self._size

    @property
    def tail_cut(self) -> float:
        return max(worker.machine.cut.item(1) for worker in self._workers)

    def __getitem__(self, state: Any) -> Any:
        return states.label_of(self._program, self._known, range(len(self))[state])

    def groups(self) -> list[Group]:
        return states.groups_of(self._program, self._known)

    def expand(self, begin: int) -> Iterator[w.Rows]:
        """The rows of the states from this one on. The threads go on while each batch is used."""
        batches: list[w.Rows] = []
        while begin < len(self):
            workers = self._assigned(begin)
            running = [self._threads.submit(x.run, self._program, self._known) for x in workers]
            yield from batches
            statuses = [future.result() for future in running]
            # Python is asked in the order of the states, since it numbers actions as it meets them.
            finished: list[Worker] = []
            for worker, status in zip(workers, statuses, strict=True):
                if worker.counters[w.BEGIN] == begin:  # Unless the one before stopped short.
                    self._finish(worker, status, is_late=bool(finished))
                    finished.append(worker)
                    begin = worker.state
            batches, self._size = list(map(self._rows, finished)), self._known.size
        yield from batches

    def _assigned(self, begin: int) -> list[Worker]:
        waiting, work = len(self) - begin, self._work_per_state
        count = min(CORES, waiting, int(waiting * work / LEAST_SHARE))
        workers = self._workers[: max(count, 1)]
        if count > 1:
            share = min(waiting / count, math.ceil(BATCH / work))
            for at, worker in enumerate(workers):
                first, end = (begin + round(share * place) for place in (at, at + 1))
                worker.assign(first, end, 4 * BATCH, _APART)
        else:
            workers[0].assign(begin, _ENDLESS, BATCH, 0)
        for worker in workers:
            worker.catch_up(self._program, len(self._actions))
        return workers

    def _finish(self, worker: Worker, status: int, *, is_late: bool) -> None:
        while status != w.DONE:
            if not is_late:  # Otherwise Python may have seen to it already.
                self._serve(worker, status)
            worker.catch_up(self._program, len(self._actions))
            status, is_late = worker.run(self._program, self._known), False

    def _rows(self, worker: Worker) -> w.Rows:
        rows, found = worker.rows(), worker.found
        self._work_per_state = rows.work / len(rows.first_pair)
        if found.size:
            first = found.first[: found.size + 1]
            self._known, numbers = states.including(self._known, found.filled, first)
            _renumber(rows.successor, numbers)
        return rows

    def _serve(self, worker: Worker, status: int) -> None:
        if status == w.FAULT:
            raise Stopped(_RANGE, self._program.places[worker.counters[w.PC]])
        if status == w.STATES_FULL and worker.counters[w.OFFSET]:
            worker.found = worker.found.with_room(1, 2 * op.MOST_PARTS + 2)
        elif status == w.STATES_FULL:
            self._known = self._known.with_room(1, 2 * op.MOST_PARTS + 2)
        elif status != w.PAUSED:
            self._turn_to_python(worker, status)

    def _turn_to_python(self, worker: Worker, status: int) -> None:
        program, machine, pc = self._program, worker.machine, worker.counters.item(w.PC)
        place, (_, _, a, b) = program.places[pc], program.code.instructions[pc].tolist()
        try:
            if status == w.ASKING:
                program.answer(machine.key[:b].view(float).tolist())
            elif status == w.UNEXPLORED:
                self._interpreter.explore(pc, machine.registers.item(a))
            else:
                worker.make_room(status)
        except Exception as error:
            place = self._interpreter.place if status == w.UNEXPLORED else place
            raise Stopped(_reason(error), place) from error
        finally:
            self._after_python(worker.state)
        self._stops[place] += 1
        if time.thread_time() > self.deadline:
            [(place, _)] = self._stops.most_common(1)
            raise Stopped("it needs Python too often", place, is_slow=True)


def _reason(error: Exception) -> str:
    """Any but a CompileError is the function's own, or that of a library which it calls."""
    return str(error) if isinstance(error, CompileError) else f"it meets {error!r}"


@lean_kernel
def _renumber(successors: Indices, numbers: Counts) -> None:
    for at in range(len(successors)):
        if successors[at] >= _APART:
            successors[at] = numbers[np.uint64(successors[at] - _APART)]
