"""Build a model from functions, by turns in plain Python and compiled."""

import enum
import linecache
import math
import sys
import time
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, Literal, NamedTuple

from bellmark.base.arrays import Floats
from bellmark.base.cores import CORES
from bellmark.base.errors import ModelError, NotCompiledWarning, SettingError
from bellmark.base.progress import Progress
from bellmark.compile import jit
from bellmark.compile.partial.columns import grouped
from bellmark.compile.partial.explorer import Stopped
from bellmark.compile.partial.machine import run
from bellmark.compile.partial.workspace import Rows
from bellmark.models.builders.compiled import CompiledWalk, MismatchError
from bellmark.models.builders.functions import Actions, Outcomes, Walk
from bellmark.models.builders.gathering import Gathering
from bellmark.models.builders.limits import Limits
from bellmark.models.doubts import Doubt
from bellmark.models.labels import Label, Labels
from bellmark.models.packed import PackedLabels
from bellmark.models.pairs import Pairs
from bellmark.models.shared import SharedTransitions
from bellmark.models.start import even_start, start_distribution
from bellmark.models.transitions import Transitions

Compiled = bool | Literal["auto"]

# Seconds of Python that are worth as much as starting the machine, by how ready its kernel is.
PATIENCE = {"loaded": 0.03, "stored": 0.2, "new": 3.0}
FIRST_TRY = 0.03  # Seconds, in which a short function is compiled.
MOST_LOST = 3.0  # Seconds. Beyond them, compiled code that lags gets a much smaller share.
WORTH_A_NOTE = 1.0  # Seconds of Python.
PACKED = 50_000  # So many labels are kept in arrays.


class _Omitted(enum.Enum):
    START = 0

    def __repr__(self) -> str:
        return "..."


NO_START = _Omitted.START  # None may be a state.


class Found(NamedTuple):
    pairs: Pairs
    rows: Transitions | SharedTransitions
    doubt: Doubt | None
    start: Floats


def discover(
    outcomes: Outcomes,
    actions: Actions,
    start: Any,
    states: Iterable[Label] | None,
    compiled: Compiled,
    limits: Limits,
) -> Found:
    if compiled not in (True, False, "auto"):
        raise SettingError(f'compiled must be True, False or "auto", not {compiled!r}')
    walk = Walk(outcomes, actions, limits.longest)
    if states is not None:
        walk.keep_to(states, limits.most_states(in_python=True))
    elif start is NO_START:
        raise ModelError("pass start=, from which the states are found, or list them in states=")
    else:
        walk.start_from(start)
    with Progress("Finding states") as progress:
        discovery = _Discovery(walk, limits, progress)
        labels = discovery.run(compiled)
    if isinstance(states, range):
        labels = Labels(states)
    pairs, rows, doubt = discovery.gathered.finished(labels, Labels([*walk.codes], walk.codes))
    chances = even_start(pairs) if start is NO_START else start_distribution(pairs, start)
    return Found(pairs, rows, doubt, chances)


