import contextlib
import dataclasses
import itertools
import math
import pickle

import numpy as np
import pytest

import bellmark as bm
from bellmark.compile import jit
from bellmark.compile.partial import explorer
from bellmark.models import shared
from bellmark.models.builders import discovery, functions, gathering, limits, scouting
from benchmarks.programs import contents

BOTH_WAYS = pytest.mark.parametrize("compiled", [False, True])


def halving(**options):
    options = {"actions": lambda s: ["halve"] if s else [], "discount": 1, **options}
    return bm.MDP.from_function(lambda s, _: [(1, s // 2, -1)], **options)


@BOTH_WAYS
@pytest.mark.parametrize("states", [range(5, -1, -1), [5, 4, 3, 2, 1, 0], np.arange(5.0, -1, -1)])
def test_states_are_those_listed_in_their_order(states, compiled):
    mdp = halving(states=states, compiled=compiled)
    assert (list(mdp.states), mdp.start.tolist()) == ([5, 4, 3, 2, 1, 0], [0.2] * 5 + [0])
    assert bm.solve(mdp).values.array.tolist() == [-3, -3, -2, -2, -1, 0]
    assert halving(states=states, start=4, compiled=compiled).start[1] == 1


@BOTH_WAYS
@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"states": [0, 1, 4]}, "state 4, action 'halve': next state 2 is not among states="),
        ({"states": [0.0, 1.25, 2.5]}, "next state 1.0 is not among states=; the nearest is 1.25"),
        ({"states": [0, 1, 1.0]}, "state 1 is listed twice"),
        ({"states": [[0]]}, r"state \[0\] is not hashable"),
        ({"states": []}, "names no state"),
        ({"states": 5}, "must be a collection"),
        ({"states": range(10**12), "max_states": 9}, "more than 9 states"),
        ({"states": [0, 1], "start": 2}, "start 2 is not a state"),
        ({}, "pass start="),
    ],
)
def test_faulty_states_are_refused(options, fault, compiled):
    with pytest.raises(bm.ModelError, match=fault):
        halving(**options, compiled=compiled)


def test_compiled_must_be_one_of_three():
    with pytest.raises(bm.SettingError, match="compiled must be"):
        halving(start=1, compiled="yes")


@dataclasses.dataclass(frozen=True)
class Job:
    size: int


@BOTH_WAYS
def test_labels_in_arrays_behave_as_in_a_list(monkeypatch, compiled):
    monkeypatch.setattr(discovery, "PACKED", 1)
    monkeypatch.setattr("bellmark.models.packed.HEAD", 2)
    labels = [
        (1, "a"),
        "end",
        (300, "b"),
        (2.5, None),
        (),
        Job(3),
        (2**70, "a"),
        (np.int64(4), "a"),
    ]
    labels += [frozenset([1]), (-1, "a"), (-2, "a"), True]
    mdp = bm.MDP.from_function(
        lambda s, _: [(1, s, 0)], states=labels, actions=[0], discount=0.5, compiled=compiled
    )
    for states in mdp.states, pickle.loads(pickle.dumps(mdp.states)):
        assert repr([list(states), states[-2], states[5:1:-2]]) == repr(
            [labels, labels[-2], labels[5:1:-2]]
        )
        assert [states.index(label) for label in labels] == list(range(len(labels)))
        assert states.find_all([(4.0, "a"), [1], (1, "b"), 1]).tolist() == [7, -1, -1, 11]


def bakery(compiled=False, waste=2):
    """What is left of yesterday's bread changes the reward, and nothing else."""

    def day(state, baked, draw):
        (fresh, stale), wanted = state, draw(range(12))
        sold = min(wanted, fresh + stale)
        return (baked, max(fresh - wanted, 0)), 0.3 * wanted + sold - baked - waste * stale

    return bm.MDP.from_step(day, start=(0, 0), actions=range(3), discount=0.9, compiled=compiled)


