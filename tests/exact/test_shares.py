"""Where a policy spends its time, against dense linear algebra and closed forms."""

import numpy as np
import pytest
from scipy import sparse

import bellmark as bm
from bellmark.exact.chains import shares
from benchmarks.oracle import awkward_model


def chain(moves, start=None, rewards=None):
    moves = sparse.csr_array(moves)
    size = moves.shape[0]
    rewards = np.ones(size) if rewards is None else rewards
    mdp = bm.MDP.from_pairs(moves, rewards, range(size), discount=0.5, start=start)
    return bm.evaluate(mdp, [0] * size)


def walk(side, energy):
    """Metropolis's walk on a square, and the shares that it is built to have."""
    row, column = np.divmod(np.arange(side**2), side)
    height = energy(row / side, column / side)
    steps = (1, 0), (-1, 0), (0, 1), (0, -1)
    to = np.transpose(
        [np.ravel_multi_index((row + a, column + b), (side, side), "clip") for a, b in steps]
    )
    chances = 0.2 * np.minimum(1, np.exp(height[:, None] - height[to]))
    moves = sparse.csr_array((chances.ravel(), (np.arange(side**2).repeat(4), to.ravel())))
    return moves + sparse.diags(1 - chances.sum(1)), np.exp(-height) / np.exp(-height).sum()


def dense(played):
    mdp, moves = played.mdp, np.diag(1.0 * played.mdp.pairs.terminal)
    rewards = mdp.pairs.by_state(played.policy.chances * mdp.transitions.reward)
    rows = played.policy.chances[:, None] * mdp.transitions.matrix(len(moves)).toarray()
    np.add.at(moves, mdp.pairs.state, rows)
    limit = (moves + np.eye(len(moves))) / 2
    for _ in range(150):
        limit = limit @ limit
        limit /= limit.sum(1, keepdims=True)
    return moves, limit, rewards


@pytest.mark.parametrize("seed", range(40))
def test_shares_cohorts_and_biases_match_dense_algebra(seed):
    mdp = awkward_model(seed, discount=0.9)
    played = bm.solve(mdp, criterion="average")
    moves, limit, rewards = dense(played)
    assert np.allclose(played.stationary, mdp.start @ limit, rtol=1e-8, atol=1e-15)
    for step in 3, 4, 0:
        expected = mdp.start @ np.linalg.matrix_power(moves, step)
        assert np.allclose(played.occupancy(step), expected, rtol=1e-12, atol=0)
    bias = np.asarray(played.bias)
    size = 1e-7 * (np.abs(bias).max() + np.abs(rewards).max())
    assert np.abs(rewards - limit @ rewards + moves @ bias - bias).max() <= size
    assert np.abs(limit @ bias).max() <= size


def test_hillier_and_liebermans_machine(model):
    def go(cost, *chances):
        return [(chance, at, -cost) for at, chance in enumerate(chances) if chance]

    machine = {
        0: {"run": go(0, 0, 7 / 8, 1 / 16, 1 / 16)},
        1: {"run": go(1000, 0, 3 / 4, 1 / 8, 1 / 8), "replace": go(6000, 1)},
        2: {"run": go(3000, 0, 0, 0.5, 0.5), "overhaul": go(4000, 0, 1), "replace": go(6000, 1)},
        3: {"replace": go(6000, 1)},
    }
    best = bm.solve(model(machine, 0.9), criterion="average")
    assert dict(best.stationary) == pytest.approx({0: 2 / 21, 1: 5 / 7, 2: 2 / 21, 3: 2 / 21})
    is_down = lambda state, action: action != "run"  # noqa: E731
    down = bm.evaluate(best.mdp, best.policy, criterion="average", reward=is_down)
    assert down.value == pytest.approx(4 / 21)


def test_a_cycle_shares_its_time_evenly_though_its_cohort_never_settles():
    played = chain(np.roll(np.eye(3), 1, axis=1), start=0)
    assert np.allclose(played.stationary, 1 / 3)
    assert played.occupancy(1000)[1] == 1


@pytest.mark.parametrize("up", [0.001, 0.999])
def test_tiny_shares_keep_their_digits(up):
    moves = sparse.diags([[up] * 399, [1 - up] * 399, [1 - up] + [0] * 398 + [up]], [1, -1, 0])
    found = np.asarray(chain(moves).stationary)[:: 1 if up < 0.5 else -1]
    assert np.allclose(found[:90], (998 / 999) * (1 / 999) ** np.arange(90), rtol=1e-9, atol=0)


