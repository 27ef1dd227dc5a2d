"""A grid of cells over the features, each cell a state of the table."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Counts, Floats
from bellmark.base.errors import SettingError
from bellmark.compile.jit import inlined, record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.representations.representation import (
    Observations,
    PerFeature,
    Representation,
    Tabular,
    check_size,
    full_rows,
    per_feature,
)
from bellmark.models.labels import Label, Labels
from bellmark.models.pairs import Pairs


@dataclass(frozen=True, repr=False)
class Grid(Representation):
    """Cut each feature into bins. A state is a tuple of bin numbers, counted from 0.

    Give one of `counts`, `widths` and `edges`. A value out of bounds falls in the outermost bin.

    Args:
        counts: How many equal bins lie between `low` and `high`.
        widths: How wide the bins are, from `low` until they reach `high`.
        edges: For each feature, the rising values at which a new bin begins.
        features: ``features(observation)`` gives the numbers to use in its place.
        low: Each feature's lowest value, or one for all. By default, what the problem states,
            or where that is loose or missing, what the run sees.
        high: Each feature's highest value, likewise.
        keep_best: Spend about one step in twenty on trying the greedy policy, and return one that
            did well. Otherwise the last one is returned.

    Examples:
        >>> car, held = bm.problems.mountain_car(), bm.Grid(counts=[6, 4])
        >>> run = bm.learn(car, bm.QLearning(), representation=held, steps=500, seed=0)
        >>> len(run.values), run.q.pairs.states[5]
        (24, (1, 1))
    """

    counts: PerFeature | None = None
    widths: PerFeature | None = None
    edges: Sequence[Sequence[float]] | None = None

    def __post_init__(self) -> None:
        if sum(given is not None for given in (self.counts, self.widths, self.edges)) != 1:
            raise SettingError("a Grid takes one of counts=, widths= and edges=")

    @property
    def finds_bounds(self) -> bool:
        return self.counts is not None and super().finds_bounds

    def cell_count(self, observations: Observations) -> int:
        return math.prod(self._shape(observations))

    def cells(self, observations: Observations) -> "EvenCells | EdgedCells":
        """A record whose ``cell(features)`` numbers the cells of its `shape` in C order."""
        size = len(observations.low)
        if self.edges is not None:
            return _edged_cells(self.edges, size)
        low, high = self.bounds(observations)
        if self.counts is None:
            widths = [
                settings.positive("a width", w)
                for w in per_feature("widths", self.widths, size).tolist()
            ]
            counts = np.ceil((high - low) / widths * (1 - 1e-12))
            scale = 1 / np.array(widths)
        else:
            counts = np.array(
                [
                    float(settings.whole("a count", n, 1))
                    for n in per_feature("counts", self.counts, size).tolist()
                ]
            )
            scale = counts / (high - low)
        check_size(self, math.prod(counts.tolist()))
        # Rounded up, so that a value on an edge lands in the bin above it, as with division.
        return EvenCells(counts.astype(np.int64), low, np.nextafter(scale, np.inf), counts - 1)

    def rows(self, observations: Observations, actions: Labels, reach: int) -> Pairs:
        shape = self._shape(observations)
        check_size(self, math.prod(shape) * len(actions))
        return full_rows(CellLabels(shape), actions)

    def compile(self, observations: Observations, q: QTable, stream: Stream) -> Any:
        return Tabular(self.cells(observations))

    def _shape(self, observations: Observations) -> tuple[int, ...]:
        if self.finds_bounds:  # The shape does not depend on them.
            observations = Observations.stated(0, 1, len(observations.low))
        return tuple(self.cells(observations).shape.tolist())


def _edged_cells(edges: Sequence[Sequence[float]], size: int) -> "EdgedCells":
    if len(edges) != size or not all(np.ndim(cuts) == 1 for cuts in edges):
        raise SettingError(f"edges needs a list of numbers for each of the {size} features")
    table = np.full((size, max(map(len, edges))), np.nan)
    for feature, cuts in enumerate(edges):
        table[feature, : len(cuts)] = [settings.number("an edge", cut) for cut in cuts]
        if np.any(np.diff(cuts) <= 0):
            raise SettingError(f"the edges of feature {feature} must rise, but are {cuts}")
    return EdgedCells(np.array([len(cuts) + 1 for cuts in edges]), table)


@record
class EvenCells(NamedTuple):
    shape: Counts
    low: Floats
    scale: Floats
    last: Floats

    def cell(self, features: Any) -> Index:
        cell, stride = 0, 1
        for i in range(len(features) - 1, -1, -1):
            cell += stride * int(clipped((features[i] - self.low[i]) * self.scale[i], self.last[i]))
            stride *= self.shape[i]
        return Index(cell)


@record
class EdgedCells(NamedTuple):
    shape: Counts
    edges: Floats  # A row for each feature, padded with NaN.

    def cell(self, features: Any) -> Index:
        cell = 0
        for i in range(len(features)):
            cell *= self.shape[i]
            for edge in range(self.shape[i] - 1):
                cell += features[i] >= self.edges[i, edge]
        return Index(cell)


@inlined
def clipped(value: float, high: float) -> float:
    """The nearest number from 0 to `high`. Even NaN gives one, so that no index can stray."""
    value = value if value > 0.0 else 0.0
    return value if value < high else high


class CellLabels(Labels):
    """Every tuple of bin numbers, without storing any."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(_Tuples(shape))
        self.shape = shape

    def find(self, label: Label) -> int | None:
        if not (isinstance(label, tuple) and len(label) == len(self.shape)):
            return None
        position = 0
        for number, count in zip(label, self.shape, strict=True):
            if number not in range(count):
                return None
            position = position * count + int(number)
        return position


@dataclass(frozen=True)
class _Tuples(Sequence[Label]):
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __iter__(self) -> Any:
        return itertools.product(*map(range, self.shape))

    def __getitem__(self, position: Any) -> Any:
        picked = range(len(self))[position]
        if isinstance(picked, range):
            return [self[at] for at in picked]
        numbers = []
        for count in reversed(self.shape):  # Several times as fast as np.unravel_index.
            picked, number = divmod(picked, count)
            numbers.append(number)
        return tuple(reversed(numbers))
