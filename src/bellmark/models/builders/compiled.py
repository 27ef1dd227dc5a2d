"""Walk through a model compiled, and check a sample of it against plain Python."""

import random
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

from bellmark.compile.partial.expansion import Draws, Source
from bellmark.compile.partial.explorer import Explorer, Stopped
from bellmark.compile.partial.workspace import Rows
from bellmark.models.builders.functions import Walk
from bellmark.models.builders.scouting import Scout, compiled_scout, fewest_states
from bellmark.models.builders.steps import Enumeration
from bellmark.models.labels import Label
from bellmark.models.packed import PackedLabels
from bellmark.models.rounding import ARITHMETIC

CHECKING = 0.03  # The share of the time that goes to checks.
FIRST_CHECKS = 0.003  # Seconds.


class MismatchError(Stopped):
    """Nothing that was compiled can be trusted."""


class CompiledWalk(Sequence[Label]):
    """Takes over from a walk. It is the sequence of the states that have been found."""

    def __init__(self, walk: Walk, threads: Executor) -> None:
        self._walk, self._rng = walk, random.Random(0)
        self._steps = steps = walk.outcomes if isinstance(walk.outcomes, Enumeration) else None
        draws = Draws(steps.read, ARITHMETIC, steps.max_draws, steps.max_paths) if steps else None
        function = steps.step if steps else walk.outcomes
        self._threads = threads
        self._source = source = Source(function, walk.actions, walk.longest, draws)
        self._explorer = Explorer(
            source, walk.number_action, threads, self._name_doubt, is_closed=walk.is_closed
        )
        self._checked = 0.0  # By `time.thread_time`.
        self.handover = 0.0  # The seconds that it last took to take over.
        self._may_check = FIRST_CHECKS  # Seconds.

    def __len__(self) -> int:
        return len(self._explorer)

    def __getitem__(self, state: Any) -> Label:
        return self._explorer[state]

    def packed(self, begin: int = 0) -> PackedLabels:
        return PackedLabels(self._explorer.groups(begin))

    def take_over(self, allowance: float, pace: float) -> None:
        """It will stop if it falls so many seconds behind this pace, for a pair or an outcome."""
        self._checked = now = time.thread_time()
        self._explorer.deadline, self._explorer.pace = now + allowance, pace
        self._explorer.begin(self._walk.states)
        self.handover = time.thread_time() - now

    def allow(self, seconds: float) -> None:
        self._explorer.deadline += seconds

    def expand(self, begin: int) -> Iterator[Rows]:
        for rows in self._explorer.expand(begin):
            self._check(begin, rows)
            if self._steps:
                self._steps.tail_cut = max(self._steps.tail_cut, self._explorer.tail_cut)
            begin += len(rows.first_pair) - 1
            yield rows

    def scout(self) -> Scout:
        return compiled_scout(self._source, self, self._threads)

    def fewest_states(self) -> Iterator[float]:
        return fewest_states(self._source, self[-1], self._threads)

    def _check(self, begin: int, rows: Rows) -> None:
        began = time.thread_time()
        self._may_check += CHECKING * (began - self._checked)
        states = range(len(rows.first_pair) - 1)
        for state in self._rng.sample(states, min(len(states), 16)) if self._may_check > 0 else ():
            if not self._agrees(self[begin + state], state, rows):
                reason = f"compiled, it gives another result in state {self[begin + state]!r}"
                raise MismatchError(reason, None)
            if time.thread_time() - began > self._may_check:
                break
        self._checked = time.thread_time()
        self._may_check -= self._checked - began

    def _agrees(self, label: Label, state: int, rows: Rows) -> bool:
        """Compare a state's actions, and the outcomes of one."""
        walk, pairs = self._walk, range(*rows.first_pair[state : state + 2].tolist())
        try:
            legal = walk.legal(label)
            if list(map(walk.codes.get, legal)) != rows.action[pairs.start : pairs.stop].tolist():
                return False
            if not legal:
                return True
            choice = self._rng.randrange(len(legal))
            plain = [(float(p), s, float(r)) for p, s, r in walk.outcomes_of(label, legal[choice])]
        except Exception:  # Python will raise it again, in its turn.
            return False
        row = slice(*rows.first_outcome[pairs[choice] :][:2].tolist())
        chances, successors, rewards = (
            column[row].tolist() for column in (rows.probability, rows.successor, rows.reward)
        )
        labels = {successor: self[successor] for successor in set(successors)}
        return plain == list(zip(chances, map(labels.get, successors), rewards, strict=True))

    def _name_doubt(self, state: int) -> None:
        """A draw whose chances miss 1 is named by its pair, which only plain Python follows."""
        if (steps := self._steps) and steps.read.worst_sum != steps.doubted_sum:
            steps.read.worst_sum = steps.doubted_sum
            steps.read.known.clear()
            for action in self._walk.legal(label := self[state]):
                steps(label, action)
