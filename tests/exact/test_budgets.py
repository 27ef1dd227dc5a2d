import numpy as np
import pytest
from scipy.optimize import linprog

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


@pytest.mark.parametrize("huge", [1e12, 1e15, 1e20])
def test_a_huge_cost_or_penalty_that_is_avoided_changes_nothing(model, huge):
    table = {0: SPEEDS[0] | {"never": ("ruin", 4)}, "ruin": {"stay": ("ruin", -huge)}}
    best = bm.solve(model(table, 0.9), budgets=bm.Budget({(0, "fast"): 1, (0, "never"): huge}, 2.5))
    assert abs(best.value - 15) <= best.error_bound <= 1e-8
    assert best.costs[0] <= 2.5
    assert best.error_bounds[0] <= 1e-8


def test_a_budget_on_a_tiny_chance(model):
    def job(risk, pay):
        return [(1 - risk, "done", pay), (risk, "crash", pay)]

    mdp = model({0: {"slow": job(1e-13, 1), "fast": job(5e-12, 3)}, "crash": {"go": ("end", 0)}})
    best = bm.solve(mdp, budgets=bm.Budget({("crash", "go"): 1}, 1e-12))
    assert best.value == pytest.approx(1 + 2 * 0.9 / 4.9, rel=1e-9)
    assert best.costs[0] <= 1e-12


def test_a_budget_that_the_thriftiest_policy_just_meets(model):
    best = bm.solve(model(SPEEDS, 0.9), budgets=bm.Budget([1, 2], 10))
    assert (best.policy[0], best.costs[0]) == ({"slow": 1}, 10)


def test_only_the_budget_stops_a_cycle_that_pays(model):
    mdp = model({0: {"fast": (1, 2), "stop": ("end", 0)}, 1: {"back": (0, 1)}})
    best = bm.solve(mdp, budgets=bm.Budget(fuel, 4))
    assert (best.value, best.converged) == (pytest.approx(12), True)


def random_problem(seed, budgets, size=6):
    rng = np.random.default_rng(seed)
    moves = rng.dirichlet(np.full(size, 0.3), (size, 3))
    mdp = bm.MDP.from_arrays(moves, rng.normal(size=(size, 3)), "sas", discount=0.9)
    costs = rng.random((budgets, 3 * size))
    return mdp, costs, 10 * costs.mean(axis=1) * rng.uniform(0.85, 1.1, budgets)


def by_linear_programming(mdp, costs, limits):
    moves, rewards, states, _ = mdp.to_pairs()
    balance = np.eye(len(mdp.states))[states] - mdp.discount * moves.toarray()
    return linprog(-rewards, costs, limits, balance.T, mdp.start)


@pytest.mark.parametrize("seed", range(12))
def test_against_the_linear_programme(seed):
    mdp, costs, limits = random_problem(seed, budgets=1 + seed % 7)
    expected, budgets = (
        by_linear_programming(mdp, costs, limits),
        list(map(bm.Budget, costs, limits)),
    )
    if not expected.success:
        with pytest.raises(bm.ModelError, match="no policy keeps within"):
            bm.solve(mdp, budgets=budgets)
        return
    best = bm.solve(mdp, budgets=budgets)
    assert best.value == pytest.approx(-expected.fun)
    assert list(best.prices.values()) == pytest.approx(-expected.ineqlin.marginals, abs=1e-7)
    assert np.all(list(best.costs.values()) <= limits)