def test_far_jumps_back_are_eliminated_too():
    ages = np.arange(300)
    to = np.c_[np.minimum(ages + 1, 299), np.maximum(ages - 1, 0), 0 * ages, ages // 2]
    played = chain((np.tile([0.9, 0.08, 0.01, 0.01], 300), (ages.repeat(4), to.ravel())))
    found = np.asarray(played.stationary)
    assert np.allclose(found @ played.mdp.to_pairs()[0], found, rtol=1e-13, atol=0)
    assert found.sum() == pytest.approx(1)


def test_sweeps_are_not_fooled_by_regimes_that_seldom_change(monkeypatch):
    monkeypatch.setattr(shares, "CHEAP", -1e9)
    rng = np.random.default_rng(0)
    blocks = [rng.dirichlet(np.ones(15), 15) for _ in range(2)]
    moves = sparse.block_diag(blocks).toarray()
    apart = chain(moves, start=0)
    assert np.allclose(apart.stationary, dense(apart)[1][0], rtol=1e-9, atol=0)
    moves[:15, 20], moves[15:, 3] = 1e-20, 3e-20
    assert np.asarray(chain(moves).stationary)[:15].sum() == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("side", "energy"),
    [
        (12, lambda x, y: 9 * x + 3 * y),
        (10, lambda x, y: 25 * np.cos(4 * np.pi * x) + x),
        pytest.param(40, lambda x, y: 40 * x + 3 * np.cos(9 * y), marks=pytest.mark.compiled),
        pytest.param(60, lambda x, y: 25 * np.cos(4 * np.pi * x) + x, marks=pytest.mark.compiled),
    ],
)
def test_wide_chains_are_balanced_or_else_eliminated(side, energy, monkeypatch):
    monkeypatch.setattr(shares, "CHEAP", -1e9)
    monkeypatch.setattr(shares, "AFFORDABLE", 0)
    monkeypatch.setattr(shares, "LONGEST_WALK", 10_000)
    moves, truth = walk(side, energy)
    played = chain(sparse.block_diag([moves, [[0, 1], [1, 0]], [[1]]]))
    expected = np.r_[truth * side**2, 1, 1, 1] / (side**2 + 3)
    assert np.abs(played.stationary - expected).sum() < 1e-9


def test_runs_stay_where_they_end_or_reach_the_target(model):
    mdp = model({"a": {"go": [(0.25, "end", 1), (0.75, "b", 0)]}, "b": {"go": ("a", 0)}})
    assert dict(bm.solve(mdp).stationary) == {"a": 0, "end": 1, "b": 0}
    stopped = bm.solve(mdp, criterion="reach", target={"b"})
    assert (
        dict(stopped.stationary) == dict(stopped.occupancy(9)) == {"a": 0, "end": 0.25, "b": 0.75}
    )


def test_a_plans_cohort_follows_each_steps_actions(model):
    mdp = model({"a": {"stay": ("a", 1), "sell": ("b", 5)}, "b": {"rest": ("b", 0)}})
    best = bm.solve(mdp, horizon=3)
    assert [best.occupancy(step)["a"] for step in range(4)] == [1, 1, 1, 0]
    with pytest.raises(bm.SettingError, match="from 0 to 3"):
        best.occupancy(4)
    with pytest.raises(bm.SettingError, match="no long run"):
        best.stationary  # noqa: B018
    with pytest.raises(bm.SettingError, match="average"):
        best.bias  # noqa: B018


def test_another_quantity_is_no_cost_and_may_come_in_any_form():
    shop = bm.problems.inventory(demand=1, capacity=3, largest_order=1, discount=0.5)
    always = lambda state: 1  # noqa: E731
    for orders in lambda state, order: order, {(state, 1): 1 for state in shop.states}:
        played = bm.evaluate(shop, always, reward=orders)
        assert (played.value, played.std, played.terms.is_cost) == (pytest.approx(2), 0, False)
    assert bm.evaluate(shop, always, reward=orders, episodes=5).value == pytest.approx(2)
    with pytest.raises(bm.ModelError, match=r"reward, state .*, action 0: the amount is nan"):
        bm.evaluate(shop, always, reward=lambda state, order: np.nan)
