"""Terminal values and the values at each step, against backward induction on dense arrays."""

import numpy as np
import pytest

import bellmark as bm
from bellmark.exact.objectives import horizon, induction, total
from benchmarks.oracle import awkward_model


def by_hand(mdp, final, steps):
    (moves, rewards), values = mdp.to_arrays("sas"), [final]
    for _ in range(steps):
        values.insert(0, (rewards + mdp.discount * moves @ values[0]).max(axis=1))
    return np.array(values)


@pytest.mark.parametrize("seed", range(30))
def test_each_steps_values_match(seed, monkeypatch):
    monkeypatch.setattr(horizon, "KEPT", 1)
    monkeypatch.setattr(induction, "CHUNK", 100)
    if seed % 3 == 0:
        monkeypatch.setattr(total.Total, "quick_plan", lambda *_: None)
    mdp, rng = awkward_model(seed), np.random.default_rng(seed)
    size = np.abs(mdp.transitions.reward).max() or 1
    final = size * rng.normal(0, 5, len(mdp.states)) * ~mdp.pairs.terminal
    best, truth = bm.solve(mdp, horizon=17, terminal_values=final), by_hand(mdp, final, 17)
    assert np.all(np.abs(best.values - truth[0]) <= 2 * np.asarray(best.error_bounds))
    for step in rng.permutation(18):
        assert np.allclose(best.values_at(step), truth[step], rtol=0, atol=1e-11 * size)
    assert bm.grade(mdp, best.policy, optimum=best).gap <= 1e-11 * size


def test_terminal_values_go_by_label_in_every_form(model, tmp_path):
    mdp = model({"new": {"use": ("old", 3), "keep": ("new", 0)}, "old": {"scrap": ("gone", 1)}})
    resale = {"old": 2, "new": 10}
    for given in resale, resale.__getitem__, [10, 2, 0]:
        best = bm.solve(mdp, horizon=2, terminal_values=given)
        assert (best.value, best.q["new", "use"], best.values_at(1)["old"]) == (10, 4, 1)
    assert bm.solve(mdp, horizon=2, criterion="worst-case", terminal_values=resale).value == 10
    best.save(tmp_path / "best")
    loaded = bm.load(tmp_path / "best")
    assert dict(loaded.values_at(2)) == {"new": 10, "old": 2, "gone": 0}
    graded = bm.grade(mdp, {"new": "use"}, optimum=loaded)
    assert graded.gap == sum(graded.losses.values()) == 6
    with pytest.raises(bm.SettingError, match="other terminal_values"):
        bm.grade(mdp, {"new": "use"}, optimum=best, terminal_values={"new": 1})


def test_a_state_without_an_action_has_no_value_at_any_step(model):
    mdp = model({0: {"stay": (0, 1), "go": (1, 0)}, 1: {"a": (1, 2), "b": (1, 3)}})
    later = bm.evaluate(mdp, {0: "stay"}, horizon=3).values_at(1)
    assert (later[0], np.isnan(later[1])) == (2, True)


def test_the_chance_of_arriving_in_time_falls_with_the_step(model):
    best = bm.solve(
        model({0: {0: [(0.5, 0, 0), (0.5, 1, 0)]}}), "auto", None, 3, "reach", target={1}
    )
    assert [best.values_at(step)[0] for step in range(4)] == [0.875, 0.75, 0.5, 0]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"terminal_values": {"a": 1}}, "end of a horizon"),
        ({"horizon": 2, "terminal_values": {"z": 1}}, "'z', which is not a state"),
        ({"horizon": 2, "terminal_values": [1, 2, 3]}, "there are 2 states"),
        ({"horizon": 2, "terminal_values": {"a": np.nan}}, "state 'a' the value nan"),
        ({"horizon": 2, "terminal_values": {"end": 4}}, "episodes end there"),
        ({}, "only with a horizon"),
        ({"horizon": 2}, "step must be a whole number from 0 to 2"),
    ],
)
def test_bad_arguments_are_explained(model, keywords, message):
    with pytest.raises((bm.SettingError, bm.ModelError), match=message):
        bm.solve(model({"a": {0: ("end", 1)}}), **keywords).values_at(3)
