"""Switches, against closed forms and against solving on either side of each."""

import functools

import numpy as np
import pytest

import bellmark as bm
from bellmark.evaluation import sensitivity


def offers(price, pay=lambda price: price, extra=None):
    """Take 1 for ever, or take the price once. They tie at a price of 2."""
    rows = {"keep": [(1, "held", 1)], "sell": [(1, "sold", pay(price))]} | (extra or {})
    return bm.MDP.from_function(
        lambda state, action: rows[action],
        start="held",
        actions=lambda state: rows if state == "held" else [],
        discount=0.5,
    )


@pytest.mark.parametrize(
    ("pay", "low", "high", "at"),
    [
        (lambda price: price, 0, 10, 2),  # On a point of the grid.
        (lambda price: price**3, -5, 7, 2 ** (1 / 3)),
        (lambda price: 2 + 1e3 * (price - 1e-4), -1, 1, 1e-4),
        (lambda price: 3 * (price > np.pi), 0, 10, np.pi),
    ],
)
def test_a_switch_is_found_once_and_to_six_digits(pay, low, high, at):
    found = bm.sensitivity(functools.partial(offers, pay=pay), "price", low, high)
    assert found.switches.drop("value").rows() == [
        (pytest.approx(at, 1e-6), "held", "keep", "sell")
    ]
    assert found.table["price"].is_sorted()
    assert found.table["value"][-1] == pytest.approx(pay(high))


def test_ties_change_nothing():
    twins = functools.partial(offers, extra={"hold": [(1, "held", 1)]})
    assert len(bm.sensitivity(twins, "price", 0, 10).switches) == 1
    assert bm.sensitivity(offers, "price", 2, 5).switches.is_empty()
    assert bm.sensitivity(offers, "price", 0, 2).switches.is_empty()


@pytest.mark.parametrize("keywords", [{}, {"criterion": "average"}, {"horizon": 5}])
def test_every_switch_of_a_random_model_is_found_from_its_two_ends(keywords):
    rng = np.random.default_rng(3)
    moves, (base, slope) = rng.dirichlet(np.ones(3), (3, 3)), rng.normal(size=(2, 3, 3))

    def make(cost):
        return bm.MDP.from_arrays(moves, base + cost * slope, "sas", discount=0.99)

    found = bm.sensitivity(make, "cost", -3, 3, points=2, **keywords)
    policy = dict(bm.solve(make(-3), **keywords).policy)
    assert len(found.switches) >= 3
    for at, state, before, after, _ in found.switches.rows():
        assert dict(bm.solve(make(at - 1e-6 * abs(at)), **keywords).policy) == policy
        assert policy[state] == before
        policy[state] = after
        assert dict(bm.solve(make(at + 1e-6 * abs(at)), **keywords).policy) == policy
    assert dict(bm.solve(make(3), **keywords).policy) == policy


def test_models_are_compared_by_label_as_states_and_actions_come_and_go():
    def shop(size):
        step = lambda stock, order: [(1, order, order)]  # noqa: E731
        orders = range(size, -1, -1)
        return bm.MDP.from_function(step, start=0, actions=orders, discount=0.5)

    found = bm.sensitivity(shop, "size", 1, 3, whole=True, states=[0])
    assert found.switches.drop("value").rows() == [(2, 0, 1, 2), (3, 0, 2, 3)]


def test_a_built_model_of_costs_varies_its_discount_and_is_saved(tmp_path):
    table = {"state": ["old"] * 2, "action": ["mend", "scrap"], "next_state": ["old", "gone"]}
    mdp = bm.read_model(table | {"probability": [1, 1], "cost": [1, 4]}, discount=0)
    bm.sensitivity(mdp, "discount", 0.5, 0.9, points=3).save(tmp_path / "found")
    (switch,) = bm.load(tmp_path / "found").switches.rows()
    assert switch == pytest.approx((0.75, "old", "mend", "scrap", -4, 4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((offers, "prize", 0, 1), "offers has no argument 'prize' to vary; there are: price"),
        ((offers(1), "price", 0, 1), "built already"),
        ((offers, "price", 1, 1), "low must be below high"),
        ((offers, "price", 0, np.inf), "high must be a finite number"),
        ((offers(1), "discount", 0.5, 2), "with discount=1.025"),
        ((bm.problems.egg_drop, "floors", 2, 9), "pass whole=True"),
        ((offers, "price", 0, 10), "name the states that matter"),
    ],
)
def test_bad_arguments_are_explained(arguments, message, monkeypatch):
    monkeypatch.setattr(sensitivity, "MOST_PLACES", 0)
    with pytest.raises(bm.SettingError, match=message):
        bm.sensitivity(*arguments)
