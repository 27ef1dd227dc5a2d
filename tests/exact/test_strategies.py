"""`auto` finds each kind of structure however the states are numbered, and stays right."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import bellmark as bm
from bellmark.exact import chains, threads
from bellmark.exact.total import methods, packing, search
from benchmarks import families


def assert_optimal(model, best):
    """By SciPy alone: the policy earns the values, and no action does better."""
    values, pairs = np.asarray(best.values), best.policy.array
    chain = sparse.diags(
        model.rewards[pairs] != 0 if model.discount == 1 else np.ones(len(pairs)), dtype=float
    )
    equations = sparse.eye(len(pairs)) - model.discount * chain @ model.transitions[pairs]
    earned = spsolve(equations.tocsc(), model.rewards[pairs])
    assert np.abs(earned - values).max() <= best.error_bound + 1e-11 * np.abs(values).max()
    q = model.rewards + model.discount * (model.transitions @ earned)
    assert (q - earned[model.states]).max() <= 2 * best.tolerance


@pytest.fixture
def as_if_large(monkeypatch):
    """Send small models down the paths of large ones."""
    for module, name in (
        (methods, "SMALL"),
        (packing, "CACHED"),
        (threads, "FEW"),
        (threads, "MANY"),
    ):
        monkeypatch.setattr(module, name, 0)
    monkeypatch.setattr(threads, "CORES", 3)
    monkeypatch.setattr(methods, "DEEP", 10)
    for module in chains, search:
        monkeypatch.setattr(module, "elimination_budget", lambda chain: 4 * len(chain.next_state))


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("name", "scale", "strategy"),
    [
        ("garnet", 0.001, "modified policy iteration"),
        ("dense", 0.02, "modified policy iteration"),
        ("forest", 0.002, "elimination"),
        ("queue", 0.004, "elimination"),
        ("grid", 0.002, "Gauss-Seidel"),
        ("eggdrop", 0.001, "acyclic"),
    ],
)
def test_each_family_gets_its_strategy(name, scale, strategy, shuffled):
    model = families.FAMILIES[name](scale)
    model = model.shuffled() if shuffled else model
    best = bm.solve(model.mdp())
    assert strategy in best.method
    assert_optimal(model, best)


@pytest.mark.compiled
@pytest.mark.parametrize("name", ["inventory", "grid", "queue", "forest"])
def test_families_at_a_size_where_nothing_is_forced(name):
    model = families.FAMILIES[name](0.2).shuffled()
    assert_optimal(model, bm.solve(model.mdp()))


@pytest.mark.compiled
@pytest.mark.usefixtures("as_if_large")
def test_an_undiscounted_grid(method):
    model = families.grid(0.001)
    model.discount = 1
    assert_optimal(model, bm.solve(model.mdp(), method))


@pytest.mark.usefixtures("as_if_large")
def test_a_random_model_with_a_rare_end_goes_to_multigrid():
    model = families.garnet(0.001, actions=2)
    rows = model.transitions, model.rewards, model.states
    mdp = bm.MDP.from_pairs(*rows, discount=0.999, terminal=[0])
    best = bm.solve(mdp)
    assert "multigrid" in best.method
    assert best.value == pytest.approx(bm.solve(mdp, "lp").value)


@pytest.mark.compiled
def test_a_grid_without_a_goal_goes_to_multigrid():
    model = families.grid(0.15)
    model.rewards, model.discount = np.random.default_rng(0).random(len(model.rewards)), 0.9999
    best = bm.solve(model.mdp())
    assert "multigrid" in best.method
    assert_optimal(model, best)


@pytest.mark.compiled
@pytest.mark.usefixtures("as_if_large")
def test_a_grid_with_a_pocket_that_is_cheaper_than_the_way_out():
    model = families.grid(0.004)
    model.rewards[np.isin(model.states, [20, 21, 39, 40])] = -0.001
    best = bm.solve(model.mdp())
    assert best.iterations < 20
    assert_optimal(model, best)


def test_threads_may_solve_at_once():
    mdp = families.queue(0.002).mdp()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: bm.solve(mdp).values.array.tobytes(), range(8)))
    assert len(set(found)) == 1
