import math

import pytest

import bellmark as bm

# From each height up to the next listed, the floors that are best with two eggs.
BEST_FLOORS = {
    1: {1}, 3: {1, 2}, 4: {2}, 5: {2, 3}, 7: {3}, 8: {3, 4}, 11: {4}, 12: {4, 5}, 16: {5},
    17: {5, 6}, 22: {6}, 23: {6, 7}, 29: {7}, 30: {7, 8}, 37: {8}, 38: {8, 9}, 46: {9},
    47: {9, 10}, 56: {10}, 57: {10, 11}, 67: {11}, 68: {11, 12}, 79: {12}, 80: {12, 13},
    92: {13}, 93: {13, 14},
}  # fmt: skip


def square_root_rule(state):
    eggs, floors = state
    return math.isqrt(floors) if eggs > 1 else 1


def test_a_drop_splits_the_candidates():
    outcomes = bm.problems.egg_drop(floors=100).outcomes((2, 100), 14)
    assert outcomes == [(0.86, (2, 86), -1), (0.14, (1, 14), -1)]


@pytest.mark.parametrize(("floors", "optimal", "by_rule"), [(25, 5.44, 5.6), (100, 10.3, 10.8)])
def test_expected_drops(floors, optimal, by_rule):
    grade = bm.grade(bm.problems.egg_drop(floors), square_root_rule)
    assert (grade.optimal_value, grade.value) == pytest.approx((-optimal, -by_rule), abs=1e-9)
    assert grade.gap == pytest.approx(by_rule - optimal)
    assert sum(grade.losses.values()) == pytest.approx(grade.gap)


def test_every_best_floor():
    best = bm.solve(bm.problems.egg_drop(floors=100))
    for floors in range(1, 101):
        expected = BEST_FLOORS[max(low for low in BEST_FLOORS if low <= floors)]
        assert best.optimal_actions((2, floors)) == expected
        assert best.policy[2, floors] in expected


def test_absolute_floors_and_random_starts_agree_with_the_plain_form():
    plain = bm.solve(bm.problems.egg_drop(floors=12))
    assert bm.solve(bm.problems.egg_drop(12, absolute=True)).value == pytest.approx(plain.value)
    mean = sum(plain.values[2, floors] for floors in range(1, 13)) / 12
    assert bm.solve(bm.problems.egg_drop(12, random_start=True)).value == pytest.approx(mean)
