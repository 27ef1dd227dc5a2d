"""Tell probabilities that were rounded from those that leave an outcome out, or count one twice.

Rounding shows in the numbers themselves: 0.33333 three times is short by less than their last
digits are worth, and 0.99999 alone is not.
"""

import functools
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Flags, Floats

DIGITS = 12  # A number with more has not been rounded by anyone.
ARITHMETIC = 3e-13  # What computing one probability in double precision may cost.
SINGLE = float(np.finfo(np.float32).eps)
BLOCK = 2**15  # Probabilities that are examined together. They fit the processor's cache.


def worst_unexplained(first: NDArray[Any], probability: Floats, error: Floats) -> int | None:
    """Which row's sum has the largest error that is not rounding, if any has."""
    if error.max(initial=0) <= ARITHMETIC:
        return None
    splits = np.linspace(0, len(probability), len(probability) // BLOCK + 2)
    edges = np.unique(np.searchsorted(first, splits.astype(first.dtype)))
    worst, largest = None, ARITHMETIC
    for begin, end in itertools.pairwise(edges.tolist()):
        if (errors := error[begin:end]).max() > largest:
            sizes = np.diff(first[begin : end + 1]).astype(np.int64)
            errors = errors * ~is_rounding(probability[first[begin] : first[end]], sizes, errors)
            if errors.max() > largest:
                worst, largest = begin + int(errors.argmax()), errors.max()
    return worst


def is_rounding(probability: Floats, sizes: Counts, error: Floats) -> Flags:
    """For rows of positive probabilities, end to end: does rounding explain each sum's error?"""
    starts = np.cumsum(sizes) - sizes

    def by_row(reduction: np.ufunc, numbers: NDArray[Any]) -> NDArray[Any]:
        return reduction.reduceat(numbers, starts)

    single, fits_single = probability.astype(np.float32), error <= (sizes + 1) * SINGLE
    is_exact = error <= ARITHMETIC * np.sqrt(sizes)
    explained = is_exact | (fits_single & by_row(np.logical_and, single == probability))
    if explained.all():
        return explained

    # Rows cut to so many decimals, or to so many digits. A rounded number may end in a zero or
    # two, but one that is much shorter than its neighbours, such as 0.5, is exact.
    digits, decimals = _lengths(probability)
    for lengths, fewest_digits in (decimals, 3), (digits, 4):
        zeros = np.repeat(by_row(np.maximum, lengths), sizes) - lengths
        unit = _powers_of_a_tenth()[decimals + zeros] * ((zeros <= 2) & (digits >= fewest_digits))
        explained |= error < 0.999 * by_row(np.add, unit)
        if explained.all():
            return explained

    # Single precision that has been through a text file.
    half_unit = _powers_of_a_tenth()[decimals] / 2
    is_spelled = by_row(np.logical_and, np.abs(single - probability) < half_unit)
    is_whole = by_row(np.add, single.astype(float)) == 1
    explained |= fits_single & is_spelled & (is_whole | (by_row(np.add, digits >= 6) > 1))

    # In a varied table that is rounded throughout, a few rows look exact by chance.
    rounded, longest = explained & ~is_exact, by_row(np.maximum, digits)
    if rounded.sum() > 20 * (~explained).sum() and len(np.unique(probability)) > 100:
        explained |= (longest <= longest[rounded].max()) & (error <= error[rounded].max())
    return explained


def _lengths(numbers: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
    """How many significant digits, and how many decimals, it takes to write each number."""
    numbers = np.maximum(numbers, 1e-200)
    leading_zeros = -1 - np.floor(np.log10(numbers)).astype(np.int16)
    whole = np.rint(numbers / _powers_of_a_tenth()[leading_zeros + DIGITS]).astype(np.int64)
    high, low = np.divmod(whole, 10 ** (DIGITS // 2))
    digits = DIGITS - _trailing_zeros()[low] - _trailing_zeros()[high] * (low == 0)
    return digits, digits + leading_zeros


@functools.cache
def _powers_of_a_tenth() -> Floats:
    return np.logspace(0, -299, 300, dtype=np.float64)


@functools.cache
def _trailing_zeros() -> NDArray[np.int8]:
    zeros = np.zeros(10 ** (DIGITS // 2) + 1, np.int8)
    for count in range(1, DIGITS // 2 + 1):
        zeros[:: 10**count] = count
    return zeros
