import collections
import math

import numpy as np
import pytest

import bellmark as bm
from benchmarks import oracle

WALK = {
    "a": {"on": ("b", -1), "quit": ("end", -5)},
    "b": {"on": [(0.5, "end", -1), (0.5, "a", -1)], "quit": ("end", -5), "wait": ("b", 0)},
}


@pytest.fixture
def walk(model):
    return model(WALK)


def test_every_form_of_a_policy(walk, model):
    elsewhere = model({"c": {"on": ("b", 0)}} | WALK)
    forms = [
        {"a": "on", "b": "on"},
        {"a": "on", "b": {"on": 1, "quit": 0}, "end": None},
        collections.defaultdict(lambda: "on"),
        lambda state: {"a": "on", "b": "on"}[state],
        ["on", "on", None],
        [[1, 0, 0], [1, 0, 0], [0, 0, 0]],
        np.array([[1, 0, 0]] * 3),
        bm.FixedPolicy(walk.pairs, np.array([0, 2, -1])),
    ]
    for form in forms:
        assert bm.evaluate(walk, form).value == pytest.approx(-4)
    assert bm.evaluate(walk, bm.solve(elsewhere).policy).value == bm.solve(walk).value


def test_a_stochastic_policy(walk):
    # a = (-1 + b) / 2 - 5 / 2 and b = -1 + a / 2
    played = bm.evaluate(walk, {"a": {"on": 0.5, "quit": 0.5}, "b": "on"})
    assert abs(played.value + 14 / 3) <= played.error_bound < 1e-12
    assert dict(played.visits) == pytest.approx({"a": 4 / 3, "b": 2 / 3, "end": 1})
    assert played.episode_length == pytest.approx(2)
    assert "-4.66666667" in repr(played)


def test_visits_are_not_discounted(model):
    assert bm.evaluate(model(WALK, 0.5), lambda _: "on").episode_length == pytest.approx(4)


def test_a_policy_that_never_ends(walk):
    played = bm.evaluate(walk, {"a": "on", "b": "wait"})
    assert (played.value, played.episode_length) == (-1, math.inf)
    assert dict(played.visits) == {"a": 1, "b": math.inf, "end": 0}


def test_states_that_are_never_reached_may_be_left_out(walk):
    played = bm.evaluate(walk, {"a": "quit"})
    assert played.value == -5
    assert math.isnan(played.values["b"])
    assert bm.grade(walk, {"a": "quit"}).costliest()[0].loss == 4


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"a": "on"}, "no action for state 'b', which it reaches"),
        ({"a": "wait", "b": "on"}, "action 'wait' in state 'a', where the legal actions are 'on'"),
        (lambda _: "fly", "action 'fly' in state 'a'"),
        ({"A": "on"}, "'A', which is not a state"),
        ({"a": {"on": 0.5}, "b": "on"}, "state 'a': the policy's probabilities sum to 0.5"),
        ({"a": {"on": 0}, "b": "on"}, "no action for state 'a'"),
        ({"a": {"on": 2, "quit": -1}, "b": "on"}, "action 'quit': the policy's probability is -1"),
        ({"a": {"on": "all"}, "b": "on"}, "must be numbers"),
        (np.full((3, 3), 1 / 3), "action 'wait' in state 'a'"),
        (np.ones((3, 2)), r"shape \(3, 2\)"),
        (["on"], "1 rows, but there are 3 states"),
        (None, "not NoneType"),
    ],
)
def test_faulty_policies(walk, policy, message):
    with pytest.raises(bm.ModelError, match=message):
        bm.evaluate(walk, policy)


@pytest.mark.parametrize("seed", range(60))
def test_values_against_exact_arithmetic(seed):
    mdp = oracle.awkward_model(seed, discount=[1, 0.9][seed % 2])
    policy = next(oracle.policies(mdp))
    truth = oracle.policy_values(mdp, policy, "total")
    if any(value == math.inf or value != value for value in truth):
        with pytest.raises(bm.ModelError, match="the policy's total reward"):
            bm.evaluate(mdp, policy)
    else:
        played = bm.evaluate(mdp, policy)
        errors = zip(oracle.errors(played.values, truth), played.error_bounds.array, strict=True)
        assert all(error <= bound for error, bound in errors)
