"""Build a model from functions, by turns in plain Python and compiled."""

import enum
import linecache
import math
import time
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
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
MOST_LOST = 3.0  # Seconds by which compiled code may fall behind, before it is given up for good.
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
        self._first_states = len(walk.states)
        self._in_python = 0.0  # Seconds.
        self._work_in_python = 0

    def run(self, compiled: Compiled) -> Labels:
        walk, is_auto = self._walk, compiled == "auto"
        patience = math.inf
        if compiled and (jit.ENABLED or not is_auto):
            patience = PATIENCE[jit.readiness(run)] if is_auto else 0.0
        while not self._walk_plainly(patience):
            allowance = 0.1 + patience + self._seconds_waiting() / 4 if is_auto else math.inf
            try:
                return self._walk_compiled(min(allowance, MOST_LOST) if is_auto else allowance)
            except Stopped as error:
                stopped = error
                is_final = not error.is_slow or allowance >= MOST_LOST
                patience = math.inf if is_final else 4 * (self._in_python + allowance)
            if patience == math.inf:  # If it met a fault, Python raises that before any note.
                is_done = self._walk_plainly(self._in_python + WORTH_A_NOTE, projects=False)
                if not (is_done and is_auto):
                    warnings.warn(_note(stopped), NotCompiledWarning, stacklevel=4)
        if len(walk.states) < PACKED:
            return Labels(walk.states, walk.positions)
        return _labels(PackedLabels(grouped(walk.states)))

    def _walk_plainly(self, patience: float, *, projects: bool = True) -> bool:
        """Go on until done, and say so, or until the work in sight outlasts this patience."""
        walk, gathered = self._walk, self.gathered
        while gathered.states < len(walk.states):
            in_sight = self._in_python + self._seconds_waiting() * projects
            if in_sight >= patience and self._in_python >= patience / 8:
                return False
            began = time.thread_time()
            rows = walk.expand(gathered.states, min(patience / 8, 0.1))
            self._in_python += time.thread_time() - began
            self._work_in_python += rows.work
            self._add(rows, walk.states)
        return True

    def _seconds_waiting(self) -> float:
        """What Python would take over the states that have been found, and not yet expanded."""
        gathered = self.gathered
        work = (gathered.states + gathered.pairs + gathered.outcomes) / max(gathered.states, 1)
        return self._pace * work * (len(self._walk.states) - gathered.states)

    @property
    def _pace(self) -> float:
        return self._in_python / max(self._work_in_python, 1)

    def _walk_compiled(self, allowance: float) -> Labels:
        """Go on until done, unless compiled code falls so many seconds behind Python's pace."""
        walk = self._walk
        with ThreadPoolExecutor(CORES) as threads:
            compiled = CompiledWalk(walk, threads)
            compiled.extend_deadline(allowance)
            try:
                for rows in compiled.expand(self.gathered.states):
                    compiled.extend_deadline(self._pace * rows.work)
                    self._add(rows, compiled)
                    self._limits.look_ahead(compiled.scouted, self.gathered, walk)
            except MismatchError:
                self.gathered = Gathering()
                walk.restart(self._first_states)
                raise
            except Stopped:
                walk.include(compiled.packed()[len(walk.states) :])
                raise
        return _labels(compiled.packed())

    def _add(self, rows: Rows, states: Sequence[Label]) -> None:
        gathered = self.gathered
        gathered.add(rows)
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
