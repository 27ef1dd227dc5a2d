"""Reinforce, ActorCritic and the random policies that they learn."""

import dataclasses
import math
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import bellmark as bm

pytestmark = pytest.mark.filterwarnings("ignore:.*never saw a reward")

EGGS = bm.problems.egg_drop(floors=5)
CORRIDOR = bm.problems.short_corridor()
BOTH = [bm.Reinforce(), bm.ActorCritic()]


def two_steps(unit=1):
    """Either action pays 1 and then 4."""
    return bm.MDP.from_function(
        lambda state, action: [(1, state + 1, unit * (1, 4)[state])],
        start=0,
        actions=lambda state: ["a", "b"] * (state < 2),
        discount=0.5,
    )


def lead(run, state):
    """Of the action that was taken more, in preference."""
    taken, other = sorted("ab", key=run.visits[state].get, reverse=True)
    return run.q[state, taken] - run.q[state, other]


@pytest.mark.uncompiled
@pytest.mark.parametrize(("kind", "target"), [(bm.Reinforce, 3), (bm.ActorCritic, 1)])
def test_one_episode_by_hand(kind, target):
    run = bm.learn(two_steps(), kind(step_size=0.1, value_step_size=0.5), episodes=1, seed=0)
    assert (lead(run, 0), lead(run, 1)) == pytest.approx((0.1 * target, 0.4))
    assert dict(run.values) == {0: target / 2, 1: 2, 2: 0}
    assert max(run.policy[1].values()) == pytest.approx(1 / (1 + math.exp(-0.4)))


@pytest.mark.uncompiled
def test_the_baseline_takes_off_what_was_expected():
    def preferences(episodes, baseline):
        learner = bm.Reinforce(baseline=baseline, step_size=0.1, value_step_size=1)
        return bm.learn(two_steps(), learner, episodes=episodes, seed=0, checkpoints=1).q

    assert preferences(2, True) == preferences(1, True) != preferences(2, False)


@pytest.mark.uncompiled
@pytest.mark.parametrize("learner", BOTH, ids=repr)
def test_by_default_the_rewards_unit_does_not_matter(learner):
    small, large = (bm.learn(two_steps(u), learner, steps=20, seed=0) for u in (1, 1024))
    assert small.policy == large.policy


@pytest.mark.uncompiled
@pytest.mark.parametrize("learner", BOTH, ids=repr)
def test_the_random_policy_is_graded_saved_and_resumed(learner, tmp_path):
    run = bm.learn(EGGS, learner, steps=41, seed=0, checkpoints=1)
    exact = bm.evaluate(EGGS, dict(run.policy)).value
    assert run.history["value"][-1] == run.value == pytest.approx(exact)
    assert exact < bm.evaluate(EGGS, run.greedy).value
    assert "probability" in run.to_frame().columns
    assert bm.diagnose(run).causes
    run.save(tmp_path / "run.bellmark")
    longer = bm.load(tmp_path / "run.bellmark").resume(steps=19, checkpoints=1)
    whole = bm.learn(EGGS, learner, steps=60, seed=0, checkpoints=[41])
    assert longer.policy == whole.policy
    assert longer.history.equals(whole.history)


@pytest.mark.compiled
def test_reinforce_finds_the_short_corridors_best_mixture():
    runs = [bm.learn(CORRIDOR, bm.Reinforce(), episodes=1000, seed=seed) for seed in range(10)]
    right = np.array([run.policy((0,))[1] for run in runs])
    values = (2 * right - 4) / (right * (1 - right))
    assert values.mean() > -12.3
    played = bm.evaluate(CORRIDOR, runs[0].policy, episodes=20_000)
    assert (played.value, played.note) == (pytest.approx(values[0], abs=0.3), "")


@pytest.mark.uncompiled
@pytest.mark.parametrize("learner", BOTH, ids=repr)
@pytest.mark.parametrize(
    "held", [bm.Grid(3), bm.Tiles(2, 2), bm.Network([4], batch=4)], ids=lambda held: held.title
)
def test_with_a_representation_it_plays_saves_and_resumes(learner, held, tmp_path):
    car = bm.problems.mountain_car(step_limit=7)
    run, whole = (bm.learn(car, learner, representation=held, steps=n, seed=0) for n in (10, 30))
    run.save(tmp_path / "run.bellmark")
    loaded, seen = bm.load(tmp_path / "run.bellmark"), (-0.5, 0.0)
    assert loaded.policy(seen) == run.policy(seen) != whole.policy(seen)
    assert loaded.resume(steps=20).policy(seen) == whole.policy(seen)
    assert sum(run.policy(seen).values()) == pytest.approx(1)
    first, again, other = (bm.simulate(car, run.policy, episodes=2, seed=s) for s in (0, 0, 1))
    assert first["action"].to_list() == again["action"].to_list() != other["action"].to_list()


@pytest.mark.uncompiled
def test_an_exact_solver_is_not_asked_about_a_random_policy():
    solver = SimpleNamespace(describes=lambda simulator: True, evaluate=pytest.fail)
    short = dataclasses.replace(CORRIDOR, exact=solver, step_limit=2)
    assert bm.evaluate(short, bm.learn(short, bm.Reinforce(), steps=5, seed=0).policy).value == -2


@pytest.mark.uncompiled
def test_on_an_environment_it_keeps_to_the_mask(tmp_path):
    taxi = gymnasium.make("Taxi-v4")
    how = {"steps": 20, "seed": 0, "action_mask": True, "checkpoints": 1}
    run = bm.learn(taxi, bm.ActorCritic(), **how)
    run.policy.save(tmp_path / "policy.bellmark")
    state, info = taxi.reset(seed=0)
    for policy in run.policy, bm.load(tmp_path / "policy.bellmark"):
        assert list(policy[state]) == np.flatnonzero(info["action_mask"]).tolist()
        assert policy(state, info) == pytest.approx(policy[state])
        assert policy(state, {"action_mask": [0, 0, 1, 0, 0, 0]}) == {2: 1}
    assert run.history["value"][-1] == pytest.approx(bm.grade(taxi, run.policy).value)


@pytest.mark.uncompiled
def test_the_first_policy_can_be_given():
    learner = bm.ActorCritic(step_size=0, initial_policy={"b": 0.9, "a": 0.1})
    assert bm.learn(two_steps(), learner, steps=1).policy[1] == pytest.approx({"a": 0.1, "b": 0.9})


@pytest.mark.uncompiled
def test_bad_settings_are_refused():
    with pytest.raises(bm.SettingError, match="a chance for each action"):
        bm.learn(two_steps(), bm.Reinforce(initial_policy={"a": 1}), steps=1)
    with pytest.raises(bm.SettingError, match="value_step_size"):
        bm.Reinforce(value_step_size=-1)
    with pytest.raises(bm.SettingError, match="counts visits needs a table"):
        bm.learn(CORRIDOR, bm.Reinforce(step_size=bm.Power(1)), representation=bm.Tiles(), steps=1)
