"""Bounds for a representation, taken from the observations where the problem's are of no use."""

from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.learning.engine.state import Saved
from bellmark.learning.learner import NEVER
from bellmark.learning.representations.representation import UNBOUNDED, Observations

FIRST_REVIEW, FULL_REVIEW, REVIEW_GROWTH = 128, 1024, 8  # Steps. The first sets missing bounds.
# Bounds are loose if they are this many times as wide as what was seen, and outgrown if that many
# times too narrow. Cells lose what lies outside them. A network does not, but barely learns from a
# feature that barely moves.
CELL_LIMITS, NETWORK_LIMITS = (30, 2.5), (2, 30)
MARGIN = 0.25  # Of what was seen, on each side.


class Survey(NamedTuple):
    """Looks at an observation now and then. New bounds make the learner start again."""

    stated: Floats  # The lows and the highs.
    bounds: Floats  # Those in force.
    seen: Floats  # The least and the most.
    due: Counts  # The steps of the next look and of the next review.
    is_tolerant: bool  # Whether rough bounds do as well as close ones.

    def remember(self, observation: Any) -> None:
        values = np.array(observation, float)
        values[~(abs(values) < UNBOUNDED)] = np.nan
        self.seen[:] = np.fmin(self.seen[0], values), np.fmax(self.seen[1], values)

    def review(self, steps: int) -> bool:
        """Call it after each look. It tells whether the bounds have changed."""
        changed = False
        if steps >= self.due[1]:
            self.due[1] *= REVIEW_GROWTH
            changed = self._revise(
                is_full=steps >= FULL_REVIEW, is_rough=self.is_tolerant or steps > 2 * FULL_REVIEW
            )
        is_settled = steps >= FULL_REVIEW and np.array_equal(self.bounds, self.stated)
        self.due[0] = NEVER if is_settled else min(steps + max(4, steps // 32), self.due[1])
        return changed

    def _revise(self, is_full: bool, is_rough: bool) -> bool:
        (low, high), span = self.seen, self.seen[1] - self.seen[0]
        margin = np.where(span > 0, MARGIN * span, np.maximum(abs(low), 1))
        wanted = np.array([low - margin, high + margin])
        inside = wanted.clip(*self.stated)
        wanted = np.where(inside[0] < inside[1], inside, wanted)
        width, is_ours = self.bounds[1] - self.bounds[0], (self.bounds != self.stated).any(axis=0)
        loose, outgrown = NETWORK_LIMITS if self.is_tolerant else CELL_LIMITS
        is_loose = (span > 0) & (loose * span < width) & is_full
        is_outgrown = np.ptp([*self.bounds, *wanted], axis=0) > outgrown * width
        is_due = is_loose | (is_ours & is_outgrown if is_rough else is_ours)
        if not (is_due & ~np.isnan(span)).any():
            return False
        self.bounds[:] = np.where((is_ours | is_due) & ~np.isnan(span), wanted, self.bounds)
        return True

    def saved(self) -> Saved:
        return {"bounds": self.bounds, "seen": self.seen, "due": self.due}

    def is_sound(self, agent: object) -> bool:
        return bool(self.due.min() > 0)


def new_survey(observations: Observations, is_tolerant: bool) -> Survey:
    """Until the first review, a feature that lacks a bound runs from -1 to 1."""
    stated = np.array(observations)
    stated = np.where(abs(stated) < UNBOUNDED, stated, [[-np.inf], [np.inf]])
    bounds = np.where(np.isfinite(stated).all(axis=0), stated, [[-1.0], [1.0]])
    return Survey(
        stated, bounds, np.full_like(stated, np.nan), np.array([1, FIRST_REVIEW]), is_tolerant
    )
