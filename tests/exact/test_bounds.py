"""A sample of ``python -m benchmarks bounds``: the true error never exceeds the stated one."""

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import bellmark as bm
from bellmark.compile import jit
from benchmarks import bounds


@pytest.mark.parametrize(
    ("check", "models"),
    [
        (bounds.total, 60),
        (bounds.average, 60),
        (bounds.horizon, 100),
        (bounds.worst_case, 20),
        (bounds.reach, 100),
        (bounds.until, 100),
        (bounds.bounded_reach, 60),
    ],
)
def test_against_exact_arithmetic(check, models):
    models //= 1 if jit.ENABLED else 10
    verdicts = {seed: check(seed) for seed in range(models)}
    assert [seed for seed, each in verdicts.items() if "WRONG" in each] == []
    assert sum(each[:1] == ["converged"] for each in verdicts.values()) > models / 2


def test_a_state_that_turns_out_to_be_idle_is_not_taken_for_the_end():
    assert set(bounds.total(1086)[:6]) == {"converged"}


@pytest.mark.compiled
def test_a_lake_with_a_plateau_that_tied_policies_could_wander_for_ages():
    board = generate_random_map(32, 0.9, seed=0)
    lake = bm.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1", desc=board), discount=1)
    best = bm.solve(lake)
    assert best.converged
    assert np.asarray(bm.evaluate(lake, best.policy).values) == pytest.approx(best.values.array)


def test_a_cycle_whose_cost_is_below_rounding(model, method):
    table = {0: {"on": (1, -1e-30), "out": ("end", 1)}, 1: {"on": (0, -1e-30)}}
    best = bm.solve(model(table), method)
    assert (best.value, best.policy[0], best.converged) == (1, "out", True)


def test_a_fair_bet_is_neither_a_gain_nor_a_reason_to_warn(model, method):
    bet = [(0.1, 0, 0.7), (0.7, 0, -0.1), (0.2, 0, 0)]
    assert bm.solve(model({0: {"bet": bet}}), method).value == 0
    assert bm.solve(model({0: {"bet": bet}}, 0.9), method).converged


def test_a_tolerance_below_rounding_warns_at_once(model):
    with pytest.warns(bm.ConvergenceWarning, match="rounding"):
        best = bm.solve(model({0: {"go": (1, 0.1)}, 1: {"go": (0, 0.7)}}, 0.9), tolerance=0)
    assert not best.converged
    assert best.iterations < 10


def test_overflow_is_an_error(model):
    with pytest.raises(bm.ModelError, match="too large"):
        bm.solve(model({0: {"go": (1, 1e308)}, 1: {"go": (0, 1e308)}}, 0.9))
