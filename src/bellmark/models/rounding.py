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
    rows, explained = _Rows(probability, sizes, error), np.zeros(len(sizes), bool)
    for explanation in rows.is_exact, rows.is_single, rows.is_cut, rows.is_single_as_text:
        explained |= explanation()
        if explained.all():
            return explained
    # In a varied table that is rounded throughout, a few rows look exact by chance.
    rounded, longest = explained & ~rows.is_exact(), rows.each(np.maximum, rows.lengths[0])
    if rounded.sum() > 20 * (~explained).sum() and len(np.unique(probability)) > 100:
        explained |= (longest <= longest[rounded].max()) & (error <= error[rounded].max())
    return explained


class _Rows:
    def __init__(self, probability: Floats, sizes: Counts, error: Floats) -> None:
        self.probability, self.sizes, self.error = probability, sizes, error
        self.starts = np.cumsum(sizes) - sizes
        self.single, self.fits_single = (
            probability.astype(np.float32),
            error <= (sizes + 1) * SINGLE,
        )

    def each(self, reduction: np.ufunc, numbers: NDArray[Any]) -> NDArray[Any]:
        return reduction.reduceat(numbers, self.starts)

    @functools.cached_property
    def lengths(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return _lengths(self.probability)

    def is_exact(self) -> Flags:
        return self.error <= ARITHMETIC * np.sqrt(self.sizes)

    def is_single(self) -> Flags:
        return self.fits_single & self.each(np.logical_and, self.single == self.probability)

    def is_cut(self) -> Flags:
        """Cut to so many decimals, or to so many digits.

        A rounded number may end in a zero or two, but one that is much shorter than its neighbours,
        such as 0.5, is exact. So is 0.9999, if the sum is far nearer 1 than its last digit.
        """
        (digits, decimals), places = self.lengths, _powers_of_a_tenth()
        last_place, explained = places[decimals], np.zeros(len(self.sizes), bool)
        is_nines = 1 - self.probability < 9.5 * last_place
        may_be_cut = ~(is_nines & (np.repeat(self.error, self.sizes) < last_place / 50))
        for lengths, fewest_digits in (decimals, 3), (digits, 4):
            zeros = np.repeat(self.each(np.maximum, lengths), self.sizes) - lengths
            units = places[decimals + zeros] * (
                may_be_cut & (zeros <= 2) & (digits >= fewest_digits)
            )
            explained |= self.error < 0.999 * self.each(np.add, units)
            if explained.all():
                break
        return explained

    def is_single_as_text(self) -> Flags:
        digits, decimals = self.lengths
        is_near = np.abs(self.single - self.probability) < _powers_of_a_tenth()[decimals] / 2
        is_whole = self.each(np.add, self.single.astype(float)) == 1
        is_long = self.each(np.add, digits >= 6) > 1
        return self.fits_single & self.each(np.logical_and, is_near) & (is_whole | is_long)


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