@pytest.fixture
def _sharing(monkeypatch):
    monkeypatch.setattr(gathering.Gathering, "_is_worth_sharing", lambda *_: True)
    monkeypatch.setattr(gathering, "FIRST_TRIAL", 100)


@BOTH_WAYS
def test_shared_rows_are_the_same_model(request, tmp_path, compiled):
    listed = bakery()
    request.getfixturevalue("_sharing")
    bakery(compiled).save(tmp_path / "model.bm")
    mdp = bm.load(tmp_path / "model.bm")
    assert (len(mdp.stored.first) - 1, len(mdp.pairs), repr(mdp)) == (9, 27, repr(listed))
    assert mdp.outcomes((2, 1), 1) == listed.outcomes((2, 1), 1)
    for criterion in "total", "average":
        ours, theirs = (bm.solve(each, criterion=criterion) for each in (mdp, listed))
        assert ours.values.array == pytest.approx(theirs.values.array, rel=1e-9)
        assert ours.q.array == pytest.approx(theirs.q.array, rel=1e-7, abs=1e-7)
    played = bm.evaluate(mdp, lambda state: 1)
    assert "listed" not in vars(mdp.stored)
    assert played.std == pytest.approx(bm.evaluate(listed, lambda state: 1).std)
    assert contents(mdp) == contents(listed)


@pytest.mark.usefixtures("_sharing")
def test_faults_in_shared_rows_are_refused(monkeypatch, tmp_path):
    with pytest.raises(bm.ModelError, match=r"state \(0, 0\), action 0: the reward is nan"):
        bakery(waste=math.inf)
    mdp = bakery()
    mdp.stored.splits.next_state[0] = 5
    mdp.save(tmp_path / "model.bm")
    with pytest.raises(bm.ModelError, match="do not fit"):
        bm.load(tmp_path / "model.bm")
    monkeypatch.setattr(shared, "total_memory", lambda: 1_000)
    with pytest.raises(bm.ModelError, match="do not fit in memory"):
        bm.learn(bakery(), steps=10)


def test_a_model_is_refused_by_projection_but_not_for_a_heavy_start(monkeypatch):
    monkeypatch.setattr(limits, "FIRST_TRIAL", 1)

    def build(actions):
        spread = [(1 / 20_000, state, 0) for state in range(1, 20_001)]
        options = {"start": 0, "discount": 1, "max_transitions": 10**6, "compiled": False}
        return bm.MDP.from_function(lambda s, a: spread, actions=actions, **options)

    with pytest.raises(bm.ModelError, match=r"20,001 states so far, with about 4.0e\+08"):
        build([0])
    assert len(build(lambda state: [] if state else [0]).states) == 20_001


@BOTH_WAYS
@pytest.mark.parametrize("top", [30, 10**6])
def test_a_scout_finds_too_many_states_early_and_changes_no_model(monkeypatch, top, compiled):
    def build(compiled):
        step = lambda s, a, draw: (min(s + a, top), draw([0, 1]))  # noqa: E731
        options = {"discount": 0.5, "max_states": 200, "compiled": compiled}
        return bm.MDP.from_step(step, start=0, actions=range(1, 9), **options)

    unscouted = top == 30 and contents(build(False))
    monkeypatch.setattr(limits, "FIRST_SCOUT", 1)
    monkeypatch.setattr(limits, "MANY", 1)
    monkeypatch.setattr(explorer, "BATCH", 100)
    monkeypatch.setattr(functions, "BATCH", 100)
    monkeypatch.setattr(gathering.Gathering, "add", adding := _counted(gathering.Gathering.add))
    if unscouted:
        assert contents(build(compiled)) == unscouted
    else:
        with pytest.raises(bm.ModelError, match="more than 200 states"):
            build(compiled)
        assert adding.calls == 1