class _Discovery:
    def __init__(self, walk: Walk, limits: Limits, progress: Progress) -> None:
        self.gathered = Gathering()
        self._walk, self._limits, self._progress = walk, limits, progress
        self._first_states = self._found = len(walk.states)
        self._in_python = 0.0  # Seconds.
        self._spent = 0.0  # Of those that compiled code is allowed.
        self._work_in_python = 0

    def run(self, compiled: Compiled) -> Labels:
        with ThreadPoolExecutor(CORES) as threads:
            labels = None
            if compiled == "auto" and jit.ENABLED:
                labels = self._walk_by_turns(threads)
            elif compiled and compiled != "auto":
                labels = self._walk_compiled_if_possible(threads)
        if labels is not None:
            return labels
        self._walk_plainly(math.inf)
        if len(self._walk.states) < PACKED:
            return Labels(self._walk.states, self._walk.positions)
        return _labels(PackedLabels(grouped(self._walk.states)))

    def _walk_compiled_if_possible(self, threads: Executor) -> Labels | None:
        try:
            return self._walk_compiled(CompiledWalk(self._walk, threads), math.inf)
        except Stopped as stopped:
            note = _note(stopped)
        self._walk_plainly(self._in_python + WORTH_A_NOTE)  # A fault is raised before any note.
        warnings.warn(note, NotCompiledWarning, stacklevel=5)
        return None

    def _walk_by_turns(self, threads: Executor) -> Labels | None:
        """Try compiled code whenever the work in sight has doubled, for a share of its time."""
        patience, compiled, is_noted = PATIENCE[jit.readiness(run)], None, False
        while not self._walk_plainly(patience, projects=True):
            compiled, allowed = compiled or CompiledWalk(self._walk, threads), self._allowed
            try:
                return self._walk_compiled(compiled, allowed)
            except Stopped as error:
                stopped, patience = error, 2 * max(self._in_sight, patience)
            # The cost of handing the states over grows as fast as the share does.
            is_costly = self._found > PACKED and compiled.handover > self._in_sight / 6
            is_final = is_costly or not stopped.is_slow
            if not is_noted and (is_final or self._spent >= MOST_LOST):
                is_noted = not self._walk_plainly(self._in_python + WORTH_A_NOTE)
                if is_noted:  # It depends on timing, as a progress bar does, and so is no warning.
                    print(f"bellmark: {_note(stopped)}", file=sys.stderr)
            if is_final:
                break
        return None

    def _walk_plainly(self, patience: float, *, projects: bool = False) -> bool:
        """Go on until done, and say so, or until so many seconds are spent or else in sight."""
        walk, gathered = self._walk, self.gathered
        while gathered.states < len(walk.states):
            seconds = self._in_sight if projects else self._in_python
            if seconds >= patience and self._in_python >= min(patience / 8, 0.03):
                return False
            began = time.thread_time()
            rows = walk.expand(gathered.states, min(patience / 8, 0.1))
            self._in_python += time.thread_time() - began
            self._work_in_python += rows.work
            self._add(rows, walk.states)
            self._limits.look_ahead(None, gathered, walk)
        return True

    @property
    def _pace(self) -> float:
        return self._in_python / max(self._work_in_python, 1)

    @property
    def _in_sight(self) -> float:
        """The seconds that Python would take over all the states that have been found."""
        gathered = self.gathered
        work = (gathered.states + gathered.pairs + gathered.outcomes) / max(gathered.states, 1)
        return self._pace * work * self._found

    @property
    def _allowed(self) -> float:
        """The seconds by which compiled code may fall behind Python, in all."""
        return FIRST_TRY + min(self._in_sight / 3, MOST_LOST + self._in_sight / 30)

    def _walk_compiled(self, compiled: CompiledWalk, allowed: float) -> Labels:
        walk = self._walk
        compiled.take_over(allowed - self._spent, self._pace)
        try:
            for rows in compiled.expand(self.gathered.states):
                self._add(rows, compiled)
                self._limits.look_ahead(compiled, self.gathered, walk)
                compiled.allow(more := max(self._allowed - allowed, 0))
                allowed += more
        except MismatchError:
            self.gathered = Gathering()
            walk.restart(self._first_states)
            raise
        except Stopped:
            self._spent = allowed
            walk.include(list(compiled.packed(len(walk.states))))
            raise
        return _labels(compiled.packed())

    def _add(self, rows: Rows, states: Sequence[Label]) -> None:
        gathered = self.gathered
        gathered.add(rows)
        self._found = len(states)
        self._limits.check(states, gathered, self._walk)
        share = gathered.states / len(states) if self._walk.is_closed else None
        self._progress.update(share, f"{len(states):,} states, {gathered.outcomes:,} transitions")


def _labels(packed: PackedLabels) -> Labels:
    return Labels(packed, packed) if len(packed) >= PACKED else Labels(list(packed))


def _note(stopped: Stopped) -> str:
    note = f"the model is built in plain Python, which is slower, because {stopped.reason}"
    if stopped.place:
        file, line = stopped.place
        note += f':\n  File "{file}", line {line}\n    {linecache.getline(file, line).strip()}'
    return f"{note.rstrip()}\nPass compiled=False to hide this note."
