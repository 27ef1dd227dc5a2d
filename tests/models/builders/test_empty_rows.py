"""A reward on a row of zeros is refused wherever "collect and stop" would give another answer."""

import numpy as np
import pytest
import scipy.sparse

import bellmark as bm

WAIT_OR_SELL = np.array([[[0.5, 0.5], [0, 0]], [[0.5, 0.5], [0, 0]]])
TO_THE_GOAL = np.array([[[0, 1.0]], [[0, 0]]])


def by_pair(transitions, rewards, **options):
    return bm.MDP.from_arrays(transitions, rewards, "sas", **options)


def by_next_state(transitions, rewards, **options):
    rewards = np.repeat(np.array(rewards, float)[:, :, None], len(rewards), axis=2)
    return bm.MDP.from_arrays(transitions, rewards, "sas", **options)


def by_sparse_matrices(transitions, rewards, **options):
    matrices = [scipy.sparse.csr_array(matrix) for matrix in transitions.transpose(1, 0, 2)]
    rewards = [scipy.sparse.csr_array(np.c_[r, r]) for r in np.array(rewards, float).T]
    return bm.MDP.from_arrays(matrices, rewards, "ass", **options)


def by_shuffled_rows(transitions, rewards, **options):
    state, action = np.indices(transitions.shape[:2]).reshape(2, -1)[:, ::-1]
    rows, rewards = transitions[state, action], np.array(rewards)[state, action]
    return bm.MDP.from_pairs(rows, rewards, state, actions=action, **options)


every_form = pytest.mark.parametrize(
    "build", [by_pair, by_next_state, by_sparse_matrices, by_shuffled_rows]
)


@every_form
@pytest.mark.parametrize("reward", [200, 1e-9, -0.5, -5])
def test_a_reward_that_could_be_worth_stopping_for_is_refused(build, reward):
    with pytest.raises(bm.ModelError, match=r"state 1, action 1: .* all zero.* reward -inf"):
        build(WAIT_OR_SELL, [[-1, 0], [-1, reward]], discount=0.9)


@every_form
@pytest.mark.parametrize("reward", [1, -1, -1e10])
def test_a_reward_in_a_state_with_no_action_is_refused_unless_it_is_called_terminal(build, reward):
    with pytest.raises(bm.ModelError, match=r"state 1, action 0: .* list it in terminal="):
        build(TO_THE_GOAL, [[-0.04], [reward]], discount=1)
    assert build(TO_THE_GOAL, [[-0.04], [reward]], discount=1, terminal=[1]).actions(1) == []


@every_form
@pytest.mark.parametrize(
    ("reward", "discount"), [(0, 1), (-np.inf, 1), (np.nan, 1), (-1e9, 1), (-999, 0.99), (-1, 1)]
)
def test_a_placeholder_or_the_states_own_reward_leaves_the_action_out(build, reward, discount):
    mdp = build(WAIT_OR_SELL, [[-1, reward], [-1, reward]], discount=discount)
    assert mdp.actions(0) == mdp.actions(1) == [0]


def test_rewards_by_state_and_by_arrival_are_paid_by_the_other_actions():
    assert bm.solve(by_pair(WAIT_OR_SELL, [1, 3], discount=0.5)).value == pytest.approx(4)
    on_arrival = np.tile([0, 7], (2, 1, 1))
    assert bm.solve(by_pair(TO_THE_GOAL, on_arrival, discount=1)).value == 7


@pytest.mark.parametrize("use", [{"discount": 0.99}, {"criterion": "average"}])
def test_a_penalty_is_doubted_again_when_the_discount_changes(use):
    mdp = by_pair(WAIT_OR_SELL, [[-1, -50], [-1, -60]], discount=0.9)
    assert bm.solve(mdp).value == pytest.approx(-10)
    with pytest.raises(bm.ModelError, match=r"state 0, action 1: .* -50, which could matter"):
        bm.solve(mdp, **use)


def test_an_accepted_model_has_the_same_optimum_however_its_empty_rows_are_read():
    rng, accepted = np.random.default_rng(0), 0
    for _ in range(60):
        transitions, rewards = rng.dirichlet(np.ones(3), (3, 2)), rng.normal(size=(3, 2))
        transitions[0, 1], rewards[0, 1] = 0, rng.normal(scale=10)
        try:
            left_out = by_pair(transitions, rewards, discount=0.9, start=0)
        except bm.ModelError:
            continue
        accepted += 1
        padded = np.pad(transitions, [(0, 1), (0, 0), (0, 1)])
        padded[0, 1, 3] = 1
        stops = by_pair(padded, np.pad(rewards, [(0, 1), (0, 0)]), discount=0.9, start=0)
        assert bm.solve(left_out).value == pytest.approx(bm.solve(stops).value)
    assert 10 < accepted < 50


def test_a_listed_outcome_with_no_probability_is_refused():
    table = {"s": [0, 0], "a": ["wait", "sell"], "to": [0, 0], "p": [1, 0], "r": [-1, 100]}
    with pytest.raises(bm.ModelError, match="state 0, action 'sell': probabilities sum to 0"):
        bm.read_model(table, discount=0.9)
