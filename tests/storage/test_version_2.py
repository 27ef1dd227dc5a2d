"""Files in version 2 of the format still open, and their runs go on.

A failure here means that users' files would break, so `version_2.tar.xz` is never written again.
Each file in it is what `MADE` gave, and `shown.json` holds what `shown` said of it at that time.
"""

import json
import tarfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import bellmark as bm
from bellmark.compile import jit

FOREST, CAR = bm.problems.forest(), bm.problems.mountain_car()
TEXTBOOK = {
    "q-traces": bm.QLearning(trace_decay=0.5),
    "sarsa": bm.Sarsa(trace_decay=0.5, exploration=bm.Softmax(bm.Linear(2, 1, 50))),
    "expected-sarsa": bm.ExpectedSarsa(trace_decay=0.5),
    "double-q": bm.DoubleQLearning(),
    "n-step": bm.NStepSarsa(),
    "monte-carlo": bm.MonteCarlo(),
    "differential": bm.DifferentialQLearning(),
    "td-prediction": bm.TDPrediction(trace_decay=0.5),
    "dyna-q": bm.DynaQ(),
    "sweeping": bm.PrioritisedSweeping(),
}
HELD = {"grid": bm.Grid(3), "tiles": bm.Tiles(2, 2), "network": bm.Network(3, replay=9, batch=2)}


def learned(name, steps=45):
    options = {"steps": steps, "seed": 1, "step_limit": 20, "checkpoints": 2}
    if name in HELD:
        return bm.learn(CAR, bm.QLearning(), representation=HELD[name], **options)
    return bm.learn(FOREST, TEXTBOOK.get(name), watch=1, **options)


MADE = {
    **{name: lambda name=name: learned(name) for name in [*TEXTBOOK, *HELD, "planner"]},
    "lake": lambda: bm.learn(gym.make("FrozenLake-v1", desc=["SF", "HG"]), steps=99, seed=1),
    "solution": lambda: bm.solve(FOREST, history=True),
    "plan": lambda: bm.solve(FOREST, horizon=3),
    "budgeted": lambda: bm.solve(FOREST, budgets=bm.Budget(lambda state, action: state, 3)),
    "grade": lambda: bm.grade(FOREST, np.full((3, 2), 0.5)),
    "rollouts": lambda: bm.evaluate(CAR, lambda seen: 0, episodes=2, step_limit=5),
    "estimate": lambda: bm.estimate(gym.make("FrozenLake-v1"), discount=0.9, steps=2000),
}


def shown(thing):
    """Its numbers, to the last bit."""
    if not isinstance(thing, bm.Run):
        return repr(thing.to_frame().rows())
    table = thing.to_frame().rows() if thing.has_table else thing.policy.q((-0.5, 0)).tolist()
    return repr([table, thing.history[:, :6].rows(), thing.returns.rows()])


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("version_2")
    with tarfile.open(Path(__file__).with_name("version_2.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("name", MADE)
def test_a_file_shows_what_it_did(unpacked, name):
    if jit.ENABLED and name == "network":
        pytest.skip("its Q values are computed, and were recorded with the JIT off")
    assert (
        shown(bm.load(unpacked / name)) == json.loads((unpacked / "shown.json").read_text())[name]
    )


@pytest.mark.uncompiled
@pytest.mark.parametrize("name", [*TEXTBOOK, *HELD])
def test_a_run_goes_on_as_one_long_run_would(unpacked, name):
    longer, whole = bm.load(unpacked / name).resume(steps=30), learned(name, 75)
    q = [run.q.array if run.has_table else run.policy.q((-0.5, 0)) for run in (longer, whole)]
    np.testing.assert_allclose(*q, rtol=1e-12)


def test_a_planner_goes_on(unpacked):
    assert bm.load(unpacked / "planner").resume(steps=30).visits.array.sum() == 75
