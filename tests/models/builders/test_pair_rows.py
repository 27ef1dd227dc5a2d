import numpy as np
import pytest
import scipy.sparse

import bellmark as bm

ROWS = [[0.5, 0.5], [0, 1], [1, 0]]


def build(rows=ROWS, rewards=(5, 10, -1), states=(0, 0, 1), **options):
    return bm.MDP.from_pairs(rows, rewards, states, discount=0.9, **options)


@pytest.mark.parametrize(
    "form", [np.array, scipy.sparse.csr_matrix, scipy.sparse.csr_array, scipy.sparse.coo_array]
)
def test_every_form_gives_the_same_model(form):
    mdp = build(form(ROWS))
    assert mdp.outcomes(0, 0) == [(0.5, 0, 5), (0.5, 1, 5)]
    assert (mdp.actions(0), mdp.actions(1), mdp.start.tolist()) == ([0, 1], [0], [0.5, 0.5])


def test_the_callers_arrays_are_neither_changed_nor_shared():
    rows, rewards = scipy.sparse.csr_array([[0.333333] * 3] * 3), np.zeros(3)
    mdp = build(rows, rewards, [0, 1, 2])
    assert set(rows.data) == {0.333333}
    rows.indices[:], rewards[:] = 0, 7
    assert mdp.outcomes(0, 0) == [(pytest.approx(1 / 3, abs=1e-15), s, 0) for s in range(3)]


def test_float32_rows_are_normalised():
    rows = np.random.default_rng(0).dirichlet(np.ones(500), 500).astype(np.float32)
    mdp = build(rows, np.zeros(500), np.arange(500))
    assert mdp.transitions.matrix(500).sum(axis=1) == pytest.approx(1, abs=1e-13)


@pytest.mark.parametrize("actions", [None, [0, 0, 1], ["a", "a", "b"], [-5, -5, 10**12]])
def test_pairs_out_of_order_are_sorted(actions):
    mdp = build(states=[1, 0, 1], actions=actions)
    first, _, second = actions or [0, 0, 1]
    assert mdp.actions(1) == [first, second]
    assert (mdp.outcomes(0, first), mdp.outcomes(1, second)) == ([(1, 1, 10)], [(1, 0, -1)])


def test_a_pair_listed_twice_is_refused():
    with pytest.raises(bm.ModelError, match="state 1, action 'a' is listed twice, in rows 0 and 2"):
        build(states=[1, 0, 1], actions=["a", "a", "a"])


def test_zero_rows_and_minus_infinity_are_unavailable():
    stored_zero = scipy.sparse.csr_array(([0.0, 1, 1], [0, 1, 0], [0, 1, 2, 3]))
    assert build(stored_zero, [0, 10, -1]).actions(0) == [1]
    assert build(rewards=[-np.inf, 0, 0]).actions(0) == [1]
    assert build(rewards=[[0, -np.inf], [-np.inf, 0], [0, 0]]).actions(0) == [1]


def test_a_state_that_forbids_every_action_is_no_free_exit():
    with pytest.raises(bm.ModelError, match="state 1: every action has the reward -inf"):
        build(rewards=[0, 0, -np.inf])


@pytest.mark.parametrize("terminal", [[1], {1}, 1, np.array([False, True])])
def test_terminal_states_lose_their_rows(terminal):
    mdp = build(rewards=[0, 0, np.nan], terminal=terminal)
    assert (mdp.actions(1), mdp.start.tolist()) == ([], [1, 0])


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_rewards_may_depend_on_the_successor(form):
    mdp = build(rewards=form([[2, 0], [9, 3], [4, 9]]), states=[1, 0, 0])
    assert mdp.outcomes(1, 0) == [(0.5, 0, 2), (0.5, 1, 0)]
    assert mdp.transitions.reward.tolist() == [3, 4, 1]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"rows": [[1, 0], [0.999, 0], [1, 0]]}, "state 0, action 1: .* sum to 0.999"),
        ({"rows": [[1, 0], [1.001, 0], [1, 0]]}, "state 0, action 1: .* sum to 1.001"),
        ({"rows": [[1, 0], [1, 0], [1.2, -0.2]]}, "state 1, action 0: a probability is -0.2"),
        ({"rows": [[1, 0], [1, 0], [1, np.nan]]}, "state 1, action 0: a probability is nan"),
        ({"rewards": [0, np.nan, 0]}, "state 0, action 1: the reward is nan"),
        (
            {"rows": scipy.sparse.csr_array(([1.0] * 3, [0, 7, 0], [0, 1, 2, 3]), shape=(3, 2))},
            "state 0, action 1: successor 7",
        ),
        ({"rows": [0.5, 0.5]}, "must be a matrix"),
        ({"rows": [[1], [0, 1]]}, "array of real numbers"),
        ({"rewards": [0, 0]}, r"rewards has shape \(2,\)"),
        ({"states": [0, 0, 2]}, "states holds 2"),
        ({"states": [0, 0.5, 1]}, "state indices, not 0.5"),
        ({"actions": [0, 1]}, "actions has shape"),
        ({"actions": [[0], [1], [0]]}, "hashable"),
        ({"terminal": [-1]}, "terminal holds -1"),
        ({"terminal": [True]}, "1 flags"),
        ({"start": 2}, "start 2 is not a state"),
        ({"start": [0.5, 0.4]}, "sum to 0.9"),
        ({"start": {0: 1.5, 1: -0.5}}, "state 1 the probability -0.5"),
    ],
)
def test_faults_are_refused_by_name(fault, message):
    with pytest.raises(bm.ModelError, match=message):
        build(**fault)


def test_a_state_with_no_pair_is_pointed_out():
    arrays = np.eye(4)[[2, 3]], [-1, -2], [0, 1]
    with pytest.warns(UserWarning, match="2, 3 have no rows"):
        bm.MDP.from_pairs(*arrays, discount=0.9)
    with pytest.raises(bm.ModelError, match="no rows for 3"):
        bm.MDP.from_pairs(*arrays, discount=0.9, terminal=[2])
