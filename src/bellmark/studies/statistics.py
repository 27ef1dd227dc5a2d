"""Averages over seeds, with intervals that are honest about few seeds and infinite gaps."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats

STATISTICS = ("mean", "iqm", "median")
RESAMPLES = 2000
MOST_DRAWS = 20_000_000  # Many seeds get fewer resamples, though never under a fifth of them.
HUGE = 1e300  # Stands for infinity, between two of which no percentile could be interpolated.


class Estimate(NamedTuple):
    """An average and its confidence interval. A single sample has no interval."""

    centre: float | None
    low: float | None
    high: float | None

    def __str__(self) -> str:
        interval = "" if self.low is None else f" ({self.low:.4g} to {self.high:.4g})"
        return "none" if self.centre is None else f"{self.centre:.4g}{interval}"


def estimate(samples: Floats, statistic: str = "mean", confidence: float = 0.95) -> Estimate:
    """By the percentile bootstrap, widened for small samples (Hesterberg, 2015)."""
    from scipy import stats

    settings.one_of("statistic", statistic, STATISTICS)
    settings.number("confidence", confidence, 0.01, 0.9999)
    if not (count := len(samples)):
        return Estimate(None, None, None)
    average: Any = {"mean": np.mean, "iqm": _interquartile_mean, "median": np.median}[statistic]
    samples = np.clip(samples, -HUGE, HUGE)
    centre = _restored(average(samples, axis=-1))
    if count == 1:
        return Estimate(centre, None, None)
    if samples.min() == samples.max():
        return Estimate(centre, centre, centre)
    widening = math.sqrt(count / (count - 1))
    tail = stats.norm.sf(widening * stats.t.isf((1 - confidence) / 2, count - 1))
    with np.errstate(over="ignore"):  # In the standard error, which is not used.
        interval = stats.bootstrap(
            (samples,),
            average,
            n_resamples=min(RESAMPLES, max(RESAMPLES // 5, MOST_DRAWS // count)),
            batch=max(1, 2**20 // count),
            confidence_level=1 - 2 * max(tail, 1e-9),
            method="percentile",
            rng=np.random.default_rng(0),
        ).confidence_interval
    return Estimate(centre, _restored(interval.low), _restored(interval.high))


@dataclass(frozen=True, repr=False)
class Comparison:
    """Two variants, seed by seed.

    Attributes:
        difference: The mean of the first's metric less the second's, between `low` and `high`.
        p_value: Of Wilcoxon's signed-rank test that the two do not differ.
        wins: On how many seeds the first did better.
        winner: The better one, or None if the difference may be chance.
    """

    first: str
    second: str
    metric: str
    difference: float | None
    low: float | None
    high: float | None
    confidence: float
    p_value: float
    wins: int
    ties: int
    losses: int
    winner: str | None

    def __repr__(self) -> str:
        verdict = f"{self.winner!r} is better" if self.winner else "No clear difference"
        interval = ""
        if self.low is not None:
            interval = f"{self.confidence:.0%} interval {self.low:.3g} to {self.high:.3g}, "
        return (
            f"{verdict}: the {self.metric} of {self.first!r} less that of {self.second!r} "
            f"averages {self.difference:.3g} ({interval}p = {self.p_value:.2g}). By seed, "
            f"{self.first!r} wins {self.wins:,}, ties {self.ties:,} and loses {self.losses:,}."
        )


def compare(
    samples: dict[str, Floats], metric: str, *, lower_is_better: bool, confidence: float
) -> Comparison:
    """Compare two named sets of samples that are paired in order."""
    from scipy import stats

    (first, ours), (second, theirs) = samples.items()
    is_tied = np.isclose(ours, theirs, rtol=1e-9, atol=0)
    differences = np.subtract(ours, theirs, out=np.zeros(len(ours)), where=~is_tied)
    leads = np.clip(-differences if lower_is_better else differences, -HUGE, HUGE)
    p_value = 1.0 if is_tied.all() else float(stats.wilcoxon(leads[~is_tied]).pvalue)
    centre, low, high = estimate(differences, "mean", confidence)
    winner = None
    if p_value < 1 - confidence and low is not None and high is not None and low * high > 0:
        winner = first if leads.mean() > 0 else second
    wins, ties, losses = (int(np.count_nonzero(np.sign(leads) == sign)) for sign in (1, 0, -1))
    return Comparison(
        first, second, metric, centre, low, high, confidence, p_value, wins, ties, losses, winner
    )


def _interquartile_mean(samples: Floats, axis: int) -> Any:
    from scipy import stats

    return stats.trim_mean(samples, 0.25, axis=axis)


def _restored(number: Any) -> float:
    return math.copysign(math.inf, number) if abs(number) > HUGE / 1e20 else float(number)
