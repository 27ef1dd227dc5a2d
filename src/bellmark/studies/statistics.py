"""Averages over seeds, with intervals that are honest about few seeds and infinite gaps."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.base.interval import Interval
from bellmark.models.conveniences import Displayable
from bellmark.studies.intervals import above_mean, above_quantiles

UPPER_BOUNDS: dict[str, Callable[[Floats, float], float]] = {
    "mean": above_mean,
    "iqm": functools.partial(above_quantiles, levels=np.linspace(0.255, 0.745, 50)),
    "median": functools.partial(above_quantiles, levels=np.array([0.5])),
}
HUGE = 1e300  # Stands for infinity, so that two of opposite sign have an average.


def is_unanimous(mean: Interval) -> bool:
    """Whether it is unbounded only because every sample is the same."""
    return mean.high == math.inf and math.isfinite(mean.value)


def in_words(mean: Interval) -> str:
    if is_unanimous(mean):
        return f"{mean.value:.4g} on every seed"
    ends = "" if math.isnan(mean.low) else f" ({mean.low:.4g} to {mean.high:.4g})"
    return "none" if math.isnan(mean.value) else f"{mean.value:.4g}{ends}"


def estimate(
    samples: Floats,
    statistic: str = "mean",
    confidence: float = 0.95,
    least: float = -math.inf,
    worst: float = math.inf,
) -> Interval:
    """An average and its interval, whose ends are NaN unless there are two samples or more.

    No sample could be under `least`. If all agree, a rare one may be up to `worst` off.
    """
    settings.one_of("statistic", statistic, UPPER_BOUNDS)
    settings.number("confidence", confidence, 0.01, 1 - 1e-9)
    if not (count := len(samples)):
        return Interval(math.nan, math.nan, confidence=confidence)
    samples = np.sort(samples)
    trimmed = {"mean": 0, "iqm": count // 4, "median": (count - 1) // 2}[statistic]
    centre = _restored(np.clip(samples[trimmed : count - trimmed], -HUGE, HUGE).mean())
    if count == 1:
        return Interval(math.nan, math.nan, centre, confidence)
    tail = (1 - confidence) / 2
    low = -_upper_bound(-samples[::-1], statistic, tail)
    high = _upper_bound(samples, statistic, tail)
    if (low, high) == (-math.inf, math.inf) and np.isfinite(samples).all():
        unseen = 1 - tail ** (1 / count)  # The share of runs that so many seeds could have missed.
        low, high = centre - unseen * worst, centre + unseen * worst
    return Interval(min(max(low, least), centre), max(high, centre), centre, confidence)


def _upper_bound(samples: Floats, statistic: str, tail: float) -> float:
    if samples[-1] == -math.inf:
        return -math.inf
    finite = samples[np.isfinite(samples)]
    # Raising the lowest samples keeps an upper bound true.
    raised = np.clip(samples, finite[0] if len(finite) else -HUGE, HUGE)
    return _restored(UPPER_BOUNDS[statistic](raised, tail))


@dataclass(frozen=True, repr=False)
class Comparison(Displayable):
    """Two variants, seed by seed, from `Study.compare`.

    Attributes:
        first: One variant's name.
        second: The other's.
        metric: The column that is compared.
        difference: The mean of the first's metric less the second's.
        low: The lower end of that mean's interval, or None if there is only one seed.
        high: The upper end, likewise.
        confidence: That of the interval and of the test.
        p_value: Of Wilcoxon's signed-rank test that the two do not differ.
        wins: On how many seeds the first did better.
        ties: On how many the two did equally well.
        losses: On how many the second did better.
        winner: The better one, or None if the difference may be chance.

    Examples:
        >>> eggs, grid = bm.problems.egg_drop(floors=5), {"step_size": [0.01, 0.5]}
        >>> study = bm.sweep(eggs, bm.QLearning(), grid=grid, seeds=8, steps=300)
        >>> paired = study.compare("step_size=0.5", "step_size=0.01")
        >>> paired.wins + paired.ties + paired.losses
        8
    """

    first: str
    second: str
    metric: str
    difference: float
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
        if self.high == math.inf and math.isfinite(self.difference):
            interval = "the same on every seed, "
        elif self.low is not None:
            interval = f"{self.confidence:.0%} interval {self.low:.3g} to {self.high:.3g}, "
        return (
            f"{verdict}: the {self.metric} of {self.first!r} less that of {self.second!r} "
            f"averages {self.difference:.3g} ({interval}p = {self.p_value:.2g}). By seed, "
            f"{self.first!r} wins {self.wins:,}, ties {self.ties:,} and loses {self.losses:,}."
        )


def compare(
    samples: dict[str, Floats],
    metric: str,
    lower_is_better: bool,
    confidence: float,
    candidates: int = 1,
) -> Comparison:
    """Compare two named sets of samples that are paired in order.

    If one was picked as the best of several `candidates`, Bonferroni's rule allows for that.
    """
    from scipy import stats

    (first, ours), (second, theirs) = samples.items()
    is_tied = np.isclose(ours, theirs, rtol=1e-9, atol=0)
    differences = np.subtract(ours, theirs, out=np.zeros(len(ours)), where=~is_tied)
    leads = np.clip(-differences if lower_is_better else differences, -HUGE, HUGE)
    untied = leads[~is_tied]
    p_value = min(1.0, candidates * float(stats.wilcoxon(untied).pvalue)) if len(untied) else 1.0
    settings.number("confidence", confidence, 0.01, 0.9999)
    mean = estimate(differences, "mean", 1 - (1 - confidence) / candidates)
    winner = None
    if p_value < 1 - confidence and len(ours) > 1:
        by_rank = np.sign(untied) @ stats.rankdata(np.abs(untied))  # The way that the test points.
        is_sure = mean.low > 0 or mean.high < 0 or is_unanimous(mean) or np.isinf(differences).any()
        if is_sure and np.sign(by_rank) == np.sign(leads.mean()):
            winner = first if by_rank > 0 else second
    wins, ties, losses = (int(np.count_nonzero(np.sign(leads) == sign)) for sign in (1, 0, -1))
    low, high = mean if len(ours) > 1 else (None, None)
    return Comparison(
        first,
        second,
        metric,
        mean.value,
        low,
        high,
        confidence,
        p_value,
        wins,
        ties,
        losses,
        winner,
    )


def _restored(number: float) -> float:
    return math.copysign(math.inf, number) if abs(number) > HUGE / 1e20 else float(number)
