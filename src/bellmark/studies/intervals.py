"""Confidence intervals that hold with few seeds, and with skewed or two-valued results.

Each function takes two or more sorted, finite samples and gives an upper bound, which the truth
exceeds with a chance of about `tail` at most. A lower bound is that of the negated samples.
"""

import math

import numpy as np

from bellmark.base.arrays import Floats

FEW = 15  # Beyond this many samples, their largest says more and more about the tail.


def above_mean(samples: Floats, tail: float) -> float:
    """The highest of three bounds, as each is too low for some shape of distribution."""
    from scipy import stats

    count, low, high = len(samples), samples[0], samples[-1]
    if high - low <= 1e-12 * (size := max(-low, high)):
        return math.inf  # Nothing shows how far off a rare run may be.
    if np.isin(np.abs(samples), (0, 1)).all() and high - low == 1:  # A share: Clopper-Pearson.
        highs = np.count_nonzero(samples == high)
        return low + stats.beta.isf(tail, highs + 1, count - highs)
    samples = samples / size  # So that no cube overflows.
    mean, deviation = samples.mean(), samples.std(ddof=1)
    margin = stats.t.isf(tail, count - 1) * deviation / math.sqrt(count)  # Student's.
    bounds = [mean + margin, mean + _unseen_margin(samples - mean, tail)]
    if low >= 0:
        # Sizes such as gaps are often near lognormal, and then a low mean comes with a low spread.
        # So take the margin on a log scale. Its constants are fitted to cover a lognormal's mean.
        widening = 1 + 2 * min(deviation / mean, 1) / math.sqrt(count)
        bounds.append(mean * math.exp(min(widening * margin / mean, 3)))
    return float(max(bounds)) * float(size)


def above_quantiles(samples: Floats, tail: float, levels: Floats) -> float:
    """For the mean of some quantiles: the mean of the order statistics that bound them."""
    from scipy import stats

    ranks = stats.binom.isf(tail, len(samples), levels).astype(int)
    # With few samples, even the largest is too likely to lie under the quantile.
    beyond = max(samples[-1], above_mean(samples, tail)) if ranks.max() == len(samples) else 0
    return float(np.append(samples, beyond)[ranks].mean())


def _unseen_margin(deviations: Floats, tail: float) -> float:
    """Gaffke's bound: the Bayesian bootstrap, with one more sample at the top of the range.

    The top is unknown, so it is put further out the more that the samples lean towards it.
    """
    from scipy import stats

    lean = max(1, deviations[-1] / -deviations[0])
    points = np.append(deviations, deviations[-1] * lean ** min(1, FEW / len(deviations)))
    count, centred = len(points), points - points.mean()
    # A mean under flat Dirichlet weights has these moments.
    variance = np.mean(centred**2) / (count + 1)
    skew = 2 * np.mean(centred**3) / ((count + 1) * (count + 2)) / variance**1.5
    return points.mean() + math.sqrt(variance) * stats.pearson3.isf(tail, skew)
