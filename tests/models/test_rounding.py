"""Rounded probabilities pass at any discount, and a missing outcome only where it cannot matter."""

import dataclasses

import gymnasium as gym
import numpy as np
import polars as pl
import pytest
from scipy import stats

import bellmark as bm


def from_function(row, discount):
    outcomes = [(chance, 0, -1.0) for chance in row]
    return bm.MDP.from_function(lambda *_: outcomes, start=0, actions=[0], discount=discount)


def from_step(row, discount):
    def step(state, action, draw):
        return 0, -draw(dict(enumerate(row))) - draw([0, 1, 2])

    return bm.MDP.from_step(step, start=0, actions=[0], discount=discount)


def from_arrays(row, discount):
    rows = np.tile(row, (len(row), 1, 1))
    return bm.MDP.from_arrays(rows, -np.ones(len(row)), "sas", discount=discount)


def from_table(row, discount):
    rows = [{"s": 0, "a": 0, "to": at, "p": chance, "r": -1} for at, chance in enumerate(row)]
    return bm.read_model(rows, discount=discount)


def from_gymnasium(row, discount):
    env = gym.Env()
    env.observation_space = env.action_space = gym.spaces.Discrete(1)
    env.P = {0: {0: [(chance, 0, -1, False) for chance in row]}}
    return bm.MDP.from_gymnasium(env, discount=discount)


every_builder = pytest.mark.parametrize(
    "build", [from_function, from_step, from_arrays, from_table, from_gymnasium]
)
ROUNDED = [
    [0.33333] * 3,
    [0.142857] * 7,
    [0.16667] * 6,
    [0.33333, 0.66666],
    [0.9, 0.03333, 0.03333, 0.03333],
    [0.999877, 0.000123457],
    [0.999999, 1.23457e-06],
    [0.3333333333] * 3,
    [0.1] * 10,
    [*np.float32([0.1, 0.2, 0.7])],
    [*np.float32([1, 1e-9])],
    [0.9, 0.100000024],
]
INCOMPLETE = [
    [1 - 2e-5],
    [0.99999],
    [1 - 1e-9],
    [1 - 1e-12],
    [1 - 2**-20],
    [1, 1e-9],
    [0.5, 0.5, 1e-6],
    [0.5, 0.49999],
    [0.5, 0.5 - 1e-7],
    [0.99, 0.01 - 1e-9],
    [0.995, 0.005 - 1e-7],
    [0.9999, 1e-4 - 1e-9],
    [0.999999, 1e-6 - 1e-9],
    [0.123, 0.877 - 1e-9],
    [1e-9, 1e-9, 1 - 3e-9],
    [0.3 * (1 - 1e-9), 0.7 * (1 - 1e-9)],
    [1 / 3, 2 / 3 - 1e-9],
]


@every_builder
def test_rounding_passes_at_discount_one(build):
    for row in ROUNDED:
        assert sum(p for p, _, _ in build(row, 1).outcomes(0, 0)) == pytest.approx(1, abs=1e-15)


@every_builder
@pytest.mark.parametrize("discount", [1, 1 - 1e-10])
def test_a_missing_or_extra_outcome_is_refused_where_it_could_matter(build, discount):
    for row in INCOMPLETE:
        with pytest.raises(bm.ModelError, match=r"state 0, action 0: .* sum to .* could matter"):
            build(row, discount)
        assert build(row, 0.9).discount == 0.9


@pytest.mark.parametrize("width", [2, 3, 10, 100])
@pytest.mark.parametrize(
    "form", ["%.6f", "%.8f", "%.10f", "%.6g", "%.9g", "float32", "float32 text"]
)
def test_whole_tables_of_rounded_rows_pass(width, form, tmp_path):
    rows = np.random.default_rng(width).dirichlet(np.ones(width), 500)
    if "float32" in form:
        rows = rows.astype(np.float32)
        rows /= rows.sum(axis=1, keepdims=True)
    else:
        rows = np.char.mod(form, rows).astype(float)
    action, to = np.indices(rows.shape).reshape(2, -1)
    table = pl.DataFrame({"s": 0, "a": action, "to": to, "p": rows.ravel(), "r": 0})
    if "text" in form:
        table.write_csv(table := tmp_path / "model.csv")
    assert len(bm.read_model(table, discount=1).actions(0)) == 500


def test_one_incomplete_row_is_found_among_many_that_are_further_off_by_rounding():
    rows = np.full((30_000, 3), 0.33333)
    rows[20_000] = 0.5, 0.25, 0.25 - 1e-9
    with pytest.raises(bm.ModelError, match=r"action 20000: .* sum to 0\.999999999, not 1"):
        bm.MDP.from_pairs(rows, np.zeros(30_000), np.zeros(30_000, int), discount=1)


@every_builder
def test_a_cut_tail_is_refused_only_once_the_discount_makes_it_matter(build, tmp_path):
    row = stats.poisson(3).pmf(np.arange(16))  # 1.2e-7 is left out.
    build(row, 0.95).save(tmp_path / "model")
    mdp = bm.load(tmp_path / "model")
    policy = bm.solve(mdp, discount=0.99).policy
    for use in (
        lambda: dataclasses.replace(mdp, discount=1),
        lambda: bm.solve(mdp, discount=0.999999),
        lambda: bm.solve(mdp, criterion="average"),
        lambda: bm.evaluate(mdp, policy, criterion="average"),
        lambda: bm.grade(mdp, policy, discount=1),
        lambda: bm.learn(mdp, steps=10, discount=1),
    ):
        with pytest.raises(bm.ModelError, match=r"sum to 0\.99999987.* could matter"):
            use()


def test_scipys_own_rounding_passes():
    wide = stats.poisson(20_000)
    mdp = bm.MDP.from_step(lambda s, a, draw: (0, draw(wide)), start=0, actions=[0], discount=1)
    assert mdp.transitions.reward[0] == pytest.approx(20_000)
