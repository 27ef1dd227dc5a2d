import math
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import bellmark as bm

Q = bm.QLearning(step_size=0.5, exploration=bm.EpsilonGreedy(0.3))
EGGS = bm.problems.egg_drop(floors=6)
CELLS = bm.Grid(counts=3, low=[-115, 211, 0, -40], high=[485, 340, 400, 40])


def sweep(problem=EGGS, learners=Q, **keywords):
    length = {} if "episodes" in keywords else {"steps": 300}
    return bm.sweep(problem, learners, **{"seeds": 3, **length, **keywords})


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("problem", "learner", "length"),
    [
        (EGGS, Q, {"steps": 500}),
        (EGGS, Q, {"episodes": 120}),
        (EGGS, Q, {"episodes": 120, "steps": 150}),
        (EGGS, Q, {"steps": 500, "discount": 0.5, "start": (2, 3), "step_limit": 2}),
        (EGGS, bm.DoubleQLearning(), {"steps": 500}),
        (bm.problems.cliff_walk(), Q, {"steps": 500}),  # Early policies never end.
        (bm.problems.lawn_darts(target=20), Q, {"steps": 500}),
        (bm.problems.egg_drop(floors=17, random_start=True), Q, {"steps": 500}),
        (gymnasium.make("CliffWalking-v1"), Q, {"steps": 200}),
    ],
)
def test_a_row_is_what_learn_gives(problem, learner, length):
    marks = [1, 7, 40, 100]
    study = bm.sweep(problem, learner, seeds=[3, 11], checkpoints=marks, **length)
    for row in study.table.iter_rows(named=True):
        run = bm.learn(problem, learner, seed=row["seed"], checkpoints=marks, **length)
        graded = bm.grade(run.problem, run.policy)
        assert (row["steps"], row["episodes"]) == (run.steps, run.episodes)
        assert (row["gap"], row["value"]) == (graded.gap, graded.value)
        assert row["optimal_value"] == graded.optimal_value
        assert row["mean_return"] == (
            pytest.approx(run.returns["return"].mean()) if run.episodes else None
        )
        curve = study.curves.filter(seed=row["seed"]).select(run.history.columns)
        assert_frame_equal(curve, run.history, rel_tol=1e-12, abs_tol=1e-9)


@pytest.mark.compiled
def test_results_do_not_depend_on_who_runs_them():
    options = {"grid": {"step_size": [0.1, 0.9]}, "seeds": 12}
    alone = sweep(workers=1, **options)
    with ThreadPoolExecutor(2) as pool:
        for other in sweep(workers=3, **options), sweep(executor=pool, **options):
            assert other.table.equals(alone.table)
            assert other.curves.equals(alone.curves)
    assert alone.table["gap"].n_unique() > 1


def test_a_grid_reaches_learner_schedule_problem_and_length():
    learner = bm.QLearning(exploration=bm.EpsilonGreedy(bm.Linear(1, 0, 100)))
    grid = {"exploration.rate.end": [0, 0.5], "floors": np.array([3, 5]), "episodes": [20, 50]}
    study = bm.sweep(bm.problems.egg_drop, learner, grid=grid, seeds=2)
    assert study.settings == ["exploration.rate.end", "floors", "given_episodes"]
    assert len(study.table) == 16
    row = study.table.row(-1, named=True)
    assert row["variant"] == "exploration.rate.end=0.5, floors=5, episodes=50"
    same = bm.QLearning(exploration=bm.EpsilonGreedy(bm.Linear(1, 0.5, 100)))
    run = bm.learn(bm.problems.egg_drop(floors=5), same, episodes=50, seed=1)
    assert row["steps"] == run.steps == study.run(row["variant"], 1).steps


def test_a_learner_without_the_setting_runs_once():
    grid = {"trace_decay": {"none": 0}, "step_size": [0.5, bm.Power(1)]}
    table = sweep(learners=[Q, bm.DoubleQLearning()], grid=grid, seeds=1).table
    assert table.select("learner", "trace_decay", "step_size").rows() == [
        ("QLearning", "none", "0.5"),
        ("QLearning", "none", "Power(power=1)"),
        ("DoubleQLearning", None, "0.5"),
        ("DoubleQLearning", None, "Power(power=1)"),
    ]


@pytest.mark.compiled
def test_a_simulator_is_played_and_its_representation_varied():
    monkey, grid = bm.problems.swingy_monkey(), {"representation.counts": [2, 4]}
    study = sweep(monkey, {"q": {"learner": Q, "representation": CELLS}}, grid=grid, games=20)
    row, run = study.table.row(-1, named=True), study.run("representation.counts=4", 2)
    assert run.q.pairs.states.shape == (4, 4, 4, 4)
    assert row["training_score"] == pytest.approx(run.returns["score"].mean())
    assert row["mean_score"] == bm.evaluate(monkey, run.policy, episodes=20, seed=2).mean_score
    assert (study.metric, row["gap"], row["games"]) == ("mean_score", None, 20)


