import itertools
import pickle

import numpy as np
import pytest

import bellmark as bm

FOREST = {
    age: {
        "wait": [(0.1, 0, 4 * (age == 2)), (0.9, min(age + 1, 2), 4 * (age == 2))],
        "cut": (0, age),
    }
    for age in range(3)
}


def test_the_published_forest(model, method):
    best = bm.solve(model(FOREST, 0.9), method)
    assert np.asarray(best.values) == pytest.approx([26.244, 29.484, 33.484])
    assert best.q[1, "cut"] == pytest.approx(1 + 0.9 * 26.244)
    assert "26.244" in repr(best)
    assert pickle.loads(pickle.dumps(best)).optimal_actions(2) == {"wait"}


@pytest.mark.parametrize("name", ["value_iteration", "Value Iteration", "value-iteration", "VI"])
def test_spellings(model, name):
    assert bm.solve(model(FOREST, 0.9), name).method == "value iteration"


def test_history(model):
    best = bm.solve(model(FOREST, 0.9), "gs", history=True)
    assert [step.number for step in best.history] == list(range(1, best.iterations + 1))
    assert best.history[-1].values == best.values
    for before, after in itertools.pairwise(best.history):
        assert after.residual < before.residual
        assert abs(before.value - best.value) <= before.error_bound
    assert bm.solve(model(FOREST, 0.9)).history == ()


@pytest.mark.parametrize("discount", [0.9, 1])
def test_a_tie_goes_to_the_action_that_makes_progress(model, method, discount):
    table = {0: {"back": (1, 0), "on": ("end", 0)}, 1: {"stay": (1, 0), "on": (0, 0)}}
    best = bm.solve(model(table, discount), method)
    assert dict(best.policy) == {0: "on", 1: "on"}
    assert best.optimal_actions(0) == {"back", "on"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "newton"}, "method must be one of 'auto'"),
        ({"criterion": "best"}, "criterion must be one of"),
        ({"tolerance": -1}, "tolerance"),
        ({"horizon": 2.5}, "horizon must be a whole number"),
        ({"max_iterations": 0}, "max_iterations"),
        ({"horizon": 3, "criterion": "average"}, "takes no horizon"),
        ({"horizon": 3, "method": "lp"}, "over 3 steps, method must be"),
    ],
)
def test_bad_settings(model, settings, message):
    with pytest.raises(bm.SettingError, match=message):
        bm.solve(model(FOREST, 0.9), **settings)


def test_only_a_model_can_be_solved():
    with pytest.raises(bm.ModelError, match="not str"):
        bm.solve("egg-drop")
