import dataclasses
import json
import pickle
import random
import signal
import subprocess
import sys
import zipfile

import gymnasium as gym
import numpy as np
import pytest

import bellmark as bm


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.bellmark"


def reloaded(thing, path, **code):
    thing.save(path)
    return bm.load(path, **code)


def chain(*labels):
    return bm.MDP.from_function(
        lambda state, action: [(1, action, 1)], start=labels[0], actions=labels, discount=0.5
    )


def assert_same(run, other):
    assert (run.steps, run.episodes) == (other.steps, other.episodes)
    assert run.q.array.tobytes() == other.q.array.tobytes()
    assert run.returns.equals(other.returns)


def test_a_model_keeps_its_labels_and_numbers(path):
    labels = None, 1, 2.5, np.inf, 10**30, "1", "é\n", (), (1, ("a", None)), np.int64(7), False
    mdp = dataclasses.replace(chain(*labels), step_limit=9)
    again = reloaded(mdp, path)
    assert list(again.states) == list(again.pairs.actions) == list(labels)
    assert (again.discount, again.step_limit, again.start[0]) == (0.5, 9, 1)
    assert all(map(np.array_equal, again.transitions, mdp.transitions))


def test_a_solution_and_policies_come_back(path):
    best = bm.solve(bm.problems.egg_drop(), history=True)
    again = reloaded(best, path)
    assert (again.value, again.error_bound, repr(again)) == (
        best.value,
        best.error_bound,
        repr(best),
    )
    assert again.optimal_actions((2, 25)) == {6, 7}
    assert again.policy.pairs is again.mdp.pairs
    assert bm.grade(best.mdp, reloaded(best.policy, path)).gap == pytest.approx(0, abs=1e-9)
    assert reloaded(best.q, path)[(2, 25), 7] == best.q[(2, 25), 7]
    bm.save({(1, 2): "a", None: {"b": 1.0}}, path)
    assert bm.load(path) == {(1, 2): "a", None: {"b": 1.0}}


@pytest.mark.parametrize("label", [frozenset([1]), (1, b"x"), 1j])
def test_other_labels_are_refused_by_name_before_writing(path, label):
    for thing in chain(0, label), {label: 1}:
        with pytest.raises(bm.ModelError, match=r"cannot save .*(frozenset|b'x'|1j)"):
            bm.save(thing, path)
    assert not list(path.parent.iterdir())


@pytest.mark.compiled
@pytest.mark.parametrize(
    "learner",
    [None, bm.Sarsa(trace_decay=0.8), bm.DynaQ(), bm.DoubleQLearning(discount=0.9)],
    ids=repr,
)
def test_a_loaded_run_on_a_table_continues_bit_for_bit(path, learner):
    run = bm.learn(bm.problems.egg_drop(), learner, steps=1_001, seed=1, start=(2, 9))
    again = reloaded(run, path)
    assert dict(again.policy) == dict(run.policy)
    assert again.history.equals(run.history)
    assert_same(again.resume(steps=1_000), run.resume(steps=1_000))


GRID = bm.Grid(counts=4, low=[-2.4, -3, -0.21, -3], high=[2.4, 3, 0.21, 3])


def test_a_built_in_simulator_needs_nothing_passed_again(path):
    run = bm.learn(bm.problems.cart_pole(), bm.QLearning(), representation=GRID, steps=501, seed=1)
    assert_same(reloaded(run, path).resume(steps=500), run.resume(steps=500))
    policy = reloaded(run.policy, path)
    assert policy.q([0.1, 0, 0, 0]).tolist() == run.policy.q([0.1, 0, 0, 0]).tolist()
    assert type(policy) is type(run.policy)


def reset(rng):
    return rng.random()


def step(place, action, rng):
    return rng.random(), place * action, place > 0.9


def test_a_users_simulator_is_passed_again(path):
    game = bm.Simulator(reset, step, actions=2, discount=0.9, bounds=([0], [1]))
    run = bm.learn(game, bm.QLearning(), representation=bm.Grid(counts=3), steps=501, seed=1)
    shelved = reloaded(run, path)
    assert (shelved.q[(2,)], shelved.policy([0.8])) == (run.q[(2,)], 1)
    with pytest.raises(bm.SettingError, match=r"bm\.load\(path, problem=\.\.\.\)"):
        shelved.resume(steps=1)
    assert_same(reloaded(shelved, path, problem=game).resume(steps=500), run.resume(steps=500))
    with pytest.raises(bm.SettingError, match="differs"):
        bm.load(path, dataclasses.replace(game, actions=3))


