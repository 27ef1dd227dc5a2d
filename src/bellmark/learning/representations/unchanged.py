"""No representation at all, for a learner that takes observations as they come."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.representations.representation import (
    Observations,
    Representation,
    Tabular,
    full_rows,
)
from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs


@dataclass(frozen=True, repr=False)
class Unchanged(Representation):
    """Its one row stands for the latest observation."""

    is_table: ClassVar[bool] = False
    is_managed: ClassVar[bool] = False

    def rows(self, observations: Observations, actions: Labels, reach: int) -> Pairs:
        return full_rows(Labels(range(1)), actions)

    def compile(self, observations: Observations, q: QTable, stream: Stream) -> Tabular:
        return Tabular(Latest(np.zeros(len(observations.low))))


@record
class Latest(NamedTuple):
    numbers: Floats

    def cell(self, observation: Any) -> Index:
        for i in range(len(observation)):
            self.numbers[i] = observation[i]
        return Index(0)
