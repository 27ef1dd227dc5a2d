"""Random choices by preference: an action's chance is proportional to exp(its preference)."""

import math
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.compile.jit import kernel, record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.exploration import draw_weighted

NEGLIGIBLE = 30.0  # An action this far behind the best has no chance. It would be under 1e-13.


@record
class ByPreference(NamedTuple):
    """Takes a table's values as the preferences. Unlike `Softmax`, it gives each one's chance."""

    chances: Floats  # Of the row last weighed.

    def weigh(self, q: QTable, state: Index) -> None:
        first, best, total = q.first[state], -np.inf, 0.0
        for pair in q.row(state):
            best = max(best, q.values[pair]) if q.legal[pair] else best
        for pair in q.row(state):
            lag = best - q.values[pair]
            weight = math.exp(-lag) if q.legal[pair] and lag < NEGLIGIBLE else 0.0
            self.chances[pair - first], total = weight, total + weight
        for pair in q.row(state):
            self.chances[pair - first] /= total

    def draw(self, q: QTable, state: Index, stream: Stream) -> Index:
        self.weigh(q, state)
        return draw_weighted(q, state, self.chances, stream)

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        return self.draw(q, state, stream)

    def saved(self) -> Saved:
        return {}


def by_preference(q: QTable) -> ByPreference:
    return ByPreference(np.zeros(np.diff(q.first).max()))


def softmax(preferences: Floats) -> list[float]:
    """The same chances, for Python."""
    lags = (preferences.max() - preferences).tolist()
    weights = [math.exp(-lag) * (lag < NEGLIGIBLE) for lag in lags]
    total = sum(weights)
    return [weight / total for weight in weights]


def all_chances(q: QTable) -> Floats:
    """Each pair's, without the end's."""
    return _all_chances(q, by_preference(q))


@kernel
def _all_chances(q: QTable, softmax: ByPreference) -> Floats:
    chances = np.empty(len(q.values) - 1)
    for state in range(q.end):
        softmax.weigh(q, Index(state))
        for pair in q.row(Index(state)):
            chances[pair] = softmax.chances[pair - q.first[state]]
    return chances
