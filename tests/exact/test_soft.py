"""The soft Bellman equation, against published choices and iteration in long decimals."""

import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import bellmark as bm
from benchmarks.oracle import awkward_model


def buses(discount=0.9999):
    def month(mileage, action):
        base, cost = (0, 10) if action == "replace" else (mileage, 0.002 * mileage)
        return [(p, min(base + more, 89), -cost) for more, p in enumerate([0.2, 0.3, 0.15, 0.35])]

    return bm.MDP.from_function(month, start=0, actions=["keep", "replace"], discount=discount)


def test_rusts_choice_probabilities(tmp_path):
    best = bm.solve(buses(), temperature=1)
    published = 4.539787e-5, 6.348153e-4, 3.068364e-3, 5.246400e-3
    assert [best.policy[s]["replace"] for s in (0, 30, 60, 89)] == pytest.approx(published, 2e-7)
    assert best.iterations <= 2 * bm.solve(buses(0.9), temperature=1).iterations + 2
    best.save(tmp_path / "best")
    loaded = bm.load(tmp_path / "best")
    assert (loaded.temperature, loaded.policy[30], loaded.std) == (1, best.policy[30], best.std)
    assert best.std == pytest.approx(bm.evaluate(best.mdp, best.policy).std)


def in_decimals(mdp, temperature, steps):
    def worth(state, action):
        outcomes = [(Decimal(p), s, Decimal(r)) for p, s, r in mdp.outcomes(state, action)]
        total = sum(p * (r + Decimal(mdp.discount) * values[s]) for p, s, r in outcomes)
        return total / sum(p for p, _, _ in outcomes)

    def softened(q):
        return max(q) + heat * sum(((each - max(q)) / heat).exp() for each in q).ln() if q else 0

    with localcontext(prec=30):
        values, heat = dict.fromkeys(mdp.states, Decimal(0)), Decimal(temperature)
        for _ in range(steps):
            values = {s: softened([worth(s, a) for a in mdp.actions(s)]) for s in mdp.states}
    return list(values.values())


@pytest.mark.parametrize("seed", range(24))
def test_the_bound_holds(seed):
    horizon = 4 if seed % 3 == 0 else None
    mdp = awkward_model(seed, discount=None if horizon else 0.25)
    temperature = [1, 1e-3, 50, 0.1][seed % 4] * (np.abs(mdp.transitions.reward).max() or 1)
    best = bm.solve(mdp, temperature=temperature, horizon=horizon)
    truth = in_decimals(mdp, temperature, horizon or 50)
    for value, bound, exact in zip(best.values.array, best.error_bounds.array, truth, strict=True):
        assert abs(Decimal(value) - exact) <= Decimal(bound) + Decimal(1e-27 * temperature)


@pytest.mark.parametrize("discount", [0.9, 1 - 1e-9])
def test_one_state_has_a_closed_form_whatever_lies_beside_it(model, discount):
    table = {0: {"a": (0, 1), "b": (0, 2), "jump": (1, -1e18)}, 1: {"c": (1, -1e15), "d": (1, 5)}}
    best = bm.solve(model(table, discount), temperature=0.5)
    assert best.value == pytest.approx(0.5 * logsumexp([2, 4]) / (1 - discount), rel=1e-12)
    assert list(best.policy[0].values()) == pytest.approx(softmax([2, 4]), rel=1e-12)
    assert best.optimal_actions(0) == {"b"}


def test_undiscounted_routes_sum_over_all_paths(model):
    routes = {0: {"wait": (0, -1), "go": (1, -2)}, 1: {"rest": (1, 0)}}
    best = bm.solve(model(routes), temperature=1)
    assert best.value == pytest.approx(-2 - math.log(1 - math.exp(-1)))
    assert best.error_bound < 1e-9
    assert best.policy[1] == {"rest": 1}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({0: {"wait": (0, 0), "go": (1, -2)}}, "unbounded: state 0"),
        ({0: {"a": (0, -0.1), "b": (0, -0.1), "go": (1, -2)}}, "unbounded: state 0"),
        ({0: {"wait": (0, -5)}}, "state 0 cannot end"),
    ],
)
def test_undiscounted_values_that_do_not_exist_are_refused(model, table, message):
    with pytest.raises(bm.ModelError, match=message):
        bm.solve(model(table), temperature=1)


def test_a_soft_plan_is_followed_step_by_step(model, tmp_path):
    mdp = model({0: {"keep": (0, 1), "sell": (1, 2)}})
    bm.solve(mdp, horizon=2, temperature=1, terminal_values={0: 1}).save(tmp_path / "best")
    best = bm.load(tmp_path / "best")
    keeps = softmax([3 + math.log(2), 2])[0]
    assert (best.values_at(1)[0], best.values_at(2)[0]) == pytest.approx((2 + math.log(2), 1))
    assert best.policy(0, step=1) == {"keep": 0.5, "sell": 0.5}
    assert best.occupancy(2)[0] == pytest.approx(keeps / 2)
    assert bm.evaluate(mdp, best.policy, terminal_values={0: 1}).value == pytest.approx(2 + keeps)
    assert bm.read_policy(best.to_frame(), mdp)(0, step=0) == pytest.approx(best.policy[0])


@pytest.mark.parametrize(
    "keywords",
    [
        {"temperature": 0},
        {"temperature": 1, "criterion": "average"},
        {"temperature": 1, "target": {1}},
        {"temperature": 1, "budgets": bm.Budget({}, 1)},
    ],
)
def test_bad_settings_are_refused(keywords):
    with pytest.raises(bm.SettingError, match="temperature"):
        bm.solve(bm.problems.forest(), **keywords)
