"""Chains that sweeps alone would take for ever on, against SciPy's direct solver."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import bellmark as bm
from bellmark.exact.linear import frontal, krylov
from bellmark.exact.linear.solver import SparseSolver
from bellmark.exact.system import System

SIZE = 400


def diffusion(rng):
    row, column = np.divmod(np.arange(SIZE), 20)
    steps = (0, 1), (1, 0), (0, -1), (-1, 0)
    return [np.clip(row + a, 0, 19) * 20 + np.clip(column + b, 0, 19) for a, b in steps], 1


def regimes(rng):
    inside = rng.integers(20, size=(3, SIZE)) + np.arange(SIZE) // 20 * 20
    return [*inside, rng.integers(SIZE, size=SIZE)], [1, 1, 1, 1e-5]


def cycle(rng):
    return rng.integers(10, size=(3, SIZE)) + (np.arange(SIZE) // 10 + 1) % 40 * 10, 1


def chain_of(shape, discount, terminal=None):
    rng = np.random.default_rng(0)
    successors, weights = shape(rng)
    successors = np.transpose(successors)
    chances = rng.uniform(0.5, 1, successors.shape) * weights
    chances /= chances.sum(axis=1, keepdims=True)
    first = np.arange(SIZE + 1) * successors.shape[1]
    moves = sparse.csr_array((chances.ravel(), successors.ravel(), first), (SIZE, SIZE))
    rewards, live = rng.random(SIZE), np.arange(SIZE) != terminal
    mdp = bm.MDP.from_pairs(moves, rewards, range(SIZE), discount=discount, terminal=~live)
    equations = sparse.eye_array(SIZE) - discount * sparse.diags_array(1.0 * live) @ moves
    return System.of(mdp), spsolve(equations.tocsc(), rewards * live)


@pytest.mark.parametrize("shape", [diffusion, regimes, cycle])
def test_multigrid_alone_solves_a_slowly_mixing_chain(shape, monkeypatch):
    monkeypatch.setattr(frontal, "MOST_ENTRIES", 0)
    chain, expected = chain_of(shape, 0.99999)
    found = SparseSolver(chain)
    assert found.solve(chain, np.zeros(SIZE)) == pytest.approx(expected, rel=1e-8)
    assert str(found) == "multigrid"


@pytest.mark.parametrize(("room", "method"), [(1e9, "nested dissection"), (0, "multigrid")])
def test_where_multigrid_is_stuck_a_chain_is_factorised_if_there_is_room(monkeypatch, room, method):
    monkeypatch.setattr(frontal, "MOST_ENTRIES", room)
    monkeypatch.setattr(krylov, "STUCK", 0)
    chain, expected = chain_of(diffusion, 1, terminal=0)
    found = SparseSolver(chain)
    assert found.solve(chain, np.zeros(SIZE)) == pytest.approx(expected, rel=1e-8)
    assert str(found) == method
