"""Runs: repeatability, continuing, records and errors."""

import signal

import gymnasium
import numpy as np
import pytest

import bellmark as bm
from bellmark.learning.engine import checkpoints, episodes, training

EGGS = bm.problems.egg_drop(floors=8)
LEARNERS = [
    bm.QLearning(step_size=0.1),
    bm.Sarsa(step_size=bm.Power(0.5), trace_decay=0.8),
    bm.Planner(),
]


def looping(reward=1.0, discount=0.9):
    return bm.MDP.from_function(
        lambda s, a: [(1, s, reward)], start=0, actions=["stay"], discount=discount
    )


def assert_same(run, other):
    np.testing.assert_array_equal(run.q.array, other.q.array)
    np.testing.assert_array_equal(run.visits.array, other.visits.array)
    assert run.returns.equals(other.returns)


@pytest.mark.compiled
@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_a_seed_fixes_a_run_whatever_the_chunks_and_checkpoints(learner, monkeypatch):
    whole = bm.learn(EGGS, learner, steps=600, seed=1, checkpoints=1)
    assert_same(whole, bm.learn(EGGS, learner, steps=600, seed=1, checkpoints=17))
    assert_same(whole, bm.learn(EGGS, learner, steps=233, seed=1).resume(steps=367))
    monkeypatch.setattr(training, "CHUNK_SECONDS", 1e-9)
    assert_same(whole, bm.learn(EGGS, learner, steps=600, seed=1))
    assert not whole.returns.equals(bm.learn(EGGS, learner, steps=600, seed=2).returns)


def test_a_run_without_a_seed_can_be_repeated():
    run = bm.learn(EGGS, LEARNERS[0], steps=200)
    assert_same(run, bm.learn(EGGS, LEARNERS[0], steps=200, seed=run.seed))


def test_resuming_leaves_the_first_run_as_it_was():
    run = bm.learn(EGGS, LEARNERS[1], steps=300, seed=0)
    longer = run.resume(episodes=50)
    assert (longer.episodes, run.steps) == (run.episodes + 50, 300)
    assert_same(run, bm.learn(EGGS, LEARNERS[1], steps=300, seed=0))
    assert longer.history.head(run.history.height).equals(run.history)


def test_resuming_from_one_state_watches_it():
    run = bm.learn(EGGS, LEARNERS[0], episodes=100, seed=0)
    inspected = run.resume(episodes=40, start=(2, 5))
    assert sum(inspected.visits[2, 5].values()) == sum(run.visits[2, 5].values()) + 40
    assert inspected.visits[2, 8] == run.visits[2, 8]
    first, last = inspected.watched.head(5), inspected.watched.tail(5)
    assert dict(first.select("action", "q").rows()) == run.q[2, 5]
    assert dict(last.select("action", "q").rows()) == inspected.q[2, 5]
    assert last.filter("greedy")["action"].item() == inspected.policy[2, 5]
    assert inspected.watched["episodes"].n_unique() == 41
    assert inspected.resume(episodes=1).visits[2, 8] != run.visits[2, 8]


def test_a_new_start_cuts_the_traces_of_the_episode_under_way():
    two_loops = bm.MDP.from_function(
        lambda s, a: [(1, s, s)], start={1: 1.0, 2: 0.0}, actions=[0], discount=0.9
    )
    run = bm.learn(two_loops, LEARNERS[1], steps=5, seed=0)
    assert run.resume(steps=5, start=2).q[1, 0] == run.q[1, 0]


def test_the_history_is_graded_exactly():
    history = bm.learn(EGGS, LEARNERS[0], episodes=300, seed=0, checkpoints=[10, 150]).history
    assert history["episodes"].to_list() == [10, 150, 300]
    for row in history.iter_rows(named=True):
        run = bm.learn(EGGS, LEARNERS[0], episodes=row["episodes"], seed=0)
        grade = bm.grade(EGGS, run.policy)
        assert (row["steps"], row["value"], row["gap"]) == pytest.approx(
            (run.steps, grade.value, grade.gap)
        )
    assert history["mean_return"][-1] == pytest.approx(run.returns["return"][150:].mean())


def test_a_problem_with_no_optimum_still_has_a_history():
    history = bm.learn(looping(discount=1), LEARNERS[0], steps=50, seed=0).history
    assert history["gap"].is_null().all()
    assert history["mean_reward"].to_list() == [1] * history.height


@pytest.mark.compiled
def test_records_stay_bounded(monkeypatch):
    count = 2 * episodes.ROWS + 3
    run = bm.learn(looping(2.0), LEARNERS[0], episodes=count, step_limit=1, seed=0)
    assert run.returns.height == episodes.ROWS // 2 + 1
    assert run.returns.row(-1, named=True) == {
        "episode": count,
        "count": 3,
        "return": 2,
        "length": 1,
        "cut_off": 3,
    }
    monkeypatch.setattr(checkpoints, "MAX_CHOICES", 1)
    history = bm.learn(EGGS, LEARNERS[0], steps=400, seed=0, checkpoints=100).history
    assert history.height <= 8
    assert history["steps"][-1] == 400


@pytest.mark.parametrize(
    "learner",
    [
        *LEARNERS[::2],
        bm.Sarsa(step_size=0.5),
        bm.MonteCarlo(step_size=0.5),
        bm.NStepSarsa(step_size=0.5),
    ],
    ids=repr,
)
def test_learners_bootstrap_through_a_step_limit(learner):
    run = bm.learn(looping(), learner, episodes=1500, step_limit=1, seed=0)
    assert run.q[0, "stay"] == pytest.approx(10, abs=1e-4)


