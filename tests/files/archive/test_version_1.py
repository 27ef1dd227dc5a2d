"""Files that were saved in version 1 of the format still load, and their runs go on.

A failure here means that users' files would break. Until the first release, running this module
writes them afresh; after it, raise the format's version.
"""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest

import bellmark as bm

FOLDER = Path(__file__).with_name("version_1")
EGGS, STEPS = bm.problems.egg_drop(floors=6), 500
OBSERVATIONS = {"grid": (0, 0, 0.01, 0), "tiles": (-0.5, 0), "network": (0, 0, 0.01, 0)}


def run_of(problem, learner=None, **options):
    return lambda: bm.learn(problem, learner, steps=STEPS, seed=0, **options)


RUNS = {
    "planner": run_of(EGGS),
    "sarsa": run_of(EGGS, bm.Sarsa(trace_decay=0.8)),
    "dyna-q": run_of(EGGS, bm.DynaQ()),
    "grid": run_of(bm.problems.cart_pole(), bm.QLearning()),
    "tiles": run_of(bm.problems.mountain_car()),
    "network": run_of(bm.problems.cart_pole(), representation=bm.Network(4, replay=20, batch=2)),
}
OTHERS = {
    "model": lambda: EGGS,
    "solution": lambda: bm.solve(EGGS),
    "policy": lambda: bm.solve(EGGS).policy,
}


def learned(name, run):
    return (run.policy.q(OBSERVATIONS[name]) if name in OBSERVATIONS else run.q.array).tolist()


@pytest.fixture
def load(tmp_path):
    def load(name):
        (tmp_path / name).write_bytes(lzma.decompress((FOLDER / f"{name}.xz").read_bytes()))
        return bm.load(tmp_path / name)

    return load


def test_a_model_a_solution_and_a_policy_load(load):
    fewest_drops = 16 / 6  # Six floors: two are found in two drops, and four in three.
    assert load("model").to_frame().equals(EGGS.to_frame())
    assert load("solution").value == pytest.approx(-fewest_drops)
    assert max(load("solution").q[2, 6].values()) == pytest.approx(-fewest_drops)
    assert bm.evaluate(EGGS, load("policy")).value == pytest.approx(-fewest_drops)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_loads_with_what_it_learned(load, name):
    run = load(name)
    assert run.history["steps"][-1] == STEPS
    if name != "planner":  # Its Q values are planned afresh from its counts.
        expected = json.loads((FOLDER / "learned.json").read_text())[name]
        np.testing.assert_allclose(learned(name, run), expected)


@pytest.mark.parametrize("name", ["planner", "sarsa", "dyna-q", "grid"])
def test_a_run_goes_on(load, name):
    longer = load(name).resume(steps=100)
    assert longer.steps == longer.visits.array.sum() == STEPS + 100


if __name__ == "__main__":
    made = {name: make() for name, make in (OTHERS | RUNS).items()}
    for name, thing in made.items():
        thing.save(path := FOLDER / f"{name}.xz")
        path.write_bytes(lzma.compress(path.read_bytes()))
    facts = {name: learned(name, made[name]) for name in RUNS if name != "planner"}
    (FOLDER / "learned.json").write_text(json.dumps(facts) + "\n")
