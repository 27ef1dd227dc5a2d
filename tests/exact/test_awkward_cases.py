"""Small models that other solvers get wrong, through every method."""

import math

import gymnasium
import numpy as np
import pytest

import bellmark as bm

TWO_STATES = {
    0: {"go": [(0.6, 0, 0), (0.4, 1, 0)]},
    1: {"go": [(0.6, 1, 2), (0.4, 0, 2)]},
}


def test_values_go_on_converging_after_the_policy_settles(model, method):
    best = bm.solve(model(TWO_STATES, 0.9), method)
    assert np.asarray(best.values) == pytest.approx([360 / 41, 460 / 41], abs=best.error_bound)


def test_there_is_no_silent_cap(model, method):
    best = bm.solve(model({0: {"stay": (0, 1)}}, 0.99), method)
    assert abs(best.value - 100) <= best.error_bound <= 1e-7


@pytest.mark.compiled
@pytest.mark.parametrize("discount", [0.99, 1])
@pytest.mark.parametrize("method", ["vi", "gs", "mpi"])
def test_a_low_cap_is_obeyed_and_its_bound_holds(method, discount):
    lake = bm.MDP.from_gymnasium(gymnasium.make("FrozenLake8x8-v1"), discount=discount)
    with pytest.warns(bm.ConvergenceWarning, match="max_iterations"):
        rough = bm.solve(lake, method, max_iterations=3)
    assert (rough.iterations, rough.converged) == (3, False)
    assert np.abs(np.asarray(rough.values) - bm.solve(lake).values).max() <= rough.error_bound
    assert "NOT within" in repr(rough)


@pytest.mark.parametrize("reward", [0, 3, -3])
def test_equal_rewards_and_identical_rows(model, method, reward):
    row = [(0.5, 0, reward), (0.5, 1, reward)]
    best = bm.solve(model({state: {"a": row, "b": row} for state in (0, 1)}, 0.9), method)
    assert np.asarray(best.values) == pytest.approx([10 * reward] * 2)
    assert best.optimal_actions(0) == {"a", "b"}


def test_a_tie_up_to_rounding_stops_at_once(model, method):
    table = {0: {"a": (1, 0.1 + 0.2), "b": (1, 0.3)}, 1: {"a": (0, 0.3), "b": (0, 0.1 + 0.2)}}
    best = bm.solve(model(table, 0.9), method)
    assert best.optimal_actions(0) == best.optimal_actions(1) == {"a", "b"}
    assert best.iterations <= 2 or method == "gs"


@pytest.mark.parametrize("end", [{}, {"loop": ("B", 0)}])
def test_an_absorbing_state_need_not_be_marked(model, method, end):
    best = bm.solve(model({"A": {"go": ("B", -1)}, "B": end}), method)
    assert dict(best.values) == {"A": -1, "B": 0}


@pytest.mark.parametrize(
    ("waiting", "leaving", "value", "action"),
    [(-1, -1, -1, "leave"), (0, 1, 1, "leave"), (0, -1, 0, "wait"), (0, 0, 0, "leave")],
)
def test_waiting_or_leaving(model, method, waiting, leaving, value, action):
    best = bm.solve(model({0: {"wait": (0, waiting), "leave": ("end", leaving)}}), method)
    assert (best.value, best.policy[0]) == (value, action)


def test_the_policy_crosses_a_lake_where_every_safe_move_ties(method):
    lake = bm.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1", is_slippery=False), discount=1)
    best = bm.solve(lake, method)
    played = bm.evaluate(lake, best.policy)
    assert (best.value, played.value, played.episode_length) == (1, 1, 6)


def test_a_trap_is_worth_minus_infinity(model, method):
    table = {0: {"in": ("trap", -1), "out": ("end", -5)}, "trap": {"loop": ("trap", -1)}}
    best = bm.solve(model(table), method)
    assert (best.value, best.values["trap"], best.converged) == (-5, -math.inf, True)
    assert best.optimal_actions(0) == {"out"}
    assert best.policy["trap"] == "loop"


def test_an_unbounded_total_is_refused(model, method):
    swap = model({"A": {"go": ("B", 1)}, "B": {"go": ("A", 3)}})
    with pytest.raises(bm.ModelError, match=r"unbounded: state 'A'.*criterion=\"average\""):
        bm.solve(swap, method)


def test_a_tiny_reward_for_a_long_time(model, method):
    stay = [(1 - 1e-7, 0, 1e-9), (1e-7, "end", 1e-9)]
    best = bm.solve(model({0: {"quit": ("end", 1e-3), "stay": stay}}), method)
    assert best.value == pytest.approx(0.01, abs=best.error_bound)
    assert best.optimal_actions(0) == {best.policy[0]} == {"stay"}


def test_a_terminal_state_is_worth_nothing(model, method):
    for discount in (0.5, 1):
        best = bm.solve(model({"end": {}}, discount), method)
        assert (best.value, len(best.policy), best.optimal_actions("end")) == (0, 0, set())


def swing(back, leave):
    return {"A": {"on": ("B", 1), "leave": ("end", leave)}, "B": {"on": ("A", back)}}


@pytest.mark.parametrize("leave", [-5, 0, 1])
def test_a_swing_that_is_no_worse_than_leaving_is_refused(model, method, leave):
    with pytest.raises(bm.ModelError, match=r"no limit: state '[AB]'"):
        bm.solve(model(swing(-1, leave)), method)


@pytest.mark.parametrize(("back", "leave"), [(-1, 5), (-2, 5), (-2, -5), (-1.0001, -5)])
def test_a_cycle_of_mixed_sign_that_is_worse_than_leaving(model, method, back, leave):
    best = bm.solve(model(swing(back, leave)), method)
    assert (best.values["A"], best.values["B"]) == pytest.approx((leave, leave + back))
    assert best.policy["A"] == "leave"


def test_a_first_policy_whose_cost_overflows_is_no_obstacle(method):
    def outcomes(height, action):
        up, cost = (0.999, 1) if action == "drift" else (0, 2)
        return [(up, min(height + 1, 120), -cost), (1 - up, height - 1, -cost)]

    def actions(height):
        return ["drift", "walk"] * (height > 0)

    mdp = bm.MDP.from_function(outcomes, start=120, actions=actions, discount=1)
    assert bm.solve(mdp, method).value == pytest.approx(-240)
