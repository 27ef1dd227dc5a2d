import numpy as np
import pytest

import bellmark as bm
from benchmarks import families

SPEEDS = {0: {"slow": (0, 1), "fast": (0, 3)}}


def fuel(_, action):
    return action == "fast"


@pytest.mark.parametrize("cost", [fuel, {(0, "fast"): 1}, [[0, 1]], [0, 1]])
def test_a_budget_forces_a_random_choice(model, cost):
    mdp = model(SPEEDS, 0.9)
    best = bm.solve(mdp, budgets={"fuel": bm.Budget(cost, 2.5)})
    assert abs(best.value - 15) <= best.error_bound <= 1e-8
    assert best.policy[0] == pytest.approx({"slow": 0.75, "fast": 0.25})
    assert (best.costs["fuel"], best.prices["fuel"]) == pytest.approx((2.5, 2))
    assert bm.evaluate(mdp, best.policy).value == pytest.approx(15)
    assert bm.evaluate(mdp, np.asarray(best.policy)).value == pytest.approx(15)
    assert "cost 'fuel'" in repr(best)


def test_a_loose_budget_is_free(model):
    best = bm.solve(model(SPEEDS, 0.9), "lp", budgets=bm.Budget(fuel, 100))
    assert (best.policy(0), best.prices) == ({"fast": 1}, {0: 0})


def test_two_budgets_without_discounting(model):
    ways = {"slow": ("end", 1), "fast": ("end", 3), "toll": ("end", 4)}
    mdp = model({0: ways, "end": {"rest": ("end", 0)}})
    best = bm.solve(mdp, budgets=[bm.Budget(fuel, 0.5), bm.Budget({(0, "toll"): 10}, 2)])
    assert best.value == pytest.approx(0.3 * 1 + 0.5 * 3 + 0.2 * 4)


@pytest.mark.compiled
def test_an_inventory_with_a_limit_on_orders():
    model = families.inventory(0.1, largest_order=60)
    best = bm.solve(model.mdp(), budgets=bm.Budget(model.actions > 0, 30))
    assert best.costs[0] == pytest.approx(30)
    assert best.value < bm.solve(model.mdp()).value


def test_idling_for_ever_by_chance_is_refused(model):
    mdp = model({0: {"idle": (0, 0), "fast": ("end", 1)}})
    with pytest.raises(bm.ModelError, match="idling for ever"):
        bm.solve(mdp, budgets=bm.Budget(fuel, 0.5))


@pytest.mark.parametrize(
    ("budgets", "message"),
    [
        (bm.Budget(fuel, -1), "no policy keeps within"),
        (bm.Budget({(0, "fly"): 1}, 1), "not a legal"),
        (bm.Budget([1, 2, 3], 1), "shape"),
        (bm.Budget([0, np.nan], 1), "action 'fast': the cost is nan"),
        (bm.Budget(["a", "b"], 1), "must be numbers"),
        ({"fuel": 3}, "must be a bm.Budget"),
    ],
)
def test_faulty_budgets(model, budgets, message):
    with pytest.raises(ValueError, match=message):
        bm.solve(model(SPEEDS, 0.9), budgets=budgets)
