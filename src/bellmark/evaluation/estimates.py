"""Means and confidence intervals from games, some of which may have been cut off."""

import math

from bellmark.base.arrays import Flags, Floats
from bellmark.base.interval import CONFIDENCE, Interval


def mean_with_interval(samples: Floats, confidence: float = CONFIDENCE) -> Interval:
    """Student's interval."""
    from scipy.special import stdtrit

    mean, count = float(samples.mean()), len(samples)
    if count < 2:
        return Interval(-math.inf, math.inf, mean)
    margin = float(stdtrit(count - 1, (1 + confidence) / 2) * samples.std(ddof=1) / count**0.5)
    return Interval(mean - margin, mean + margin, mean)


def whole_game_score(
    scores: Floats, cut_off: Flags, late_score: float, late_deaths: int
) -> Interval:
    """The mean score that the games would have had without a step limit.

    A game that was cut off is taken to go on as games did late in their lives, where `late_score`
    was gained in all for `late_deaths`. Early deaths do not enter that rate, so they may be as
    common as they like. The error allowed is split between the rate and the mean of the games.
    """
    from scipy.special import gammaincinv

    if not cut_off.any():
        return mean_with_interval(scores)
    tail = (1 - CONFIDENCE) / 4

    def completed(deaths: float) -> Interval:
        return mean_with_interval(scores + cut_off * late_score / deaths, 1 - 2 * tail)

    # The exact interval for the mean of a Poisson count.
    pessimistic = completed(gammaincinv(late_deaths + 1, 1 - tail))
    if not late_deaths:
        low, high = pessimistic if len(scores) > 1 else [pessimistic.value] * 2
        if late_score < 0:
            return Interval(-math.inf, high, high)
        low = max(low, float(scores.mean()))  # No worse than if every game had ended there.
        return Interval(low, math.inf, low)
    ends = *pessimistic, *completed(gammaincinv(late_deaths, tail))
    return Interval(min(ends), max(ends), completed(late_deaths).value)
