"""Nested dissection, against a dense solve and against closed forms."""

import numpy as np
import pytest
from scipy import sparse

import bellmark as bm
from bellmark.exact.linear import dissection, frontal
from bellmark.exact.linear.frontal import Factorisation
from bellmark.exact.system import System
from benchmarks.applications import lake


def chain_of(successors, chances, rewards, discount, terminal=()):
    size, width = successors.shape
    rows = np.ravel(chances), successors.ravel(), np.arange(size + 1) * width
    moves, is_terminal = sparse.csr_array(rows, (size, size)), np.isin(range(size), terminal)
    mdp = bm.MDP.from_pairs(moves, rewards, range(size), discount=discount, terminal=is_terminal)
    return System.of(mdp)


def random_chain(seed):
    """Nearby moves on a strip, with some to a few hubs, and some that make components."""
    rng = np.random.default_rng(seed)
    size, width = rng.integers(2, 130), rng.integers(1, 9)
    steps = rng.choice([-width, -1, 0, 1, width][: rng.integers(2, 6)], (size, 3))
    successors = np.clip(np.arange(size)[:, None] + steps, 0, size - 1)
    resets = rng.random(size) < rng.choice([0, 0.1, 0.9])
    successors[resets, 0] = rng.choice(rng.integers(size, size=2), resets.sum())
    ends = rng.integers(size, size=rng.integers(2))
    return chain_of(successors, rng.dirichlet(np.ones(3), size), rng.normal(size=size), 0.99, ends)


def solved_densely(chain):
    moves = np.zeros((chain.size, chain.size))
    moves[chain.live] = chain.discount * chain.matrix().toarray()
    return np.linalg.solve(np.eye(chain.size) - moves, chain.by_state(chain.reward))


@pytest.mark.parametrize("seed", range(25))
def test_it_agrees_with_a_dense_solve(seed, monkeypatch):
    monkeypatch.setattr(frontal, "CHUNK", 500)
    monkeypatch.setattr(dissection, "CHUNK", 50)
    chain = random_chain(seed)
    expected = solved_densely(chain)
    assert Factorisation(chain, 1e9).values(chain) == pytest.approx(expected, rel=1e-10, abs=1e-12)


def test_one_plan_serves_every_policy_of_a_model():
    system = System.of(lake(9, 0.2)[0].mdp())._replace(discount=0.99)
    plan, rng = Factorisation(system, 1e9), np.random.default_rng(0)
    for _ in range(4):
        chain = system.following(system.best_pairs(rng.random(len(system.reward))))
        assert plan.values(chain) == pytest.approx(solved_densely(chain), rel=1e-10, abs=1e-15)


def test_an_episode_of_1e57_steps_loses_no_accuracy():
    size = 61
    successors = np.clip(np.arange(size)[:, None] + [-1, 1], 0, size - 1)
    chain = chain_of(successors, np.tile([0.9, 0.1], size), np.ones(size), 1, [size - 1])
    climbs = [(9 ** (level + 1) - 1) / 0.8 for level in range(size - 1)]
    assert Factorisation(chain, 1e9).values(chain)[0] == pytest.approx(sum(climbs), rel=1e-12)


def test_a_chain_with_no_narrow_cut_is_refused():
    rng = np.random.default_rng(0)
    chain = chain_of(rng.integers(900, size=(900, 4)), np.full(3600, 0.25), np.ones(900), 0.9)
    assert Factorisation(chain, 1e6).work > 1e6


@pytest.mark.compiled
@pytest.mark.parametrize(("side", "holes"), [(80, 0.1), (120, 0.05)])
def test_a_lake_where_tied_policies_wander_for_ages_is_proven(side, holes):
    mdp = lake(side, holes)[0].mdp()
    best = bm.solve(mdp)
    assert best.converged
    assert best.values.array.max() <= 1 + best.error_bound
    assert bm.evaluate(mdp, best.policy).value == pytest.approx(best.value, rel=1e-9)
