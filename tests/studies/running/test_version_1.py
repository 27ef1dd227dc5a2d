"""Directories that bellmark 0.1.0 wrote are known for the studies that they hold, and no others.

The archive beside this file holds what that version's `sweep` wrote for each of `STUDIES`.
"""

import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import gymnasium
import pytest
import scipy

import bellmark as bm
from bellmark.studies.running import version_1

EGGS, Q = bm.problems.egg_drop(floors=5), bm.QLearning(step_size=0.5)
BEST = bm.solve(EGGS)
LEARNERS = [
    bm.QLearning(step_size=bm.Power(0.7), exploration=bm.Softmax(bm.Linear(1, 0.1, 50))),
    bm.Sarsa(step_size=bm.Constant(0.5), exploration=bm.UpperConfidence(), trace_decay=0.5),
    bm.ExpectedSarsa(exploration=bm.EpsilonGreedy(bm.Exponential(1, 50))),
    bm.DoubleQLearning(exploration=bm.EpsilonGreedy(bm.Geometric(1, 0.9))),
    bm.DynaQ(exploration=bm.Greedy()),
    bm.PrioritisedSweeping(),
    bm.MonteCarlo(),
    bm.NStepSarsa(n=2),
    bm.Planner(),
]


@dataclass(frozen=True, kw_only=True, repr=False)
class Mine(bm.QLearning):
    mood: int = 1


def distance(run):
    return abs(run.q.array - BEST.q.array).max()


def shifted_distance(run):
    return abs(run.q.array - BEST.q.array).max() + 1


def lake(**options):
    return gymnasium.make("FrozenLake-v1", **options)


def exported(**options):
    return bm.to_gymnasium(bm.problems.egg_drop(**options))


# By name: the study's keywords, and a change that makes it another study.
STUDIES = {
    "learners": ({"learners": LEARNERS}, {"problem": bm.problems.egg_drop(floors=6)}),
    "drawn from SciPy": (
        {"problem": bm.problems.inventory(demand=3, capacity=4, largest_order=2)},
        {"problem": bm.problems.inventory(demand=2, capacity=4, largest_order=2)},
    ),
    "own learner": ({"learners": Mine()}, {"learners": Mine(mood=2)}),
    "informed": (
        {"learners": bm.QLearning(initial_value=BEST.q)},
        {"learners": bm.QLearning(initial_value=0.5)},
    ),
    "measure": ({"measures": {"far": distance}}, {"measures": {"far": shifted_distance}}),
    "car": ({"problem": bm.problems.mountain_car()}, {"problem": bm.problems.mountain_car(0.999)}),
    "monkey": (
        {"problem": bm.problems.swingy_monkey()},
        {"problem": bm.problems.swingy_monkey(step_limit=5000)},
    ),
    "network": (
        {"problem": bm.problems.cart_pole(), "representation": bm.Network(hidden=(4,))},
        {"representation": bm.Network(hidden=(5,))},
    ),
    "exported": ({"problem": exported(floors=5)}, {"problem": exported(floors=9)}),
    "random environment": ({"problem": lake()}, {"problem": lake(map_name="8x8")}),
    "planned environment": (
        {"problem": lake(is_slippery=False), "learners": None},
        {"problem": lake()},
    ),
}


def sweep(directory, **changes):
    usual = {"problem": EGGS, "learners": Q, "seeds": 2, "steps": 100, "games": 0, "workers": 1}
    return bm.sweep(directory=directory, **usual | changes)


@pytest.mark.filterwarnings("ignore:.*never saw a reward")
@pytest.mark.parametrize("name", STUDIES)
def test_it_opens_whole_and_resumes_but_not_as_another_study(tmp_path, name):
    if name == "own learner" and sys.version_info[:2] != (3, 11):
        pytest.skip("the directory knows a class by its bytecode in Python 3.11")
    if "environment" in name and not gymnasium.__version__.startswith("1.4."):
        pytest.skip("the directory knows an environment by its attributes in Gymnasium 1.4")
    if "SciPy" in name and not scipy.__version__.startswith("1.17."):
        pytest.skip("the directory knows a model by the last bits of SciPy 1.17's probabilities")
    with tarfile.open(Path(__file__).with_name("version_1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    directory, (study, change) = tmp_path / name, STUDIES[name]
    files = set(directory.glob("*.parquet"))
    for _ in "as it was written", "as it has been upgraded":
        with pytest.raises(bm.SettingError, match="different study"):
            sweep(directory, **study | change)
        kept = sweep(directory, **study).table
        assert set(directory.glob("*.parquet")) == files
    if name in ("exported", "random environment"):
        assert sweep(directory, seeds=3, **study).table.head(2).equals(kept)
    if name in ("car", "monkey"):  # Their runs were on representations that came with them.
        with pytest.raises(bm.SettingError, match="can be read but not added to"):
            sweep(directory, seeds=3, **study)
        assert sweep(directory, **study).table.equals(kept)


def test_a_table_that_is_read_again_is_the_same_problem(tmp_path):
    """Each hash is what 0.1.0 wrote for that source."""
    floats = {"s": [0.0, 0.0, 1.0, 2.0], "a": [1.0, 0.0, 0.0, 0.0], "sp": [1.0, 2.0, 0.0, 0.0]}
    floats |= {"p": [1.0] * 4, "r": [1.0, 0.0, 2.0, 3.0]}
    path = tmp_path / "ids.csv"
    path.write_text("s,a,sp,p,r\n0,1,1,1,1\n0,0,2,1,0\n1,0,0,1,2\n2,0,0,1,3\n")
    kept = {"d7ed6e8a2014ba3f888e4450d9bc51b2": floats, "a30b6fb398f54c1ed9a77c2f303c39ab": path}
    for written, source in kept.items():
        assert version_1.problem_digest(bm.read_model(source, discount=0.9), kept) == written