def test_episodes_end_where_the_problem_never_does():
    run = bm.learn(looping(), LEARNERS[0], episodes=1, seed=0)
    assert run.returns.select("length", "cut_off").row(0) == (10_000, 1)


def test_a_state_that_loops_for_nothing_ends_the_episode():
    mdp = bm.MDP.from_function(
        lambda s, a: [(1, "B", -(s == "A"))], start="A", actions=[0], discount=1
    )
    assert bm.learn(mdp, LEARNERS[0], episodes=3, seed=0).steps == 3


def test_ties_break_at_random_and_a_run_without_reward_says_so():
    lake = bm.MDP.from_gymnasium(gymnasium.make("FrozenLake8x8-v1"), discount=0.99)
    runs = {}
    for ties in "random", "first":
        with pytest.warns(UserWarning, match="never saw a reward"):
            runs[ties] = bm.learn(
                lake,
                bm.QLearning(step_size=0.1, exploration=bm.Greedy(), ties=ties),
                steps=60,
                seed=0,
            )
    assert bm.QLearning().ties == "random"
    assert np.asarray(runs["random"].visits).sum(axis=0).all()
    assert np.asarray(runs["first"].visits).sum(axis=0).tolist() == [60, 0, 0, 0]
    assert "never saw a reward" in repr(runs["first"])


def test_the_policy_prefers_what_it_has_evidence_for():
    run = bm.learn(EGGS, LEARNERS[0], steps=1, seed=0)
    (tried,) = (action for action, visits in run.visits[2, 8].items() if visits)
    assert run.q[(2, 8), tried] < 0
    assert run.policy[2, 8] == tried


def test_initial_values():
    best, still = bm.solve(EGGS), {"step_size": 0, "exploration": bm.EpsilonGreedy(1)}
    warm = bm.learn(EGGS, bm.QLearning(initial_value=best.q, **still), steps=5, seed=0)
    assert bm.grade(EGGS, warm.policy).gap == pytest.approx(0)
    for initial, expected in (-3, -3), (lambda state, floor: state[1] * floor, 15):
        run = bm.learn(EGGS, bm.QLearning(initial_value=initial, **still), steps=5, seed=0)
        assert run.q[(2, 5), 3] == expected


def test_overflow_names_the_step_size():
    with pytest.raises(bm.SettingError, match=r"overflowed.*step_size=30"):
        bm.learn(EGGS, bm.QLearning(step_size=30), steps=5000, seed=0)


def test_ctrl_c_keeps_the_run_so_far(monkeypatch):
    take_checkpoint = training.Training._take_checkpoint

    def press_at_100(self):
        if self.agent.clock.steps == 100 > self.checkpoints[-1].steps:
            signal.raise_signal(signal.SIGINT)
        take_checkpoint(self)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "MAX_BUFFERED", 0)
        patch.setattr(training.Training, "_take_checkpoint", press_at_100)
        with pytest.warns(UserWarning, match="interrupted"):
            run = bm.learn(EGGS, LEARNERS[0], steps=10**5, seed=0)
    assert run.interrupted
    assert run.history["steps"].is_unique().all()
    assert_same(run.resume(steps=100), bm.learn(EGGS, LEARNERS[0], steps=200, seed=0))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bm.learn(EGGS), "steps= or episodes="),
        (lambda: bm.learn(EGGS, steps=1.5), "steps must be a whole number"),
        (lambda: bm.learn(EGGS, steps=5, seed=-1), "seed"),
        (lambda: bm.learn(EGGS, bm.Sarsa, steps=5), "expected a learner"),
        (lambda: bm.learn(EGGS, steps=5, start=(3, 3)), r"\(3, 3\) is not a state"),
        (lambda: bm.learn(EGGS, steps=5, start="solved"), "terminal"),
        (lambda: bm.learn(EGGS, steps=5, watch="solved"), "not a state with actions"),
        (lambda: bm.learn(EGGS, steps=5, representation=bm.Tiles()), "no representation"),
        (lambda: bm.learn("Taxi-v4", steps=5), "expected an MDP"),
        (lambda: bm.learn(EGGS, bm.DifferentialQLearning(), steps=500), "never terminates"),
        (lambda: bm.learn(EGGS, bm.TDPrediction({(2, 8): 1}), steps=500), "names no legal action"),
        (lambda: bm.learn(EGGS, bm.Sarsa(initial_value={}), steps=5), "lacks an entry"),
        (lambda: bm.learn(EGGS, bm.Sarsa(initial_value=lambda s, a: np.nan), steps=5), "nan for"),
        (lambda: bm.Sarsa(step_size=-1), "step_size"),
        (lambda: bm.Sarsa(exploration=0.1), "such as EpsilonGreedy"),
        (lambda: bm.Sarsa(trace_decay=2), "trace_decay"),
        (lambda: bm.Sarsa(traces="dutch"), "'accumulating', 'replacing'"),
        (lambda: bm.ExpectedSarsa(exploration=bm.UpperConfidence()), "UpperConfidence"),
        (lambda: bm.DifferentialQLearning(discount=0.9), "no discount"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((bm.SettingError, bm.ModelError), match=message):
        call()


@pytest.mark.parametrize("length", [{"steps": 300}, {"episodes": 90, "steps": 200}])
def test_the_loop_notes_the_checkpoints_that_python_would_take(length, monkeypatch):
    noted = bm.learn(EGGS, LEARNERS[0], seed=0, **length).history
    monkeypatch.setattr(checkpoints, "MAX_BUFFERED", 0)
    assert noted.equals(bm.learn(EGGS, LEARNERS[0], seed=0, **length).history)
    assert len(noted) > 10
