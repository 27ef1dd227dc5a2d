import math

import numpy as np
import pytest

import bellmark as bm
from bellmark.learning.approximations import decay


@pytest.mark.parametrize(
    "schedule",
    [bm.Power(0.6), bm.Power(0.99, 3, scale=1e4), bm.Power(0.5, scale=1e-3, floor=1e-4)],
    ids=repr,
)
def test_powers_are_exact_at_first_and_right_to_nine_digits_for_ever(schedule):
    quick, counts = schedule.quick_curve(), 2 ** np.random.default_rng(0).uniform(7, 63, 300) // 1
    assert [quick.at(n) for n in range(128)] == [schedule(n) for n in range(128)]
    np.testing.assert_allclose([quick.at(n) for n in counts], list(map(schedule, counts)), 1e-9)


def test_decay():
    places = np.random.default_rng(0).uniform(0, 39.9, 300)
    np.testing.assert_allclose([decay(x) for x in places], np.exp(-places), 1e-13)
    assert [decay(x) for x in (0, 40, math.inf, math.nan)] == [1, 0, 0, 0]
