import pytest
from matplotlib.figure import Figure

import bellmark as bm

ODD = ["<script>alert(1)</script>", "$x_{", "[bold]", "_a $b$", "\x1b[2J"]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="session")
def eggs():
    return bm.learn(bm.problems.egg_drop(12), bm.QLearning(), steps=600, seed=0, watch=(2, 12))


@pytest.fixture(scope="session")
def odd():
    """Every name is one that some renderer would take for markup."""

    def outcomes(state, action):
        return [(1, ODD[ODD.index(state) - 1], ODD.index(action))]

    words = bm.described(state=ODD[0], action=ODD[1], unit="$ [bold] $")
    return words(bm.MDP.from_function)(outcomes, start=ODD[0], actions=ODD[:4], discount=0.5)


@pytest.fixture(scope="session")
def study():
    grid = {"step_size": [0.01, 0.1, 1], "ties": ["random", "first"]}
    learners = {name: bm.QLearning() for name in ODD[:2]}
    return bm.sweep(bm.problems.egg_drop(6), learners, grid=grid, seeds=3, steps=300, checkpoints=3)
