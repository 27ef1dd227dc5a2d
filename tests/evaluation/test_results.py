"""Each verb works on each kind of problem, and each result can do what any other can."""

import gymnasium
import pytest

import bellmark as bm

SHOP = bm.MDP.from_function(
    lambda stock, order: [(0.5, min(stock + order, 2), -order), (0.5, 0, 3 * stock - order)],
    start=1,
    actions=[0, 1],
    discount=0.8,
)
COIN = {stock: {0: 0.25, 1: 0.75} for stock in range(3)}
WALK = bm.Simulator(
    lambda rng: 0, lambda at, _, rng: (at + 1, 1.0, rng.random() < 0.5), actions=1, discount=0.5
)
RESULTS = {
    "solution": lambda: bm.solve(SHOP),
    "budgeted": lambda: bm.solve(SHOP, budgets=bm.Budget(lambda _, order: order, 1)),
    "evaluation": lambda: bm.evaluate(SHOP, COIN),
    "grade": lambda: bm.grade(SHOP, COIN),
    "played model": lambda: bm.grade(SHOP, COIN, episodes=20),
    "simulator": lambda: bm.evaluate(WALK, lambda _: 0, episodes=20),
    "environment": lambda: bm.grade(gymnasium.make("FrozenLake-v1"), lambda _: 1),
}


@pytest.mark.compiled
@pytest.mark.parametrize("name", RESULTS)
def test_every_result_has_a_value_a_table_a_plot_and_a_page(name, tmp_path):
    result = RESULTS[name]()
    assert isinstance(result, bm.Result)
    assert result.quantity == "discounted return"
    assert result.interval.low <= result.value <= result.interval.high
    assert (result.error_bound is None) == (result.interval.confidence < 1)
    assert len(result.to_frame()) > 1
    assert result.plot(tmp_path / "plot.png").axes
    assert "<img" in result.report(tmp_path / "page.html").read_text("utf-8")
    assert isinstance(getattr(result, "policy", bm.Policy()), bm.Policy)


@pytest.mark.compiled
@pytest.mark.parametrize("policy", [COIN, [1, 1, 0], bm.solve(SHOP, horizon=3).policy], ids=type)
def test_playing_a_model_agrees_with_its_exact_value(policy):
    played, exact = bm.grade(SHOP, policy, episodes=400, seed=1), bm.grade(SHOP, policy)
    assert played.interval.low < exact.value < played.interval.high
    assert played.optimal_value == pytest.approx(exact.optimal_value)
    assert played.value == bm.evaluate(SHOP, policy, episodes=400, seed=1).value
    assert played.value != bm.evaluate(SHOP, policy, episodes=400, seed=2).value


def test_play_names_a_state_that_the_policy_leaves_out():
    with pytest.raises(bm.ModelError, match=r"no action for state [02]"):
        bm.evaluate(SHOP, {1: 1}, episodes=10)


@pytest.mark.parametrize(
    ("settings", "quantity"),
    [({"criterion": "average"}, "average reward"), ({"criterion": "minimax"}, "worst-case return")],
)
def test_a_result_says_what_its_value_is(settings, quantity):
    assert (
        bm.solve(SHOP, **settings).quantity == bm.grade(SHOP, COIN, **settings).quantity == quantity
    )