def nudge(q, step, memory):
    memory[0, step.pair] += 1
    q[step.pair] += (step.reward + step.best_next_value - q[step.pair]) / memory[0, step.pair]


def test_a_users_rule_is_passed_again(path):
    rule = bm.Rule(nudge, memory=1)
    run = bm.learn(bm.problems.egg_drop(), rule, steps=501, seed=1)
    assert reloaded(run, path).history.equals(run.history)
    assert_same(bm.load(path, learner=rule).resume(steps=500), run.resume(steps=500))
    with pytest.raises(bm.SettingError, match="differs"):
        bm.load(path, learner=bm.QLearning())


def test_a_run_of_a_users_own_class_can_be_inspected_without_it(path):
    class Mine(bm.DynaQ):
        pass

    run = bm.learn(bm.problems.egg_drop(), Mine(), steps=501, seed=1)
    shelved = reloaded(run, path)
    assert (shelved.policy, shelved.q, shelved.values) == (run.policy, run.q, run.values)
    assert shelved.history.equals(run.history)
    assert_same(bm.load(path, learner=Mine()).resume(steps=500), run.resume(steps=500))


def test_a_run_on_an_environment_goes_on_with_a_new_one(path):
    run = bm.learn(gym.make("Blackjack-v1"), bm.QLearning(), steps=200, seed=1)
    assert reloaded(run, path).policy((20, 10, 0)) == run.policy((20, 10, 0))
    assert reloaded(run.policy, path)(np.array([20, 10, 0])) == run.policy((20, 10, 0))
    again = reloaded(run, path, problem=gym.make("Blackjack-v1"))
    assert_same(again.resume(steps=100), run.resume(steps=100))


def test_any_damage_gives_a_clear_error_or_the_same_model(path):
    mdp = bm.problems.forest()
    mdp.save(path)
    whole, rng = path.read_bytes(), random.Random(0)
    for length in range(0, len(whole), 97):
        path.write_bytes(whole[:length])
        with pytest.raises(bm.ModelError, match=r"cut short|not saved by bellmark"):
            bm.load(path)
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
        path.write_bytes(damaged)
        try:
            again = bm.load(path)
        except bm.ModelError:
            continue
        assert again.to_frame().equals(mdp.to_frame())


@pytest.mark.parametrize("data", [b"state,action\n", pickle.dumps([1]), b"PK\3\4" + bytes(99)])
def test_a_foreign_file_is_refused(path, data):
    path.write_bytes(data)
    with pytest.raises(bm.ModelError, match="not saved by bellmark"):
        bm.load(path)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"version": 3}, "version 3"),
        ({"contents": [["object", "function", {"name": "builtins:print"}]]}, "holds no model"),
        ({"contents": [["object", "settings", {"name": "save", "values": 0}]]}, "holds no model"),
        ({"contents": [["object", "Path", {}]]}, "may not"),
        ({"contents": [["object", "model", {"__class__": 1}]]}, "wrong __class__"),
        ({"version": 1, "contents": [["definition", "builtins:print"]]}, "holds no model"),
        ({"version": 1, "contents": [["object", "cart-pole.step", {}]]}, "may not"),
    ],
)
def test_a_file_can_name_only_what_is_allowed(path, change, fault):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("bellmark.json", json.dumps({"format": "bellmark", "version": 2} | change))
    with pytest.raises(bm.ModelError, match=fault):
        bm.load(path)


def test_indices_that_a_kernel_would_trust_are_checked(path):
    mdp = bm.problems.forest()
    mdp.transitions.next_state[0] = 99
    with pytest.raises(bm.ModelError, match="successor 99"):
        reloaded(mdp, path)


@pytest.mark.compiled
@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_kill_during_a_save_leaves_the_old_file_whole(path):
    bm.problems.forest(4).save(path)
    program = f"""if True:
        import os, numpy, bellmark as bm
        numpy.lib.format.write_array = lambda *_, **__: os.kill(os.getpid(), {int(signal.SIGKILL)})
        bm.problems.forest(9).save({str(path)!r})
    """
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert len(bm.load(path).states) == 4


def test_saving_keeps_a_files_permissions_and_links(path):
    path.touch(0o600)
    (link := path.with_name("link")).symlink_to(path)
    bm.problems.forest().save(link)
    assert link.is_symlink()
    assert (path.stat().st_mode & 0o777, len(bm.load(path).states)) == (0o600, 3)
