"""Batches of steps, real or imagined, in standardised units."""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.learning.world_model.dense import Singles, f32
from bellmark.learning.world_model.replay import Reservoir
from bellmark.learning.world_model.scaling import Scaling


class Steps(NamedTuple):
    states: Singles
    actions: Counts
    next_states: Singles
    legal: Flags  # By action, after the step.
    ending: Singles  # The chance that the step ends the episode. For a real one it is 0 or 1.
    rewards: Singles  # If the episode goes on.
    last_rewards: Singles  # If it ends.

    @property
    def size(self) -> int:
        return len(self.actions)

    @property
    def action_count(self) -> int:
        return self.legal.shape[1]

    def at(self, rows: Counts) -> "Steps":
        return Steps._make(column.take(rows, axis=0) for column in self)

    def joined(self, other: "Steps") -> "Steps":
        return Steps._make(np.concatenate((self[at], other[at])) for at in range(len(self)))

    def outcomes(self, features: int) -> Singles:
        """Each feature's change, and then the reward, with a usual one in place of a last one."""
        usual = self.rewards[self.ending == 0]
        rewards = np.where(self.ending, np.median(usual) if len(usual) else 0, self.rewards)
        changes = self.next_states[:, :features] - self.states[:, :features]
        return np.column_stack([changes, rewards]).astype(f32)


def steps_in(reservoir: Reservoir, scaling: Scaling) -> Steps:
    kept, width = slice(reservoir.size), scaling.width
    seen = scaling.standardised(reservoir.observations[kept, : width + scaling.features])
    rewards = (reservoir.rewards[kept] / (scaling.reward_unit[0] or 1)).astype(f32)
    moves = seen[:, -width:].copy(), reservoir.actions[kept], seen[:, :width].copy()
    return Steps(*moves, reservoir.legal[kept], reservoir.ended[kept].astype(f32), rewards, rewards)


def draw(odds: Floats | Singles, count: int, rng: np.random.Generator) -> Counts:
    """Rows in proportion to their odds, by systematic sampling, in random order."""
    totals = np.cumsum(odds, dtype=float)
    points = (np.arange(count) + rng.random()) * (totals[-1] / count)
    return rng.permutation(np.searchsorted(totals, points).clip(max=len(odds) - 1))
