"""Take the units out of observations, so that their order, sign, offset and scale do not matter."""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.learning.engine.state import Saved
from bellmark.learning.world_model.dense import Dense, Singles, f32, product

SOFTNESS = 0.02  # Directions with less variance than this are not stretched in full.
FARTHEST = 1e3  # Standard deviations.


class Scaling(NamedTuple):
    """A state is the latest observations, each standardised. Networks see it whitened."""

    centre: Floats
    spread: Floats
    whitening: Floats  # Square. It is 0 for the observations that are not remembered.
    memory: Counts  # One number: how many earlier observations a state holds.
    reward_unit: Floats  # One number. It is 0 until a reward is seen, and then stays.

    @property
    def features(self) -> int:
        return len(self.centre)

    @property
    def width(self) -> int:
        return self.features * (1 + int(self.memory[0]))

    def standardised(self, observations: Floats) -> Singles:
        lags = observations.shape[1] // self.features
        places = (observations - np.tile(self.centre, lags)) / np.tile(self.spread, lags)
        return places.clip(-FARTHEST, FARTHEST).astype(f32)

    def inputs(self, states: Singles) -> Singles:
        return product(states, self.whitening[: self.width, : self.width].astype(f32))

    def refitted(
        self, observations: Floats, rewards: Floats, memory: int, decorrelate: bool = True
    ) -> "Scaling":
        """Earlier observations enter as changes, which would be lost beside the latest."""
        latest, width = observations[:, : self.features], self.features * (1 + memory)
        whitening, unit = np.zeros_like(self.whitening), self.reward_unit[0] or abs(rewards).mean()
        new = Scaling(latest.mean(0), _spread(latest), whitening, np.array([memory]), np.r_[unit])
        changes = np.eye(width) - np.eye(width, k=self.features)
        standard = new.standardised(observations[:, :width])
        states = product(standard, changes.astype(f32)).astype(float)
        # A steady change, such as a clock's, has no spread but that of rounding.
        units = np.maximum(_spread(states), abs(states.mean(axis=0)))
        whitening[:width, :width] = changes / units
        if decorrelate:
            variances, axes = np.linalg.eigh(_correlations(states / units))
            whitening[:width, :width] @= axes * np.maximum(variances, SOFTNESS) ** -0.5 @ axes.T
        return new

    def become(self, new: "Scaling", networks: list[Dense], observations: Floats) -> None:
        """Change in place, and the networks with it so that they give what they gave."""
        if self.whitening.any():
            before, after = (each._padded_inputs(observations) for each in (self, new))
            damping = 1e-3 * len(after) * np.eye(after.shape[1])  # Where these do not say, stay.
            change = np.linalg.solve(after.T @ after + damping, after.T @ before + damping)
            for network in networks:
                first = network.layers()[0]
                first[-len(change) :] = change @ first[-len(change) :]
        for ours, theirs in zip(self, new, strict=True):
            ours[:] = theirs

    def _padded_inputs(self, observations: Floats) -> Floats:
        """With 0 for what is not remembered, and a constant."""
        inputs = np.zeros((len(observations), len(self.whitening) + 1))
        inputs[:, : self.width] = self.inputs(self.standardised(observations[:, : self.width]))
        inputs[:, -1] = 1
        return inputs

    def saved(self) -> Saved:
        return self._asdict()

    def is_sound(self, agent: object) -> bool:
        return bool(0 < self.width <= len(self.whitening))


def new_scaling(features: int, lags: int) -> Scaling:
    whitening, memory = np.zeros((features * lags, features * lags)), np.zeros(1, np.int64)
    return Scaling(np.zeros(features), np.ones(features), whitening, memory, np.zeros(1))


def _spread(columns: Floats) -> Floats:
    """Like standard deviations, but neither a wild episode nor a rare flag sets the scale.

    A column that has never varied counts for nothing.
    """
    whole, deviation = np.ptp(columns, axis=0), columns.std(axis=0)
    middle = np.ptp(np.quantile(columns, [0.2, 0.8], axis=0), axis=0) / 1.7
    spread = np.where(middle > 0, middle.clip(deviation / 5, deviation), whole / 2)
    return np.where(whole > 0, spread, np.inf)


def _correlations(columns: Floats) -> Floats:
    """With outliers pulled in. A column that has never varied goes with no other."""
    centred = (columns - np.median(columns, axis=0)).clip(-4, 4)
    centred -= centred.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    correlations = centred.T @ centred
    np.fill_diagonal(correlations, 1)
    return correlations
