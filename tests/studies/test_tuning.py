import sys

import pytest

import bellmark as bm

EGGS = bm.problems.egg_drop(floors=5)
SLOW = bm.QLearning(step_size=1e-5)
SMALL = {"steps": 300, "trials": 6, "seeds": 2, "fresh_seeds": 3}


def test_the_winner_is_measured_on_fresh_seeds():
    space = {"step_size": (0.001, 1), "exploration": [bm.Greedy(), bm.EpsilonGreedy(0.5)]}
    tuned = bm.tune(EGGS, SLOW, space, **SMALL)
    assert tuned.learner == bm.QLearning(**tuned.settings)
    assert tuned.trials["gap"].is_sorted()
    assert tuned.trials["step_size"][0] == tuned.settings["step_size"]
    gaps = bm.sweep(EGGS, tuned.learner, seeds=5, steps=300).table["gap"]
    assert tuned.trials["gap"][0] == pytest.approx(gaps[:2].mean())
    assert tuned.estimate.value == pytest.approx(gaps[2:].mean())
    assert "on 3 fresh seeds" in repr(tuned)
    assert bm.tune(EGGS, SLOW, space, workers=1, **SMALL).trials.equals(tuned.trials)


@pytest.mark.compiled
def test_the_search_closes_in_on_a_known_best():
    measures = {"miss": lambda run: abs(run.learner.initial_value - 30)}
    options = SMALL | {
        "trials": 32,
        "seeds": 1,
        "steps": 20,
        "metric": "miss",
        "measures": measures,
    }
    space = {"initial_value": range(100)}
    assert bm.tune(EGGS, SLOW, space, minimise=True, **options).estimate.value <= 3
    assert bm.tune(EGGS, SLOW, space, **options).settings["initial_value"] > 90


def test_a_setting_that_fails_never_wins():
    assert bm.tune(EGGS, SLOW, {"step_size": [1e200, 0.5]}, **SMALL).settings == {"step_size": 0.5}
    with pytest.raises(bm.SettingError, match=r"no trial gave a result.*overflowed"):
        bm.tune(EGGS, SLOW, {"step_size": [1e200]}, **SMALL)


@pytest.mark.parametrize("space", [{}, {"alpha": (0, 1)}, {"step_size": (1, 0)}, {"step_size": 1}])
def test_a_bad_space_is_refused(space):
    with pytest.raises(bm.SettingError):
        bm.tune(EGGS, SLOW, space, **SMALL)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install .*\[tune\]"):
        bm.tune(EGGS, SLOW, {"step_size": (0, 1)}, **SMALL)
