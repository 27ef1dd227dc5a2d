"""A saved result is data that later code cannot change, and its state for resuming is apart."""

import inspect
import io
import itertools
import json
import zipfile
from types import SimpleNamespace
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import bellmark as bm
from bellmark.diagnosis.playing import AtRandom
from bellmark.exact.objectives.total import Total
from bellmark.learning.engine import training
from bellmark.learning.engine.state import arrays_of
from bellmark.learning.exploration import Exploration
from bellmark.learning.learn import prepare
from bellmark.learning.learners import double_q_learning, planner
from bellmark.storage import schema
from bellmark.storage.kind import attributes

EGGS, FOREST = bm.problems.egg_drop(floors=6), bm.problems.forest()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.bellmark"


def reloaded(thing, path, **code):
    thing.save(path)
    return bm.load(path, **code)


def public(base):
    classes = filter(inspect.isclass, (getattr(bm, name) for name in bm.__all__))
    return [cls for cls in classes if issubclass(cls, base) and cls not in (base, bm.Rule)]


LEARNERS = [
    *(cls() for cls in public(bm.Learner) if cls is not bm.WorldModel),  # It takes no table.
    *(bm.Sarsa(exploration=cls()) for cls in public(Exploration)),
    bm.Sarsa(step_size=bm.Linear(1, 0, 9), exploration=bm.EpsilonGreedy(explore_unknown=True)),
    bm.QLearning(step_size=bm.Geometric(1, 0.9), trace_decay=0.5),
    bm.TDPrediction(trace_decay=0.5),
]


@pytest.mark.uncompiled
@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_every_learner_goes_on_as_if_never_saved(path, learner):
    again = reloaded(bm.learn(FOREST, learner, steps=57, seed=1, step_limit=20), path)
    longer, whole = (
        again.resume(steps=60),
        bm.learn(FOREST, learner, steps=117, seed=1, step_limit=20),
    )
    assert again.learner == learner
    assert (longer.q, longer.values, longer.visits) == (whole.q, whole.values, whole.visits)
    assert longer.returns.equals(whole.returns)


@pytest.mark.uncompiled
@pytest.mark.parametrize("held", [bm.Tiles(2, 2), bm.Network(4, replay=20, batch=2)], ids=repr)
def test_shared_weights_go_on_as_if_never_saved(path, held):
    def learned(steps):
        car = bm.problems.mountain_car()
        return bm.learn(car, bm.QLearning(), representation=held, steps=steps, seed=1)

    longer = reloaded(learned(41), path).resume(steps=40)
    assert longer.policy.q((-0.5, 0)).tolist() == learned(81).policy.q((-0.5, 0)).tolist()


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_no_learner_leaves_its_arrays_to_be_saved_by_position(learner):
    training = prepare(FOREST, learner)
    names = arrays_of({"agent": training.agent, "rule": training.rule})
    assert [name for name in names if any(map(str.isdigit, name.split(".")))] == []


def test_a_kind_lists_every_field_of_its_class():
    for kind in schema.kinds():
        if kind.build is None and not kind.cls.__module__.startswith("gymnasium"):
            wanted = set(inspect.signature(kind.cls).parameters)
            assert wanted == set(attributes(kind.parts).values()), kind.name


def test_every_result_and_policy_has_a_kind():
    def leaves(cls):
        ours = [sub for sub in cls.__subclasses__() if sub.__module__.startswith("bellmark.")]
        return [leaf for sub in ours for leaf in leaves(sub)] or [cls]

    known = {kind.cls for kind in schema.kinds()} | {AtRandom}  # No user is handed that.
    assert {*leaves(bm.Result), *leaves(bm.Policy), *leaves(bm.MDP)} <= known


def test_changing_the_planner_leaves_its_saved_run_as_it_was(path, monkeypatch):
    run = bm.learn(FOREST, steps=200, seed=1)
    run.save(path)
    monkeypatch.setattr(planner, "PESSIMISM", 50.0)
    assert bm.learn(FOREST, steps=200, seed=1).q != run.q
    again = bm.load(path)
    assert (again.q, again.values, again.policy) == (run.q, run.values, run.policy)
    assert again.history.equals(run.history)


@pytest.mark.uncompiled
def test_renaming_a_records_fields_changes_no_file(path, monkeypatch):
    original = double_q_learning.DoubleQRule

    class Renamed(NamedTuple):
        left: tuple
        right: tuple

        looks_ahead = original.looks_ahead

        def update(self, agent, step):
            original(*self).update(agent, step)

        def saved(self):
            return {"a": self.left, "b": self.right}

    def learned(steps):
        return bm.learn(FOREST, bm.DoubleQLearning(), steps=steps, seed=1)

    monkeypatch.setattr(training, "time", SimpleNamespace(perf_counter=itertools.count().__next__))
    run, whole = learned(50), learned(100)
    run.save(path)
    before = path.read_bytes()
    monkeypatch.setattr(double_q_learning, "DoubleQRule", Renamed)
    again = bm.load(path)
    assert (again.q, again.resume(steps=50).q) == (run.q, whole.q)
    learned(50).save(path)
    assert path.read_bytes() == before


