"""How often each arm of a bandit is pulled, against the closed form."""

import math

import numpy as np
import pytest

import bellmark as bm

PAYS = {"a": 0.0, "b": 1.0, "c": 2.0}
BANDIT = bm.MDP.from_function(
    lambda state, arm: [(1, "end", PAYS[arm])],
    start="play",
    actions=lambda state: PAYS if state == "play" else [],
    discount=1,
)


def pulls(exploration, steps, **settings):
    learner = bm.QLearning(exploration=exploration, **{"step_size": 0, **settings})
    return list(bm.learn(BANDIT, learner, steps=steps, seed=0).visits["play"].values())


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("exploration", "shares"),
    [
        (bm.Greedy(), [0, 0, 1]),
        (bm.EpsilonGreedy(0.3), [0.1, 0.1, 0.8]),
        (bm.EpsilonGreedy(0.5, weights={"c": 0, "a": 1, "b": 4}), [0.1, 0.4, 0.5]),
        (bm.EpsilonGreedy(0, weights=[1, 1, 0], explore_unknown=True), [0.5, 0.5, 0]),
        (bm.Softmax(2), np.exp([0, 0.5, 1]) / np.exp([0, 0.5, 1]).sum()),
        (bm.Softmax(0), [0, 0, 1]),
        (bm.Softmax(1e-3), [0, 0, 1]),
    ],
    ids=str,
)
def test_shares(exploration, shares):
    counts = pulls(exploration, 4000, initial_value=lambda state, arm: PAYS[arm])
    assert np.divide(counts, 4000) == pytest.approx(shares, abs=0.025)


def test_a_state_is_unknown_only_until_a_value_moves():
    exploration = bm.EpsilonGreedy(0, weights=[0, 1, 0], explore_unknown=True)
    assert pulls(exploration, 50, step_size=1, initial_value=1.5, ties="first") == [1, 1, 48]


def test_upper_confidence():
    counts = [1, 1, 1]
    for total in range(3, 200):
        bounds = [
            pay + 3 * math.sqrt(math.log(total) / n)
            for pay, n in zip(PAYS.values(), counts, strict=True)
        ]
        counts[np.argmax(bounds)] += 1
    assert pulls(bm.UpperConfidence(3), 200, step_size=1) == counts


def test_weights_must_fit_the_actions():
    with pytest.raises(bm.SettingError, match="one number for each action"):
        pulls(bm.EpsilonGreedy(weights=[1, 1]), 1)