class Corridor(gymnasium.Env):
    """It pays more with every reset, so any sharing between runs shows."""

    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(2)

    def __init__(self):
        self.resets = 0

    def reset(self, *, seed=None, options=None):
        self.resets += 1
        return 0, {}

    def step(self, action):
        return 1, self.resets, True, False, {}


def test_each_run_has_an_environment_of_its_own():
    env = Corridor()
    for problem in env, Corridor:
        assert sweep(problem, episodes=5, games=1).table["mean_return"].to_list() == [3, 3, 3]
    assert env.resets == 0
    env.lock = threading.Lock()
    with pytest.raises(bm.ModelError, match="pass a function that makes a new one"):
        sweep(env)


def test_a_failing_run_is_reported_and_costs_no_other():
    with pytest.warns(UserWarning, match="1 of 4 runs failed.*seed 2: ZeroDivisionError"):
        study = sweep(seeds=4, measures={"odd": lambda run: 1 / (run.seed - 2)})
    assert study.table["odd"].to_list() == [-0.5, -1, None, 1]
    assert study.curves.equals(sweep(seeds=[0, 1, 3]).curves)
    assert study.summary().select("runs", "failed").row(0) == (3, 1)


def test_a_variant_that_overflows_or_cannot_start_costs_no_other():
    learners = {
        "wild": bm.QLearning(step_size=1e200),
        "lost": bm.QLearning(initial_value={}),
        "q": Q,
    }
    with pytest.warns(UserWarning, match="6 of 9 runs failed"):
        study = sweep(learners=learners)
    assert "step_size" in study.failures["error"][0]
    assert "initial_value" in study.failures["error"][-1]
    assert study.summary()["variant"][0] == "q"
    assert "6 of 9 runs failed" in repr(study)


def test_ctrl_c_keeps_the_finished_runs():
    def press(run):
        os.kill(os.getpid(), signal.SIGINT)
        return 0

    grid = {"steps": [50, 10**12]}
    with pytest.warns(UserWarning, match="interrupted; keeping the 1 of 2 runs"):
        study = sweep(grid=grid, seeds=1, workers=1, measures={"pressed": press})
    assert study.interrupted
    assert study.table["steps"].to_list() == [50]


def test_a_problem_with_no_optimum_has_no_gap():
    endless = bm.MDP.from_function(lambda s, a: [(1, s, a)], start=0, actions=[1, 2], discount=1)
    study = sweep(endless)
    assert study.table["gap"].is_null().all()
    assert study.metric == "mean_reward"
    with pytest.raises(bm.SettingError, match="no gap"):
        study.steps_to(0.1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"grid": {"stepsize": [1]}}, "no setting 'stepsize'.*step_size.*exploration.rate"),
        ({"grid": {"step_size": 0.1}}, "list of values"),
        ({"grid": {"step_size": []}}, "one or more values"),
        ({"grid": {"step_size": [1, 1.0]}}, "print differently"),
        ({"grid": {"step_size": [-1]}}, "step_size must be"),
        ({"grid": {"problem.floors": [3]}}, "without calling it"),
        ({"grid": {"step_size": range(999), "initial_value": range(999)}}, "limit is 10,000"),
        ({"grid": [0.1]}, "grid must be a dict"),
        ({"learners": {"q": bm.QLearning}}, "expected a learner"),
        ({"learners": "q"}, "expected learners"),
        ({"learners": {}}, "one or more learners"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": [1, 1]}, "none twice"),
        ({"seed": 1}, "not 'seed'"),
        ({"steps": None}, "how long"),
        ({"workers": 0}, "workers must be"),
        ({"executor": 3}, "executor must be"),
        ({"measures": {"gap": math.sqrt}}, "no other column"),
        ({"measures": [math.sqrt]}, "dict of functions"),
        ({"representation": CELLS}, "takes no representation"),
    ],
)
def test_bad_settings_are_refused_before_any_run(keywords, message):
    with pytest.raises(bm.SettingError, match=message):
        sweep(**keywords)


def test_names_stay_text():
    names = ["^a.*$", "[bold]", "{0}"]
    study = sweep(learners=dict.fromkeys(names, Q))
    assert study.summary()["learner"].to_list() == names
    assert study.compare(*names[:2]).ties == 3
    assert all(name in repr(study) for name in names)
    assert study.table.schema["learner"] == pl.String
