"""Expand states in order on every core, compiling as the machines ask."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, wait
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Indices
from bellmark.base.cores import CORES
from bellmark.base.errors import CompileError
from bellmark.compile.jit import lean_kernel
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial import states
from bellmark.compile.partial import workspace as w
from bellmark.compile.partial.actions import ActionNumbers
from bellmark.compile.partial.columns import Group
from bellmark.compile.partial.expansion import Source, expand
from bellmark.compile.partial.grid import Grid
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


class _Batch(NamedTuple):
    begin: int  # Its first state.
    rows: w.Rows
    numbers: Counts | None  # Of the states that were kept apart.


class Explorer(Sequence[Any]):
    """The states found so far. They have the numbers that one walk would give them."""

    def __init__(
        self,
        source: Source,
        number_action: Callable[[Any], int],
        threads: Executor,
        after_python: Callable[[int], None],
        *,
        is_closed: bool,
    ) -> None:
        self.deadline = math.inf  # By `time.thread_time`, for turning to Python.
        self.pace = 0.0  # Seconds by which each pair or outcome puts it off.
        self._threads, self._after_python = threads, after_python
        self._interpreter = Interpreter(Call(expand, (source,)))
        self._program = self._interpreter.program
        self._actions = ActionNumbers(self._program.actions, number_action)
        self._workers = [Worker(source, is_closed=is_closed) for _ in range(CORES)]
        self._stops: Counter[Place | None] = Counter()
        self._work_per_state = 0.0

    def begin(self, labels: Sequence[Any]) -> None:
        """Take on the states found so far. What has been compiled is kept from turn to turn."""
        try:
            self._known = states.pool_of(self._program, labels)
            if not self._program.places:
                self._interpreter.begin()
        except Exception as error:
            raise Stopped(_reason(error), None) from error
        self._size = len(labels)  # The pool's own may be changing.
        self._grid = Grid.empty()
        self._fitted = self._marked = 0  # How many states there were at the time.

    def __len__(self) -> int:
        return self._size

    @property
    def tail_cut(self) -> float:
        return max(worker.machine.cut.item(1) for worker in self._workers)

    def __getitem__(self, state: Any) -> Any:
        count = len(self) if state < 0 else self._known.size  # A machine may be ahead of `len`.
        return states.label_of(self._program, self._known, range(count)[state])

    def groups(self, begin: int) -> list[Group]:
        return states.groups_of(self._program, self._known, begin)

    def expand(self, begin: int) -> Iterator[w.Rows]:
        """The rows of the states from this one on. The threads go on while each batch is used."""
        batches: list[_Batch] = []
        stopped = None
        while begin < len(self) and not stopped:
            self._update_grid()
            workers = self._assigned(begin)
            running = [self._threads.submit(x.run, self._program, self._known) for x in workers]
            try:
                yield from map(self._renumbered, batches)
            finally:
                wait(running)
            # Python is asked in the order of the states, so that a doubt names the first.
            finished: list[Worker] = []
            for worker, future in zip(workers, running, strict=True):
                if worker.counters[w.BEGIN] == begin:  # Unless the one before stopped short.
                    stopped = self._finish(worker, future.result(), is_late=bool(finished))
                    finished.append(worker)
                    begin = worker.state
                    self.deadline += self.pace * worker.work
            batches, self._size = list(map(self._batch, finished)), self._known.size
        yield from map(self._renumbered, batches)
        if stopped:
            raise stopped

    def expand_first(self) -> w.Rows:
        """The rows of the first state alone."""
        (worker := self._workers[0]).assign(0, 1, 1, 0, self._grid)
        if stopped := self._finish(worker, w.PAUSED, is_late=False):
            raise stopped
        return worker.rows()

    def _update_grid(self) -> None:
        if len(self) > 1.2 * self._fitted:
            old, self._grid, self._fitted = self._grid, self._grid.around(self._known), len(self)
            self._marked *= self._grid is old
        self._grid.mark(self._known, self._marked)
        self._marked = len(self)

    def _assigned(self, begin: int) -> list[Worker]:
        waiting, work = len(self) - begin, self._work_per_state
        count = min(CORES, waiting, int(waiting * work / LEAST_SHARE))
        workers = self._workers[: max(count, 1)]
        if count > 1:
            share = min(waiting / count, math.ceil(BATCH / work))
            for at, worker in enumerate(workers):
                first, end = (begin + round(share * place) for place in (at, at + 1))
                worker.assign(first, end, 4 * BATCH, _APART, self._grid)
        else:
            workers[0].assign(begin, _ENDLESS, BATCH, 0, self._grid)
        return workers

    def _finish(self, worker: Worker, status: int, *, is_late: bool) -> Stopped | None:
        try:
            while status != w.DONE:
                if not is_late:  # Otherwise Python may have seen to it already.
                    self._serve(worker, status)
                status, is_late = worker.run(self._program, self._known), False
        except Stopped as stopped:
            worker.drop_last_state()
            return stopped
        return None

    def _batch(self, worker: Worker) -> _Batch:
        rows, found, numbers = worker.rows(), worker.found, None
        self._work_per_state = rows.work / len(rows.first_pair)
        if found.size:
            first = found.first[: found.size + 1]
            self._known, numbers = states.including(self._known, found.filled, first)
        return _Batch(worker.counters.item(w.BEGIN), rows, numbers)

    def _renumbered(self, batch: _Batch) -> w.Rows:
        if batch.numbers is not None:
            _renumber(batch.rows.successor, batch.numbers)
        try:
            self._actions.renumber(batch.rows, batch.begin)
        except Exception as error:
            raise Stopped(_reason(error), None) from error
        return batch.rows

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
        program, pc = self._program, worker.counters.item(w.PC)
        place, (_, _, a, b) = program.places[pc], program.code.instructions[pc].tolist()
        try:
            if status == w.ASKING:
                worker.take_answer(program, b)
            elif status == w.UNEXPLORED:
                self._interpreter.explore(pc, worker.machine.registers.item(a))
            else:
                worker.make_room(status)
        except Exception as error:
            place = self._interpreter.place if status == w.UNEXPLORED else place
            raise Stopped(_reason(error), place) from error
        finally:
            self._after_python(worker.state)
        self._stops[place] += 1
        if time.thread_time() > self.deadline + self.pace * worker.work:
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
