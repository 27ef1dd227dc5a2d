"""The exact figures of a history, and its times."""

import math

import gymnasium
import numpy as np
import pytest

import bellmark as bm
from bellmark.learning.engine import checkpoints

EGGS = bm.problems.egg_drop(floors=6)


def regret_of(run, best):
    return sum(
        times * (best.values[state] - best.q[state, action])
        for state in best.policy
        for action, times in run.visits[state].items()
        if times
    )


def error_of(run, values, states):
    return math.sqrt(np.mean([(run.values[state] - values[state]) ** 2 for state in states]))


@pytest.mark.parametrize("learner", [bm.QLearning(), bm.Planner()], ids=repr)
def test_each_row_is_what_a_run_of_that_length_gives(learner):
    best = bm.solve(EGGS)
    history = bm.learn(EGGS, learner, steps=60, seed=0, checkpoints=2).history
    for steps, regret, error in history["steps", "regret", "value_error"].rows():
        run = bm.learn(EGGS, learner, steps=steps, seed=0, checkpoints=1)
        assert regret == run.regret == pytest.approx(regret_of(run, best))
        assert error == pytest.approx(error_of(run, best.values, best.policy))


@pytest.mark.uncompiled
def test_a_bandit_loses_its_arms_gaps_and_none_of_their_luck():
    def pull(state, arm):
        return [(arm, "end", 1), (1 - arm, "end", 0)]

    bandit = bm.MDP.from_function(
        pull, start="go", actions=lambda s: [0.2, 0.7] * (s == "go"), discount=1
    )
    run = bm.learn(bandit, bm.QLearning(), steps=200, seed=0)
    assert run.regret == pytest.approx(0.5 * run.visits["go", 0.2])


@pytest.mark.uncompiled
def test_a_trap_costs_all_only_once_it_is_entered():
    moves = {"on": [(1, "end", -1)], "fall": [(1, "pit", -1)], "sit": [(1, "pit", -1)]}
    actions = {"top": ["on", "fall"], "pit": ["sit"], "end": []}
    pit = bm.MDP.from_function(lambda s, a: moves[a], start="top", actions=actions.get, discount=1)
    learner = bm.QLearning(exploration=bm.Greedy(), ties="first")
    history = bm.learn(pit, learner, steps=3, seed=0, checkpoints=3).history
    assert history["regret"].to_list() == [0, math.inf, math.inf]
    assert history["value_error"].is_finite().all()


@pytest.mark.uncompiled
def test_under_the_average_criterion_regret_is_the_gain_forgone():
    def walk(place, move):  # Only resting at the far end pays.
        return [(1, place if move == "rest" else 1 - place, (place, move) == (1, "rest"))]

    ring = bm.MDP.from_function(walk, start=0, actions=["rest", "cross"], discount=1)
    run = bm.learn(ring, bm.DifferentialQLearning(), steps=500, seed=0, checkpoints=1)
    assert run.regret == pytest.approx(500 * (1 - run.history["mean_reward"][0]), abs=1 + 1e-6)
    lead = run.values[1] - run.values[0]
    assert run.history["value_error"][0] == pytest.approx(abs(lead - 1) / 2, abs=1e-8)


@pytest.mark.uncompiled
def test_a_prediction_is_measured_against_its_own_policy():
    run = bm.learn(EGGS, bm.TDPrediction(), steps=100, seed=0, checkpoints=1)
    evenly = bm.evaluate(EGGS, bm.RandomPolicy.uniform(EGGS.pairs))
    expected = error_of(run, evenly.values, run.policy)
    assert run.history["value_error"][0] == pytest.approx(expected)


@pytest.mark.uncompiled
@pytest.mark.filterwarnings("ignore:the run never saw")
def test_an_environment_has_them_only_with_a_table():
    lake = gymnasium.make("FrozenLake-v1")
    run = bm.learn(lake, bm.QLearning(), steps=100, seed=0, checkpoints=1)
    assert run.regret == pytest.approx(regret_of(run, run.grade.optimum))
    run = bm.learn(gymnasium.make("Blackjack-v1"), bm.QLearning(), steps=20, seed=0)
    assert run.regret is None
    assert run.history["value_error"].is_null().all()


@pytest.mark.uncompiled
def test_past_the_memory_limit_rows_stay_and_some_lose_their_regret(monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_BUFFERED", 0)
    whole = bm.learn(EGGS, bm.QLearning(), steps=60, seed=0, checkpoints=6).history
    monkeypatch.setattr(checkpoints, "MAX_UNMEASURED", 1)
    thin = bm.learn(EGGS, bm.QLearning(), steps=60, seed=0, checkpoints=6).history
    assert thin["gap"].equals(whole["gap"])
    assert 0 < thin["regret"].null_count() < 6
    assert thin.drop_nulls("regret").equals(whole.filter(thin["regret"].is_not_null()))
    assert thin["regret"][-1] == whole["regret"][-1]


@pytest.mark.uncompiled
def test_regret_and_time_go_on_after_saving(tmp_path):
    run = bm.learn(EGGS, bm.QLearning(), steps=100, seed=0)
    run.save(tmp_path / "run.bellmark")
    loaded = bm.load(tmp_path / "run.bellmark")
    longer = loaded.resume(steps=100)
    assert loaded.timings.equals(run.timings)
    assert longer.history.equals(bm.learn(EGGS, bm.QLearning(), steps=200, seed=0).history)
    assert longer.timings["steps"].equals(longer.history["steps"])
    assert (np.diff(longer.timings["seconds"], prepend=0) > 0).all()
    assert longer.seconds > run.seconds


@pytest.mark.uncompiled
def test_a_study_ranks_by_regret_and_by_time():
    grid = {"exploration.rate": [1, 0.1]}
    study = bm.sweep(EGGS, bm.QLearning(), grid=grid, seeds=3, steps=200, checkpoints=2)
    assert study.table["regret"][0] == study.run("exploration.rate=1", 0).regret
    assert study.summary("regret")["variant"][0] == "exploration.rate=0.1"
    assert study.summary("seconds")["seconds"].is_sorted()
    assert len(study.bands("seconds")) == 4
    assert len(study.timings) == len(study.curves)


@pytest.mark.uncompiled
def test_a_measure_may_keep_the_name_regret():
    study = bm.sweep(EGGS, bm.QLearning(), seeds=1, steps=20, measures={"regret": lambda run: -1})
    assert study.table["regret"].to_list() == [-1]