@pytest.mark.parametrize("length", [2, 6])
def test_a_census_refuses_only_a_model_that_is_past_the_limit(monkeypatch, length):
    monkeypatch.setattr(limits, "FIRST_SCOUT", 1)
    monkeypatch.setattr(limits, "MANY", 1)
    monkeypatch.setattr(limits, "CENSUS_AT", 1)
    monkeypatch.setattr(scouting, "CENSUS", scouting.Walks(90, length))
    monkeypatch.setattr(explorer, "BATCH", 10)

    def build():
        step = lambda s, a, draw: ((*s[1:], a), draw([0]))  # noqa: E731
        options = {"discount": 0.5, "max_states": 64, "compiled": True}
        return bm.MDP.from_step(step, start=(0,) * length, actions=range(8), **options)

    if length == 2:
        assert len(build().states) == 64
    else:
        with pytest.raises(bm.ModelError, match=r"at least 2\.\de\+02 states"):
            build()


def _counted(function):
    def counting(*arguments):
        counting.calls += 1
        return function(*arguments)

    counting.calls = 0
    return counting


@pytest.mark.skipif(not jit.ENABLED, reason="then auto never compiles")
def test_auto_compiles_only_what_takes_long_and_says_what_stood_in_the_way(monkeypatch, capsys):
    calls = []

    def outcomes(state, _):
        calls.append(state)
        return [(1, min(state + 1, 50), 0)]

    options = {"start": 0, "actions": [0], "discount": 0.5}
    monkeypatch.setattr(discovery, "PATIENCE", dict.fromkeys(discovery.PATIENCE, 100))
    plain = contents(bm.MDP.from_function(outcomes, **options))
    monkeypatch.setattr(discovery, "PATIENCE", dict.fromkeys(discovery.PATIENCE, 1e-9))
    monkeypatch.setattr(discovery, "WORTH_A_NOTE", 0)
    assert contents(bm.MDP.from_function(outcomes, **options)) == plain  # And with no warning.
    assert "calls.append(state)" in capsys.readouterr().err
    assert calls == 2 * list(range(51))


@pytest.mark.compiled
@pytest.mark.parametrize("stops", [2, 7])
def test_turns_of_compiled_code_and_python_make_the_same_model(monkeypatch, stops):
    def turn_to_python(self, *arguments):
        original(self, *arguments)
        if next(count) % stops == 0:
            raise explorer.Stopped("it lags", None, is_slow=True)

    def build(compiled):
        step = lambda s, a, draw: (str((int(s) + a * draw([1, 2])) % 20), a)  # noqa: E731
        return bm.MDP.from_step(step, start="0", actions=[1, 3], discount=0.5, compiled=compiled)

    count, original = itertools.count(1), explorer.Explorer._turn_to_python
    monkeypatch.setattr(explorer.Explorer, "_turn_to_python", turn_to_python)
    monkeypatch.setattr(discovery._Discovery, "_walk_by_turns", _alternate)
    assert contents(build("auto")) == contents(build(False))


def _alternate(self, threads):
    compiled = discovery.CompiledWalk(self._walk, threads)
    while self.gathered.states < len(self._walk.states):
        self._add(self._walk.expand(self.gathered.states, 0), self._walk.states)
        with contextlib.suppress(explorer.Stopped):
            return self._walk_compiled(compiled, 100)
    return None


@pytest.mark.parametrize("last", [1 / 3, 1 / 3 + 1e-13])
def test_the_kernel_that_checks_large_models_changes_no_bit(monkeypatch, last):
    rewards = np.random.default_rng(0).normal(size=128).tolist()

    def outcomes(count, _):
        if count == 0:
            return [(1 / 3, 0, 0.1), (1 / 3, 0, 0.2), (last, 0, -0.3)]
        return [(1 / count, 0, reward) for reward in rewards[:count]]

    options = {"states": [*range(21), 64, 128], "actions": [0], "discount": 0.5}
    small = bm.MDP.from_function(outcomes, **options)
    monkeypatch.setattr(gathering, "WEIGHED", 1)
    if last == 1 / 3:
        monkeypatch.delattr(gathering, "RawTransitions")
    assert contents(bm.MDP.from_function(outcomes, **options)) == contents(small)
