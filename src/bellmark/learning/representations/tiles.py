"""Tile coding (Albus, 1975): a Q value is the sum of one weight from each of several grids."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.representations.grid import Grid, clipped
from bellmark.learning.representations.representation import (
    Observations,
    PerFeature,
    Representation,
    check_size,
    recent_rows,
    take_row,
)
from bellmark.learning.schedules import Rate
from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs


@dataclass(frozen=True, repr=False)
class Tiles(Representation):
    """Several grids, each shifted by a part of a tile, so that nearby observations share weights.

    The tilings share the step size: 1 moves a Q value all the way to its target.

    Args:
        counts: How many tiles lie between `low` and `high`, in each feature.
        tilings: How many grids.
        features: ``features(observation)`` gives the numbers to use in its place.
        low: Each feature's lowest value, or one for all. By default, what the problem states,
            or where that is loose or missing, what the run sees.
        high: Each feature's highest value, likewise.
        keep_best: Spend about one step in twenty on trying the greedy policy, and return one that
            did well. Otherwise the last one is returned.

    Examples:
        >>> car, held = bm.problems.mountain_car(), bm.Tiles(counts=6, tilings=4)
        >>> run = bm.learn(car, bm.QLearning(), representation=held, steps=500, seed=0)
        >>> run.policy.q((-0.5, 0.0)).shape
        (3,)
    """

    counts: PerFeature = 8
    tilings: int = 8

    is_table: ClassVar[bool] = False
    step_size: ClassVar[Rate] = 0.1

    def rows(self, observations: Observations, actions: Labels, reach: int) -> Pairs:
        return recent_rows(self, reach + 2, actions)

    def compile(self, observations: Observations, q: QTable, stream: Stream) -> "TileCoded":
        low, high = self.bounds(observations)
        counts = Grid(self.counts, low=low.tolist(), high=high.tolist()).cells(observations).shape
        tilings, actions = settings.whole("tilings", self.tilings, 1), int(q.first[1])
        tiles = tilings * math.prod((counts + 1).tolist())
        check_size(self, tiles * actions)
        # Odd multiples keep the shifts off the diagonal (Miller and Glanz, 1996).
        shifts = np.outer(range(tilings), range(1, 2 * len(counts), 2)) % tilings / tilings
        return TileCoded(
            counts,
            low,
            counts / (high - low),
            shifts,
            weights=np.full((tiles, actions), q.values[0] / tilings),
            active=np.zeros((q.end, tilings), Index),
            latest=np.zeros(1, Index),
        )


@record
class TileCoded(NamedTuple):
    counts: Counts
    low: Floats
    scale: Floats
    shifts: Floats  # By tiling and feature.
    weights: Floats  # By tile and action.
    active: Indices  # By row of the table and tiling.
    latest: Indices

    def locate(self, q: QTable, observation: Any) -> Index:
        state = take_row(q, self.latest)
        for tiling in range(len(self.shifts)):
            tile = tiling
            for i in range(len(observation)):
                place = clipped(
                    (observation[i] - self.low[i]) * self.scale[i], float(self.counts[i])
                )
                tile = tile * (self.counts[i] + 1) + int(place + self.shifts[tiling, i])
            self.active[state, tiling] = tile
        self.refresh(q, state)
        return state

    def refresh(self, q: QTable, state: Index) -> None:
        for pair in q.row(state):
            value = 0.0
            for tiling in range(len(self.shifts)):
                value += self.weights[self.active[state, tiling], pair - q.first[state]]
            q.values[pair] = value
        q.scan(state)

    def see_ending(self, world: Any, env_state: Any) -> None:
        pass

    def adjust(self, q: QTable, state: Index, pair: Index, step_size: float, error: float) -> None:
        share = step_size * error / len(self.shifts)
        for tiling in range(len(self.shifts)):
            self.weights[self.active[state, tiling], pair - q.first[state]] += share

    def saved(self) -> Saved:
        return {"weights": self.weights, "active": self.active, "latest": self.latest}

    def is_sound(self, agent: AgentState | None) -> bool:
        return bool(self.active.max() < len(self.weights) and self.latest[0] < len(self.active))
