import pytest

import bellmark as bm

# fmt: off
BEST_AIMS = [
    5, 4, 7, 4, 5, 16, 15, 14, 13, 12,
    11, 10, 9, 8, 7, 6, 5, 4, 7, 5,
    5, 16, 15, 14, 13, 12, 11, 10, 9, 8,
    7, 6, 5, 4, 7, 4, 5, 16, 15, 14,
    13, 12, 11, 10, 9, 8, 7, 6, 5, 4,
    7, 4, 5, 16, 15, 14, 13, 12, 11, 10,
    9, 8, 7, 6, 5, 4, 4, 4, 5, 16,
    15, 14, 13, 12, 11, 10, 9, 8, 7, 6,
    5, 4, 4, 4, 1, 16, 15, 14, 13, 12,
    11, 10, 9, 8, 7, 6, 5, 4, 3, 2,
    1,
]
# fmt: on


@pytest.fixture(scope="module", params=["auto", "value-iteration", "policy-iteration"])
def best(request):
    return bm.solve(bm.problems.lawn_darts(), request.param)


@pytest.mark.compiled
def test_values(best):
    assert (best.value, best.values[50]) == pytest.approx((0.917818506, 0.916393646), abs=2e-9)
    for total, exact in {85: 361619 / 388800, 90: 17 / 27, 100: 1 / 3}.items():
        assert abs(best.values[total] - exact) <= best.error_bound <= 1e-9
    assert max(range(101), key=best.values.get) == 85


def test_the_policy_has_no_ties(best):
    assert [best.optimal_actions(total) for total in range(101)] == [{aim} for aim in BEST_AIMS]
    assert [best.policy[total] for total in range(101)] == BEST_AIMS


def test_the_closest_call(best):
    first, second, *_ = sorted(best.q[3].values(), reverse=True)
    assert first - second == pytest.approx(2.9e-7, abs=1e-8)
