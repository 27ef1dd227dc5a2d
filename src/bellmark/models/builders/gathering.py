"""Collect the rows of a model that is being discovered."""

import numpy as np

from bellmark.base.arrays import GrowingArray
from bellmark.compile.partial.workspace import Rows
from bellmark.models.builders.sharing import BLOCK, Sharing
from bellmark.models.builders.weighing import weigh
from bellmark.models.doubts import Doubt
from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs
from bellmark.models.shared import SharedTransitions
from bellmark.models.transitions import OUTCOME_BYTES, RawTransitions, Transitions

FIRST_TRIAL = 2**20  # Sharing is tried on this many outcomes, and on four times as many, and so on.
LAST_TRIAL = 2**26
LONG_ROW = 8  # Shorter rows take little more room than it takes to point at them.
WEIGHED = 2**20  # With so many outcomes, a kernel checks them first.
PAIR_BYTES = 16


class Gathering:
    """The result depends on the rows alone, and not on the batches in which they come."""

    def __init__(self) -> None:
        self.states = self.pairs = self.outcomes = 0  # Of those that have been expanded.
        self._first_pair, self._action, self._first = (GrowingArray(np.uint32) for _ in range(3))
        self._outcomes = GrowingArray(np.uint32), GrowingArray(float), GrowingArray(float)
        self._first_pair.extend([0])
        self._first.extend([0])
        self._sharing: Sharing | None = None
        self._trial = FIRST_TRIAL

    @property
    def nbytes(self) -> int:
        rows = self._sharing.nbytes if self._sharing else OUTCOME_BYTES * self.outcomes
        return rows + PAIR_BYTES * self.pairs

    @property
    def is_shared(self) -> bool:
        return self._sharing is not None

    def add(self, rows: Rows) -> None:
        self._first_pair.extend(rows.first_pair[1:] + np.uint32(self.pairs))
        self._action.extend(rows.action)
        if self._sharing:
            self._sharing.add(*rows[2:])
        else:
            self._first.extend(rows.first_outcome[1:] + np.uint32(self.outcomes))
            for array, more in zip(self._outcomes, rows[3:], strict=True):
                array.extend(more)
        self.states += len(rows.first_pair) - 1
        self.pairs += len(rows.action)
        self.outcomes += len(rows.successor)
        while not self._sharing and self._trial <= min(self.outcomes, LAST_TRIAL):
            if self._is_worth_sharing():
                self._sharing = self._shared(self.pairs)
                del self._first, self._outcomes
            self._trial *= 4

    def _is_worth_sharing(self) -> bool:
        """Whether that would halve the room that the first outcomes take."""
        first = self._first.filled
        pairs = int(first.searchsorted(np.uint32(self._trial)))
        most = OUTCOME_BYTES * first.item(pairs) / 2
        return first[pairs] >= LONG_ROW * pairs and self._shared(pairs, most).nbytes <= most

    def _shared(self, pairs: int, most_bytes: float = np.inf) -> Sharing:
        sharing, first, begin = Sharing(), self._first.filled, 0
        while begin < pairs and sharing.nbytes <= most_bytes:
            end = min(pairs, int(first.searchsorted(np.uint32(first.item(begin) + BLOCK))))
            outcomes = (array.filled[first[begin] : first[end]] for array in self._outcomes)
            sharing.add(first[begin : end + 1] - first[begin], *outcomes)
            begin = end
        return sharing

    def finished(
        self, states: Labels, actions: Labels
    ) -> tuple[Pairs, Transitions | SharedTransitions, Doubt | None]:
        pairs = Pairs(states, actions, self._first_pair.finished(), self._action.finished())
        if self._sharing:
            return pairs, *self._sharing.finished(pairs)
        first, successor, probability, reward = (
            array.finished() for array in (self._first, *self._outcomes)
        )
        if self.outcomes >= WEIGHED:
            rows = Transitions(first, successor, probability, np.empty(len(pairs)), reward)
            if weigh(rows):
                return pairs, rows, None
        return pairs, *RawTransitions(first, successor, probability, reward, True).checked(pairs)
