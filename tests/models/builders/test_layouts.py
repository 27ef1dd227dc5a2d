import numpy as np
import pytest
from scipy import sparse

import bellmark as bm


def random_arrays(states, actions, seed=0):
    rng = np.random.default_rng(seed)
    weights = rng.random((states, actions, states)) * (rng.random((states, actions, states)) < 0.5)
    weights[..., 0] += 0.1
    return weights / weights.sum(axis=2, keepdims=True), rng.normal(size=weights.shape)


def per_action(form):
    return lambda sas: [form(sas[:, action]) for action in range(sas.shape[1])]


def object_array(sas):
    matrices = np.empty(sas.shape[1], dtype=object)
    matrices[:] = per_action(sparse.csr_matrix)(sas)
    return matrices


FORMS = [
    ("sas", lambda sas: sas),
    ("sas", lambda sas: sas.tolist()),
    ("sas", sparse.coo_array),
    ("sas", lambda sas: sparse.csr_matrix(sas.reshape(-1, len(sas)))),
    ("sas", lambda sas: [sparse.csr_array(by_state) for by_state in sas]),
    ("ass", lambda sas: sas.transpose(1, 0, 2)),
    ("ass", per_action(np.array)),
    ("ass", per_action(sparse.csr_matrix)),
    ("ass", per_action(sparse.csc_array)),
    ("ass", object_array),
    ("ass", lambda sas: sparse.vstack(per_action(sparse.csr_array)(sas))),
    ("ssa", lambda sas: sas.transpose(0, 2, 1)),
    ("ssa", lambda sas: sparse.coo_array(sas.transpose(0, 2, 1))),
]


@pytest.mark.parametrize("size", [(4, 2), (3, 3), (1, 1)])
@pytest.mark.parametrize(("layout", "form"), FORMS)
def test_every_form_gives_the_same_model(layout, form, size):
    chances, rewards = random_arrays(*size)
    mdp = bm.MDP.from_arrays(form(chances), form(rewards), layout=layout, discount=0.9)
    for state, action in np.ndindex(size):
        row = zip(chances[state, action], range(size[0]), rewards[state, action], strict=True)
        expected = [outcome for outcome in row if outcome[0]]
        np.testing.assert_allclose(mdp.outcomes(state, action), expected)


@pytest.mark.parametrize(("layout", "form"), FORMS)
def test_rewards_by_state_or_by_pair_are_the_same_in_every_layout(layout, form):
    chances = form(random_arrays(2, 2)[0])
    for rewards, expected in ([1, 2], [1, 1, 2, 2]), ([[1, 2], [3, 4]], [1, 2, 3, 4]):
        mdp = bm.MDP.from_arrays(chances, rewards, layout, discount=0.9)
        assert mdp.transitions.reward.tolist() == expected


def test_sparse_input_is_never_made_dense():
    stay = sparse.eye_array(200_000, format="csr")
    mdp = bm.MDP.from_arrays([stay, stay], [stay, 2 * stay], "ass", discount=0.9)
    assert mdp.outcomes(199_999, 1) == [(1, 199_999, 2)]


@pytest.mark.parametrize(
    ("layout", "sparse"), [("sas", 0), ("ass", 0), ("ssa", 0), ("sas", 1), ("ass", 1)]
)
def test_exported_arrays_read_back(layout, sparse):
    eggs = bm.problems.egg_drop(floors=4)
    arrays = eggs.to_arrays(layout, sparse=sparse)
    again = bm.MDP.from_arrays(*arrays, layout, discount=1, terminal=eggs.pairs.terminal)
    assert again.pairs.first.tolist() == eggs.pairs.first.tolist()
    assert again.transitions.reward == pytest.approx(eggs.transitions.reward)
    assert abs(again.transitions.matrix(10) - eggs.transitions.matrix(10)).max() < 1e-15


def test_exported_rows_all_sum_to_one():
    eggs = bm.problems.egg_drop(floors=4)
    assert eggs.to_arrays("sas")[0].sum(axis=2) == pytest.approx(1)
    rows, rewards, states, actions = eggs.to_pairs()
    assert rows.sum(axis=1) == pytest.approx(1)
    again = bm.MDP.from_pairs(rows, rewards, states, actions=actions, discount=1)
    solved = eggs.states.index("solved")
    assert again.outcomes(solved, 0) == [(1, solved, 0)]


def test_a_huge_dense_export_is_refused():
    with pytest.raises(bm.SettingError, match="to_pairs"):
        bm.problems.forest(20_000).to_arrays("sas")


@pytest.mark.parametrize(
    ("transitions", "rewards", "layout", "message"),
    [
        (np.ones((2, 3, 3)) / 3, np.ones(3), "sas", r"\(2, 3, 3\), but layout 'sas' means"),
        (np.ones((2, 3, 3)) / 3, np.ones((2, 3)), "ass", r"must be \(3,\), \(3, 2\)"),
        (np.ones((2, 3, 3)) / 3, np.ones((1, 3, 3)), "ass", r"shape \(1, 3, 3\)"),
        (np.ones((2, 3, 3)) / 3, np.ones(3), None, "layout must be"),
        ([sparse.eye_array(2)] * 2, np.ones(2), "ssa", "layout='ass'"),
        (np.eye(2), np.ones(2), "sas", r"shape \(2, 2\)"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(transitions, rewards, layout, message):
    with pytest.raises(bm.ModelError, match=message):
        bm.MDP.from_arrays(transitions, rewards, layout, discount=1)


def test_dense_rewards_may_be_shaped_like_stacked_transitions():
    moves = sparse.csr_array(np.full((4, 2), 0.5))
    mdp = bm.MDP.from_arrays(moves, np.arange(8).reshape(4, 2), "sas", discount=0.9)
    assert mdp.outcomes(1, 0) == [(0.5, 0, 4), (0.5, 1, 5)]
