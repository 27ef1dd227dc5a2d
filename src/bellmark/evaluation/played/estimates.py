"""Means and confidence intervals from games, some of which may have been cut off."""

import math

import numpy as np

from bellmark.base.arrays import Flags, Floats
from bellmark.evaluation.played.results import CONFIDENCE, Interval


def mean_with_interval(samples: Floats, confidence: float = CONFIDENCE) -> tuple[float, Interval]:
    """Student's interval."""
    from scipy.special import stdtrit

    mean, count = float(samples.mean()), len(samples)
    if count < 2:
        return mean, Interval(-math.inf, math.inf)
    margin = float(stdtrit(count - 1, (1 + confidence) / 2) * samples.std(ddof=1) / count**0.5)
    return mean, Interval(mean - margin, mean + margin)


def whole_game_score(
    scores: Floats, cut_off: Flags, late_score: float, late_deaths: int
) -> tuple[float, Interval]:
    """The mean score that the games would have had without a step limit.

    A game that was cut off is taken to go on as games did late in their lives, where `late_score`
    was gained in all for `late_deaths`. Early deaths do not enter that rate, so they may be as
    common as they like. The error allowed is split between the rate and the mean of the games.
    """
    from scipy.special import gammaincinv

    if not cut_off.any():
        return mean_with_interval(scores)
    tail = (1 - CONFIDENCE) / 4

    def completed(deaths: float) -> tuple[float, Interval]:
        return mean_with_interval(scores + cut_off * late_score / deaths, 1 - 2 * tail)

    # The exact interval for the mean of a Poisson count.
    cautious = completed(gammaincinv(late_deaths + 1, 1 - tail))
    if not late_deaths:
        low, high = cautious[1] if len(scores) > 1 else [cautious[0]] * 2
        if late_score < 0:
            return high, Interval(-math.inf, high)
        low = max(low, float(scores.mean()))  # No worse than if every game had ended there.
        return low, Interval(low, math.inf)
    ends = np.array([cautious[1], completed(gammaincinv(late_deaths, tail))[1]])
    return completed(late_deaths)[0], Interval(float(ends.min()), float(ends.max()))
