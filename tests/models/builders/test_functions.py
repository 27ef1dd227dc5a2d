import itertools
from fractions import Fraction

import numpy as np
import pytest

import bellmark as bm
from bellmark.models.builders import limits


def build(row=((1, "end", 0),), actions=("go",), start="here", **options):
    return bm.MDP.from_function(
        lambda state, action: row,
        start=start,
        actions=lambda state: [] if state == "end" else actions,
        **{"discount": 1, **options},
    )


def test_states_are_found_from_the_start_and_terminal_ones_are_not_asked():
    def outcomes(state, action):
        assert state < 3
        yield Fraction(1, 2), state + action, 1
        yield 0, "impossible", 0
        yield 0.5, state, 0

    mdp = bm.MDP.from_function(
        outcomes, start={0: 0.25, 2: 0.75}, actions=lambda s: np.arange(1, 4 - s), discount=1
    )
    assert (list(mdp.states), mdp.start.tolist()) == ([0, 2, 1, 3], [0.25, 0.75, 0, 0])
    assert [mdp.actions(state) for state in range(4)] == [[1, 2, 3], [1, 2], [1], []]


def test_a_successor_listed_twice_keeps_both_rewards():
    mdp = build([(0.25, "end", 4), (0.75, "end", 0)])
    assert mdp.outcomes("here", "go") == [(0.25, "end", 4), (0.75, "end", 0)]
    assert (mdp.transitions.matrix(2).toarray().tolist(), mdp.transitions.reward) == ([[0, 1]], 1)


def test_thirds_typed_as_decimals_are_normalised():
    assert build([(0.333333, "end", 1)] * 3).transitions.reward == pytest.approx(1, abs=1e-15)


def test_a_set_of_actions_has_the_same_order_in_every_process():
    assert build(actions=set("dcba")).actions("here") == list("abcd")


def test_a_list_of_actions_that_is_reused_is_read_each_time():
    shared = []

    def actions(state):
        shared[:] = range(state)
        return shared

    mdp = bm.MDP.from_function(lambda s, a: [(1, a, 0)], start=2, actions=actions, discount=1)
    assert [mdp.actions(state) for state in range(3)] == [[], [0], [0, 1]]


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ([(0.999, "end", 0)], "sum to 0.999"),
        ([(1.001, "end", 0)], "sum to 1.001"),
        ([], "sum to 0"),
        ([(1.5, "end", 0), (-0.5, "end", 0)], "probability is -0.5"),
        ([(np.nan, "end", 0)], "probability is nan"),
        ([(1, "end", np.nan)], "reward is nan"),
        ([(1, "end", -np.inf)], "reward is -inf"),
        ([(None, "end", 0)], "probability None is not a number"),
        ([(1, "end", None)], "reward None is not a number"),
        ([("end", 1, 0)], "probability 'end' is not a number"),
        ([(1, [0, 1], 0)], r"next state \[0, 1\] is not hashable"),
        ([(1, (0, np.zeros(2)), 0)], "is not hashable"),
        ([(1, "end")], r"triples, but one is \(1, 'end'\)"),
        ([(1, "end", 0, True)], "triples, but one is"),
        ((1, "end", 0), "triples, but one is 1"),
        (None, "triples, not None"),
    ],
)
def test_faulty_outcomes_are_refused_by_name(row, fault):
    with pytest.raises(bm.ModelError, match=f"state 'here', action 'go': .*{fault}"):
        build(row)


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"actions": None}, "state 'here': actions gave None"),
        ({"actions": 4}, "state 'here': actions gave 4"),
        ({"actions": [1, 2, 1]}, "state 'here', action 1 is listed twice"),
        ({"actions": [[1]]}, r"action \[1\] is not hashable"),
        ({"start": [0, 0]}, r"start \[0, 0\] is not hashable"),
        ({"start": {}}, "start names no state"),
        ({"discount": 1.5}, "discount"),
        ({"discount": np.nan}, "discount"),
    ],
)
def test_other_faults_are_refused_by_name(options, fault):
    with pytest.raises(bm.ModelError, match=fault):
        build(**options)


def test_an_error_in_the_users_function_stays_their_own():
    def outcomes(state, action):
        yield 1, state, int("x")

    with pytest.raises(ValueError, match="invalid literal"):
        bm.MDP.from_function(outcomes, start=0, actions=[0], discount=1)


def test_endless_generators_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "FEWEST_STATES", 5_000)
    with pytest.raises(bm.ModelError, match="action 'go': its outcomes seem never to end"):
        build(((0.5**k, "end", k) for k in itertools.count(1)), max_states=10)
    with pytest.raises(bm.ModelError, match="state 'here': its actions seem never to end"):
        build(actions=itertools.count(), max_states=10)


@pytest.mark.parametrize("limit", ["max_states", "max_transitions"])
def test_a_counter_is_refused_with_the_limit_and_late_states(limit):
    with pytest.raises(bm.ModelError, match=rf"than 5,000 .*\('day', \d{{4}}\).*raise {limit}="):
        bm.MDP.from_function(
            lambda state, _: [(1, ("day", state[1] + 1), 0)],
            start=("day", 0),
            actions=["wait"],
            discount=1,
            **{limit: 5_000},
        )


def test_a_state_that_keeps_its_whole_history_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "BYTES_PER_STATE", 5)
    with pytest.raises(bm.ModelError, match="very large states"):
        bm.MDP.from_function(lambda s, a: [(1, s + a, 0)], start="", actions="a", discount=1)
