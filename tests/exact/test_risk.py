"""The spread of the return, against every path of small models and against closed forms."""

import math
import pickle
from collections import defaultdict

import numpy as np
import pytest
from scipy import stats

import bellmark as bm
from bellmark.exact.risk import grid, sampling
from benchmarks.oracle import awkward_model

LEVELS = 0.0123, 0.2345, 0.5001, 0.9321


def every_path(mdp, choices, horizon, final):
    runs = [(state, 0.0, chance) for state, chance in zip(mdp.states, mdp.start, strict=True)]
    for step in range(horizon):
        runs = [
            (after, total + mdp.discount**step * paid, chance * share * p)
            for state, total, chance in runs
            for action, share in (choices(state, step) if mdp.actions(state) else {None: 1}).items()
            for p, after, paid in (
                [(1, state, 0)] if action is None else mdp.outcomes(state, action)
            )
        ]
    chances = defaultdict(float)
    for state, total, chance in runs:
        chances[total + mdp.discount**horizon * final.get(state, 0)] += chance
    return np.transpose(sorted(chances.items()))


def tail_mean(values, chances, level):
    return np.diff(np.minimum(np.cumsum(chances), level), prepend=0) @ values / level


@pytest.mark.parametrize("seed", range(40))
def test_spreads_and_quantiles_match_enumeration(seed):
    mdp, horizon = awkward_model(seed), 3
    size = np.abs(mdp.transitions.payments()).max()
    final = {state: size * (state - 1) for state in mdp.states if mdp.actions(state) and seed % 3}
    played = bm.solve(mdp, horizon=horizon, terminal_values=final)
    choices = lambda state, step: {played.policy(state, step): 1}  # noqa: E731
    if seed % 2:
        choices = lambda s, _=0: dict.fromkeys(mdp.actions(s), 1 / len(mdp.actions(s)))  # noqa: E731
        played = bm.evaluate(mdp, choices, horizon=horizon, terminal_values=final)
    values, chances = every_path(mdp, choices, horizon, final)
    close = lambda truth: pytest.approx(truth, rel=1e-9, abs=1e-12 * size)  # noqa: E731
    assert played.value == close(mean := chances @ values)
    assert played.std == close(math.sqrt(chances @ (values - mean) ** 2))
    for level in LEVELS:
        assert played.quantile(level) == close(values[np.argmax(np.cumsum(chances) >= level)])
        assert played.tail_mean(level) == close(tail_mean(values, chances, level))
    assert played.quantile(1) == close(values[-1])


@pytest.mark.parametrize("method", [grid.gridded, sampling.sampled])
@pytest.mark.parametrize("horizon", [None, 4])
def test_the_rougher_methods_keep_their_stated_errors(model, method, horizon, monkeypatch):
    monkeypatch.setattr(grid, "MOST", 512)
    monkeypatch.setattr(sampling, "MOST_RUNS", 2000)
    table = {
        "a": {0: [(0.3, "a", 1.1), (0.3, "b", -2.3), (0.4, "end", 0.7)]},
        "b": {0: [(0.5, "end", 5), (0.5, "c", math.pi)]},
        "c": {0: [(0.8, "end", -1), (0.2, "end", 9)]},
    }
    played = bm.evaluate(model(table, 0.8, {"a": 0.6, "b": 0.4}), lambda s: 0, horizon=horizon)
    found = method(played._process)
    for level in LEVELS:
        low, high = found.quantile(level)
        assert low <= played.quantile(level) <= high
        low, high = found.tail_mean(level, played.std)
        assert low <= played.tail_mean(level) <= high < low + played.std


@pytest.mark.compiled
def test_fair_bits_at_discount_one_half_are_uniform(model):
    played = bm.solve(model({0: {0: [(0.5, 0, 0), (0.5, 0, 1)]}}, 0.5))
    assert played.std == pytest.approx(2 / math.sqrt(12))
    for level in LEVELS:
        low, high = found = played.quantile_interval(level)
        assert low <= 2 * level <= high < low + 1e-3
        assert found.confidence == 1
        assert played.tail_mean(level) == pytest.approx(level, abs=1e-5)
    with pytest.warns(bm.ConvergenceWarning, match="too far out"):
        played.quantile(1e-20)


def test_an_undiscounted_wait_is_geometric(model):
    played = bm.solve(model({0: {0: [(0.5, 0, -1), (0.5, 1, -1)]}, 1: {0: (1, 0)}}))
    assert played.std == pytest.approx(stats.geom(0.5).std())
    assert [played.quantile(level) for level in (2**-10, 0.25, 0.26, 0.99)] == [-11, -3, -2, -1]
    assert played.tail_mean(0.25) == pytest.approx(-4)
    assert pickle.loads(pickle.dumps(played)).quantile(0.25) == -3


def test_other_criteria_spread_their_own_quantity(model):
    mdp = model(
        {
            0: {0: [(0.1, "trap", -1), (0.6, "goal", -2), (0.3, "goal", -5)]},
            "trap": {0: ("trap", -3)},
        }
    )
    for played in bm.solve(mdp), bm.solve(mdp, target={"goal"}, discount=0.5):
        assert (played.std, played.tail_mean(0.5)) == (math.inf, -math.inf)
        assert [played.quantile(level) for level in (0.1, 0.11, 0.5)] == [-math.inf, -5, -2]
    reach = bm.solve(mdp, criterion="reach", target={"goal"})
    assert (reach.std, reach.quantile(0.05), reach.quantile(0.5)) == (pytest.approx(0.3), 0, 1)
    average = bm.solve(mdp, criterion="average")
    assert (average.std, average.quantile(0.05)) == pytest.approx((0.9, -3))
    assert bm.solve(mdp, criterion="worst-case", discount=0.5).quantile(0.9) == -2


def test_a_fair_bet_for_ever_has_no_distribution(model):
    played = bm.solve(model({0: {0: [(0.5, 0, 1), (0.5, 0, -1)]}}))
    assert played.std == math.inf
    with pytest.raises(bm.ModelError, match="no limit"):
        played.quantile(0.5)


@pytest.mark.parametrize("level", [0, -0.1, 5, math.nan, "5%"])
def test_a_level_is_a_share(level):
    with pytest.raises(bm.SettingError, match="level must be"):
        bm.solve(bm.problems.forest()).quantile(level)