def test_loaded_results_need_no_solver(path, monkeypatch):
    best, run = bm.solve(EGGS), bm.learn(EGGS, bm.QLearning(), steps=60, seed=1)
    graded = bm.grade(EGGS, lambda state: {1: 1.0})
    loaded = [reloaded(result, path) for result in (best, run, graded, graded.evaluation)]
    shown = repr(best), repr(run.grade), repr(graded), graded.evaluation.episode_length
    for method in "optimise", "quick_values", "back_up", "visits", "losses":
        monkeypatch.setattr(Total, method, None)
    assert (
        repr(loaded[0]),
        repr(loaded[1].grade),
        repr(loaded[2]),
        loaded[3].episode_length,
    ) == shown
    assert (loaded[0].q, loaded[0].error_bounds) == (best.q, best.error_bounds)
    assert loaded[0].optimal_actions((2, 6)) == best.optimal_actions((2, 6))
    assert (loaded[1].value, loaded[1].error_bound) == (run.value, run.error_bound)
    assert loaded[1].history.equals(run.history)


@pytest.mark.parametrize("keywords", [{}, {"horizon": 3}, {"criterion": "average"}], ids=str)
def test_a_loaded_solution_can_be_graded_against(path, keywords):
    best, wait = bm.solve(FOREST, **keywords), lambda state: FOREST.pairs.actions[1]
    again = bm.grade(FOREST, wait, optimum=reloaded(best, path))
    assert again.losses == bm.grade(FOREST, wait, optimum=best).losses
    assert repr(reloaded(again, path)) == repr(again)


def test_what_was_played_comes_back(path):
    played = bm.evaluate(gym.make("CartPole-v1"), lambda observation: 0, episodes=3)
    again = reloaded(played, path)
    assert (repr(again), again.interval) == (repr(played), played.interval)
    assert again.to_frame().equals(played.to_frame())


def lake(**options):
    return gym.make("FrozenLake-v1", **options)


def test_a_run_on_an_environment_keeps_its_gaps_and_knows_its_options(path):
    run = bm.learn(lake(is_slippery=False), bm.QLearning(), steps=2000, seed=1)
    again = reloaded(run, path)
    assert again.history.equals(run.history)
    assert again.history["gap"].null_count() == 0
    assert (again.grade.gap, again.value, again.lacking) == (run.grade.gap, run.value, ("problem",))
    assert (again.problem.name, again.problem.options["is_slippery"]) == ("FrozenLake-v1", False)
    for other in lake(), lake(is_slippery=False, map_name="8x8"), gym.make("CliffWalking-v1"):
        with pytest.raises(bm.SettingError, match=r"is_slippery=False.*differs"):
            bm.load(path, other)
    same = lake(is_slippery=False, desc=None, render_mode="ansi")
    assert bm.load(path, same).resume(steps=10).steps == 2010


class Panel(gym.Env):
    action_space = spaces.Discrete(2)
    dials = spaces.Tuple([spaces.Box(0, 1, (1,)), spaces.MultiBinary(1), spaces.MultiDiscrete([2])])
    observation_space = spaces.Dict([("mode", spaces.Discrete(2, start=3)), ("dials", dials)])

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(action), False, False, {}


def test_a_policy_keeps_how_it_flattens_observations(path):
    run = bm.learn(Panel(), bm.QLearning(), representation=bm.Grid(2), steps=300, seed=1)
    alone = reloaded(run.policy, path)
    for observation in (Panel.observation_space.sample() for _ in range(20)):
        assert alone.q(observation).tolist() == run.policy.q(observation).tolist()


def test_a_newer_learner_still_shows_its_result(path, monkeypatch):
    run = bm.learn(EGGS, bm.QLearning(), steps=60, seed=1)
    run.save(path)
    monkeypatch.setattr(bm.QLearning, "state_version", 2)
    again = bm.load(path)
    assert again.q == run.q
    with pytest.raises(bm.ModelError, match="learner's state is in version 1, not 2"):
        again.resume(steps=1)


@pytest.mark.parametrize(
    "name",
    ["agent.q.argmax", "rule.counts.outcomes.sibling", "rule.tried", "cursor", "start.state"],
)
def test_a_stray_index_in_the_state_stops_only_resuming(path, name):
    run = bm.learn(FOREST, bm.DynaQ(), steps=60, seed=1)
    run.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    entries = json.loads(members["bellmark.json"])["contents"]
    named = next(entry for entry in entries if entry[0] == "dict" and name in entry)
    member = f"{entries[named[named.index(name) + 1][0]][1]}.npy"
    np.save(forged := io.BytesIO(), np.full_like(np.load(io.BytesIO(members[member])), 999))
    with zipfile.ZipFile(path, "w") as archive:
        for each, data in (members | {member: forged.getvalue()}).items():
            archive.writestr(each, data)

    again = bm.load(path)
    assert again.q == run.q
    with pytest.raises(bm.ModelError, match="cannot go on"):
        again.resume(steps=1)
