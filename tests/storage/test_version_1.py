"""Files and study directories that bellmark 0.1.0 wrote still open whole, and their runs go on.

A failure here means that users' files would break, so the files in `version_1` are never written
again. `expected.json` holds what 0.1.0 gave for each of them. The run `sarsa` was saved with the
JIT off, and the others with it on.
"""

import json
import lzma
import shutil
import sys
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import bellmark as bm
from bellmark.compile import jit

FOLDER = Path(__file__).with_name("version_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
EGGS, MORE_STEPS = bm.problems.egg_drop(floors=6), 100


# The users' code that some of the files were made with.


class OwnLearner(bm.QLearning):
    pass


def hysteretic(q, step, memory):
    error = step.reward + step.discount * step.best_next_value - q[step.pair]
    memory[0, step.pair] += 1
    q[step.pair] += error * (1 if error > 0 else step.parameters) / memory[0, step.pair]


def harmonic(visits):
    return 5 / (5 + visits)


def new_machine(rng):
    return 0.0, 0


def wear_machine(state, action, rng):
    wear, made = state
    if action == 1:
        return (0.0, made), -3.0, False
    wear += 0.4 * rng.random()
    return (wear, made + 1), 1.0, wear > 1


def machine(**options):
    parts = {"observe": lambda state: state[0], "score": lambda state: state[1]}
    return bm.Simulator(
        new_machine, wear_machine, actions=["run", "service"], discount=0.9, **parts, **options
    )


def lean(observation):
    return observation[2] + 0.25 * observation[3], observation[0]


def service_only_if_worn(observation):
    return True, observation[0] > 0.2


class Corridor(gym.Env):
    """Walk right to the fourth cell. The observation's keys are not in alphabetical order."""

    action_space = spaces.Discrete(2)
    keys: ClassVar = [("place", spaces.Discrete(4)), ("lamp", spaces.Discrete(2))]
    observation_space = spaces.Dict(keys)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self.look()

    def step(self, action):
        self.place = max(self.place + 2 * int(action) - 1, 0)
        observation, info = self.look()
        return observation, -1.0, self.place == 3, False, info

    def look(self):
        observation = {"place": self.place, "lamp": int(self.np_random.integers(2))}
        return observation, {"action_mask": np.array([self.place > 0, True], np.int8)}


def untried(run):
    return (run.visits.array == 0).sum()


def code_for(name):
    """What `bm.load` must be given again for this run to go on."""
    return {
        "own-learner": lambda: {"learner": OwnLearner(step_size=0.5)},
        "own-rule": lambda: {"learner": bm.Rule(hysteretic, parameters=0.5, memory=1)},
        "formula": lambda: {"learner": bm.Sarsa(step_size=bm.Formula(harmonic, over="visits"))},
        "own-features": lambda: {"representation": bm.Grid(edges=[[0], [0]], features=lean)},
        "own-simulator": lambda: {"problem": machine(step_limit=50)},
        "python-simulator": lambda: {"problem": machine(compiled=False)},
        "own-mask": lambda: {"problem": machine(), "action_mask": service_only_if_worn},
        "gym-table": lambda: {"problem": gym.make("FrozenLake-v1", is_slippery=False)},
        "gym-table-planner": lambda: {"problem": gym.make("FrozenLake-v1", is_slippery=False)},
        "gym-tuple": lambda: {"problem": gym.make("Blackjack-v1")},
        "gym-dict": lambda: {"problem": Corridor()},
        "gym-dict-mask": lambda: {"problem": Corridor()},
        "gym-box-grid": lambda: {"problem": gym.make("CartPole-v1")},
        "gym-box-tiles": lambda: {"problem": gym.make("MountainCar-v0")},
        "gym-box-network": lambda: {"problem": gym.make("CartPole-v1")},
    }.get(name, dict)()


def sweep(name, directory, seeds=4):
    learners = {"q": bm.QLearning(), "sarsa": bm.Sarsa()}
    options = {"seeds": seeds, "steps": 200, "workers": 1, "directory": directory}
    match name:
        case "simulator":
            return bm.sweep(bm.problems.cart_pole(), learners, games=2, **options)
        case "environment":
            return bm.sweep(gym.make("CliffWalking-v1"), learners, **options)
        case "own-measure":
            return bm.sweep(EGGS, learners, measures={"untried": untried}, **options)
    grid = {"floors": [4, 6], "step_size": [0.5, 1]}
    return bm.sweep(bm.problems.egg_drop, learners, grid=grid, **options)


# Reading the files, and comparing.


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("version_1")
    for path in FOLDER.glob("*.xz"):
        if path.name.endswith(".tar.xz"):
            with tarfile.open(path) as archive:
                archive.extractall(folder, filter="data")
        else:
            (folder / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
    return folder


def plain(thing):
    """As JSON would hold it. A table is its columns, and a mapping is keyed by its labels' text."""
    if hasattr(thing, "to_dict"):
        thing = thing.to_dict(as_series=False)
    if isinstance(thing, np.ndarray | np.generic):
        return thing.tolist()
    if isinstance(thing, Mapping):
        return {str(key): plain(value) for key, value in thing.items()}
    return [*map(plain, thing)] if isinstance(thing, tuple | list) else thing


def assert_holds(actual, expected, tolerance=0.0, where=""):
    """All that was expected is there. A later bellmark may add keys and columns."""
    if isinstance(expected, dict):
        for key, part in expected.items():
            assert_holds(actual[key], part, tolerance, f"{where}/{key}")
    elif isinstance(expected, list):
        for at, parts in enumerate(zip(actual, expected, strict=True)):
            assert_holds(*parts, tolerance, f"{where}/{at}")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=tolerance, abs=tolerance, nan_ok=True), where
    else:
        assert actual == expected, where


def learned(run, observations):
    """A table's visited states; and the policy at these observations, if it takes any."""
    facts = {"steps": run.steps, "episodes": run.episodes, "seed": run.seed}
    if observations:
        facts["actions"] = [run.policy(observation) for observation in observations]
    if observations and hasattr(run.policy, "q"):
        facts["observed_q"] = [run.policy.q(observation) for observation in observations]
    try:
        visited = [state for state, visits in run.visits.items() if any(visits.values())]
    except bm.SettingError:  # Tiles and networks have no table.
        return plain(facts)
    for name in ["q", "visits", "values"] + ["policy"] * (not observations):
        facts[name] = {state: getattr(run, name)[state] for state in visited}
    return plain(facts)


def recorded(run):
    facts = {"history": run.history, "returns": run.returns.tail(3)}
    return plain(facts | {"learner": type(run.learner).__name__})


def described(thing):
    """What a model, a solution, a policy or a table of values shows."""
    if isinstance(thing, bm.MDP):
        names = ["start", "discount", "step_limit", "tail_cut", "counts"]
        facts = {"states": list(thing.states), "table": thing.to_frame()}
        facts["terms"] = thing.terms.state, thing.terms.is_cost
        if isinstance(thing, bm.Estimate):
            interval = thing.interval(bm.solve(thing).policy)
            facts["interval"] = interval.low, interval.value, interval.high
            facts["unseen"] = list(thing.coverage.unseen_states)
        if check := getattr(thing, "check", None):
            facts["predicted"] = check.predicted
    elif isinstance(thing, bm.Solution | bm.BudgetedSolution):
        names = ["value", "values", "q", "converged", "method", "iterations", "costs", "prices"]
        facts = {"policy": described(thing.policy), "is_bounded": thing.error_bound < 1e-6}
        if isinstance(thing, bm.Solution):
            facts["ties"] = {s: sorted(thing.optimal_actions(s), key=repr) for s in thing.policy}
            facts["history"] = [(step.value, step.values, step.policy) for step in thing.history]
    elif isinstance(thing, bm.Plan):
        return plain([thing.at(step) for step in range(thing.horizon)])
    else:
        return plain(thing)
    return plain(facts | {name: getattr(thing, name) for name in names if hasattr(thing, name)})


@pytest.mark.parametrize("name", EXPECTED["results"])
def test_a_result_shows_what_it_did(unpacked, name):
    assert_holds(described(bm.load(unpacked / "results" / name)), EXPECTED["results"][name], 1e-8)


@pytest.mark.parametrize("name", EXPECTED["policies"])
def test_a_policy_on_observations_acts_as_it_did(unpacked, name):
    policy, expected = bm.load(unpacked / "policies" / name), EXPECTED["policies"][name]
    assert [*map(policy, expected["observations"])] == expected["actions"]


@pytest.mark.parametrize("name", EXPECTED["runs"])
def test_a_run_holds_what_it_learned(unpacked, name):
    run, expected = bm.load(unpacked / "runs" / name, **code_for(name)), EXPECTED["runs"][name]
    tolerance = 1e-6 if "planner" in name else 1e-12  # Version 1 holds only a planner's counts.
    assert_holds(learned(run, expected["observations"]), expected["learned"], tolerance)
    assert_holds(recorded(run), expected["recorded"], 1e-8)


@pytest.mark.parametrize("name", [name for name in EXPECTED["runs"] if code_for(name)])
def test_a_run_can_be_inspected_without_its_code(unpacked, name):
    run, expected = bm.load(unpacked / "runs" / name), EXPECTED["runs"][name]
    observations = [] if name in ("own-features", "own-mask") else expected["observations"]
    facts = {key: value for key, value in expected["learned"].items() if key != "policy"}
    if observations != expected["observations"]:  # The policy needs that code, and the table not.
        facts = {"steps": facts["steps"], "q": facts["q"]}
        assert_holds(plain({"steps": run.steps, "q": run.q}), facts)
    else:
        assert_holds(learned(run, observations), facts, 1e-6)
    assert run.history["steps"].to_list() == expected["recorded"]["history"]["steps"]


@pytest.mark.parametrize("name", [k for k, run in EXPECTED["runs"].items() if "resumed" in run])
def test_a_run_goes_on_as_it_did(unpacked, name):
    if jit.ENABLED and name not in ("q-learning", "planner", "grid"):
        pytest.skip("each compiles a loop of its own, and gives the same with the JIT off")
    run, expected = bm.load(unpacked / "runs" / name, **code_for(name)), EXPECTED["runs"][name]
    longer = run.resume(steps=MORE_STEPS)
    if "planner" in name:  # What it tries next rests on the last bits of its plans.
        assert longer.steps == longer.visits.array.sum() == run.steps + MORE_STEPS
    elif name.startswith("gym-"):  # Version 1 gave `reset` seeds that were too wide.
        assert longer.steps == run.steps + MORE_STEPS
        assert longer.history.head(len(run.history)).equals(run.history)
    else:
        facts = learned(longer, expected["observations"])
        assert_holds(facts, expected["resumed"], 1e-9)  # Version 1 called `pow` and `exp`.


def test_a_run_keeps_its_watched_state_and_its_average_reward(unpacked):
    assert_holds(plain(bm.load(unpacked / "runs/watched").watched), EXPECTED["watched"])
    assert bm.load(unpacked / "runs/differential").average_reward == EXPECTED["average_reward"]


@pytest.mark.parametrize("name", EXPECTED["studies"])
def test_a_study_keeps_its_finished_runs_and_does_the_rest(unpacked, tmp_path, name):
    if name == "own-measure" and sys.version_info[:2] != (3, 11):
        pytest.skip("the directory knows a function by its bytecode in Python 3.11")
    if name == "environment" and not gym.__version__.startswith("1.4."):
        pytest.skip("the directory knows an environment by its attributes in Gymnasium 1.4")
    directory = shutil.copytree(unpacked / "studies" / name, tmp_path / name)
    kept = set(directory.glob("*.parquet"))
    study = sweep(name, directory)
    facts = {"table": study.table.sort("variant", "seed"), "curves": study.curves.tail(8)}
    assert_holds(plain(facts), EXPECTED["studies"][name], 1e-8)
    assert (set(directory.glob("*.parquet")) == kept) == (name != "half-finished")


def test_a_model_a_solution_and_a_policy_agree_with_the_arithmetic(unpacked):
    fewest_drops = 16 / 6  # Six floors: two are found in two drops, and four in three.
    model, solution, policy = (bm.load(unpacked / n) for n in ("model", "solution", "policy"))
    assert model.to_frame().equals(EGGS.to_frame())
    assert solution.value == pytest.approx(-fewest_drops)
    assert max(solution.q[2, 6].values()) == pytest.approx(-fewest_drops)
    assert bm.evaluate(EGGS, policy).value == pytest.approx(-fewest_drops)


@pytest.mark.parametrize("name", ["sarsa", "dyna-q", "planner", "grid", "tiles", "network"])
def test_a_run_with_default_settings_holds_what_it_learned(unpacked, name):
    run = bm.load(unpacked / name)
    assert run.history["steps"][-1] == 500
    if expected := json.loads((FOLDER / "learned.json").read_text()).get(name):
        observation = {"grid": (0, 0, 0.01, 0), "tiles": (-0.5, 0), "network": (0, 0, 0.01, 0)}
        q = run.policy.q(observation[name]) if name in observation else run.q.array
        np.testing.assert_allclose(q, expected)
