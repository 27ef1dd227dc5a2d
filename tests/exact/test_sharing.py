"""Sharing equal rows must change no answer."""

import numpy as np
import pytest
from scipy import sparse

import bellmark as bm
from bellmark.exact.structure import sharing
from bellmark.exact.structure.components import components
from bellmark.exact.system import System


def with_few_rows(seed, discount):
    """Each pair takes one of a few rows, which may leave some states for good."""
    rng = np.random.default_rng(seed)
    size, distinct = 12, rng.integers(2, 14)
    rows = np.zeros((distinct, size))
    for row in rows:
        np.add.at(row, rng.integers(size, size=rng.integers(1, 4)), rng.random())
    rows /= rows.sum(axis=1, keepdims=True)
    states = np.arange(size).repeat(5)
    chosen = np.minimum(states * distinct // size + rng.integers(2, size=len(states)), distinct - 1)
    moves, rewards = sparse.csr_array(rows[chosen]), rng.normal(size=len(states))
    return bm.MDP.from_pairs(moves, rewards, states, discount=discount)


@pytest.fixture
def eager(monkeypatch):
    return lambda: monkeypatch.setattr(sharing, "FEW", 0)


@pytest.mark.parametrize("seed", range(8))
def test_shared_rows_are_the_same_rows_and_components(seed, eager):
    eager()
    system = System.of(with_few_rows(seed, 0.9))
    shared = sharing.with_shared_rows(system)
    distinct = np.unique(system.matrix().toarray(), axis=0)
    assert len(shared.first_outcome) - 1 == len(distinct)
    assert (shared.matrix() != system.matrix()).nnz == 0
    one, other = components(system).label, components(shared).label
    assert np.array_equal(one[:, None] == one, other[:, None] == other)


@pytest.mark.parametrize(
    ("criterion", "method"),
    [("total", "auto"), ("total", "gs"), ("total", "lp"), ("average", "auto"), ("average", "pi")],
)
@pytest.mark.parametrize("seed", range(4))
def test_the_optimum_is_the_same(seed, criterion, method, eager):
    mdp = with_few_rows(seed, 0.8)
    plain = bm.solve(mdp, criterion=criterion)
    eager()
    shared = bm.solve(mdp, method, criterion=criterion)
    assert shared.converged
    assert shared.values.array == pytest.approx(plain.values.array, abs=1e-8)
    assert bm.grade(mdp, shared.policy, optimum=plain).gap < 1e-8


def test_rows_that_all_differ_are_left_alone(eager):
    eager()
    rng = np.random.default_rng(0)
    mdp = bm.MDP.from_pairs(
        rng.dirichlet(np.ones(10), 50), np.ones(50), np.arange(10).repeat(5), discount=0.9
    )
    assert not len(sharing.with_shared_rows(System.of(mdp)).row)
