"""Logs of play: they follow the problem, and `estimate` reads them back."""

import gymnasium
import numpy as np
import polars as pl
import pytest

import bellmark as bm
from bellmark.evaluation import simulating


@pytest.mark.parametrize(
    "labels",
    [
        [5, 7, 9],
        ["new", "1", "=end"],
        [(0, 1), (2, 0.5), (3, 3)],
        [(0, "dry"), (1, "wet"), (2, "dry")],
        [(0, 1), ((1,), 2), "over"],
    ],
)
def test_a_log_gives_its_model_back_in_its_own_labels(labels):
    a, b, end = labels
    rows = {a: [(0.25, a, 1), (0.75, b, 2)], b: [(0.5, a, -3), (0.5, end, 4)]}
    mdp = bm.MDP.from_function(
        lambda state, _: rows[state],
        start=a,
        actions=lambda state: [("go", 1)] if state in rows else [],
        discount=1,
    )
    log = bm.simulate(mdp, {}, episodes=300, seed=1)
    assert (log["terminated"].sum(), log["episode"].max(), log["truncated"].any()) == (300, 299, 0)
    counted = bm.estimate(log, discount=1, start=a)
    for state, outcomes in rows.items():
        found = {after: (p, paid) for p, after, paid in counted.outcomes(state, ("go", 1))}
        assert found == {after: (pytest.approx(p, abs=0.06), paid) for p, after, paid in outcomes}


def test_one_seed_gives_one_log_however_it_is_cut_up(monkeypatch):
    forest, coin = bm.problems.forest(), np.full((3, 2), 0.5)
    log = bm.simulate(forest, coin, steps=25, step_limit=10, seed=3)
    assert log["step"].to_list() == [*range(10), *range(10), *range(5)]
    assert log["truncated"].arg_true().to_list() == [9, 19, 24]
    assert log["state"][1:10].to_list() == log["next_state"][:9].to_list()
    assert not log.equals(bm.simulate(forest, coin, steps=25, step_limit=10, seed=4))
    monkeypatch.setattr(simulating, "TABLE_PIECE", 7)
    assert log.equals(bm.simulate(forest, coin, steps=25, step_limit=10, seed=3))


def test_a_plan_stops_at_its_horizon_and_costs_stay_costs():
    table = {"state": [0, 0, 1], "action": ["keep", "sell", "rest"], "next_state": [0, 1, 1]}
    mdp = bm.read_model(table | {"probability": [1] * 3, "cost": [2, 3, 1]}, discount=1, start=0)
    log = bm.simulate(mdp, bm.solve(mdp, horizon=3).policy)
    assert log["action", "cost"].rows() == [("sell", 3), ("rest", 1), ("rest", 1)]


def test_an_episode_that_begins_at_an_end_has_no_row():
    mdp = bm.MDP.from_pairs([[0, 1]], [1], [0], discount=1, start=[0.5, 0.5], terminal=[1])
    assert 10 < len(bm.simulate(mdp, {}, episodes=50)) < 40


def test_an_endless_log_is_refused(monkeypatch):
    monkeypatch.setattr(simulating, "MAX_STEPS", 50)
    with pytest.raises(bm.SettingError, match="pass step_limit= or steps="):
        bm.simulate(bm.problems.forest(discount=1), ["wait"] * 3)


def test_a_simulator_logs_its_observations_and_its_actions_names():
    def step(count, action, rng):
        return count + 1 + action, 0.5, count >= 2

    game = bm.Simulator(lambda rng: 0, step, actions=["walk", "run"], discount=1, compiled=False)
    assert bm.simulate(game, lambda seen: "run").drop("episode", "truncated").rows() == [
        (0, 0, "run", 0.5, 2, False),
        (1, 2, "run", 0.5, 4, True),
    ]


def test_an_environment_is_played_as_evaluate_plays_it():
    env, policy = gymnasium.make("CartPole-v1"), lambda seen: int(seen[2] > 0)
    log = bm.simulate(env, policy, episodes=3, seed=2)
    assert log["state"].dtype == pl.Array(pl.Float64, 4)
    lengths = bm.evaluate(env, policy, episodes=3, seed=2).to_frame()["length"]
    assert log.group_by("episode", maintain_order=True).len()["len"].to_list() == lengths.to_list()
