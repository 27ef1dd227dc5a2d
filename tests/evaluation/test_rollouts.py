import dataclasses
import math
import signal
import threading

import gymnasium
import numpy as np
import pytest

import bellmark as bm
from bellmark.evaluation.estimates import whole_game_score

POLE, MONKEY = bm.problems.cart_pole(), bm.problems.swingy_monkey()
LAKE = gymnasium.make("FrozenLake-v1")


def balance(seen):
    return seen[2] + seen[3] > 0


def survive(score, action, rng, risk):
    return score + 1, 1.0, rng.random() < risk


def always_first(seen):
    return 0


def survival_game(risk):
    return bm.Simulator(
        lambda rng, risk: 0, survive, actions=1, discount=0.5, score=lambda s: s, parameters=risk
    )


def test_a_game_that_is_often_cut_off_gets_its_whole_score():
    result = bm.evaluate(survival_game(0.01), always_first, episodes=1000, step_limit=50)
    assert 550 < result.cut_off < 660
    assert result.interval.low < 100 < result.interval.high < 140
    assert result.mean_return == pytest.approx(100 * (1 - 0.99**50), rel=0.05)
    assert "within 50 steps" in repr(result)


def test_a_discount_shows_beside_the_score():
    result = bm.evaluate(survival_game(0.0), always_first, episodes=2, step_limit=3, discount=0.1)
    assert result.discounted_return == pytest.approx(1.11)


def test_a_game_that_never_ends_gets_only_a_bound():
    result = bm.grade(survival_game(0.0), always_first, episodes=10, step_limit=100)
    assert result.cut_off == result.episodes == 10
    assert 100 < result.mean_score == result.interval.low
    assert (result.interval.high, result.gap) == (math.inf, None)
    assert "at least" in repr(result)


@pytest.mark.parametrize(("early_risk", "limit"), [(0, 30), (0, 300), (0.5, 100), (0, 10**6)])
def test_score_intervals_cover_the_truth(early_risk, limit):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        lives = np.where(rng.random(200) < early_risk, 1, rng.geometric(0.01, 200))
        scores, cut_off, late = np.minimum(lives, limit), lives > limit, limit // 10
        exposure, deaths = np.maximum(scores - late, 0).sum(), ((scores > late) & ~cut_off).sum()
        low, high = whole_game_score(scores, cut_off, exposure, deaths)
        covered += low <= early_risk + (1 - early_risk) * 100 <= high
    assert covered >= 0.92 * 400


def test_the_value_is_the_discounted_return_where_there_is_no_score():
    result = bm.evaluate(POLE, lambda seen: seen[2] + seen[3] > 0, episodes=3, step_limit=20)
    assert result.value == pytest.approx((1 - 0.99**20) / 0.01)
    assert (result.mean_return, result.mean_score, result.steps) == (20, None, 60)


@pytest.mark.compiled
def test_python_plays_the_same_games_as_compiled_code():
    weights = {"angle": 1.0}

    def uncompilable(seen):
        return seen[2] * weights["angle"] + seen[3] > 0

    results = [
        bm.evaluate(POLE, balance, episodes=20, seed=3),
        bm.evaluate(dataclasses.replace(POLE, compiled=False), balance, episodes=20, seed=3),
        bm.evaluate(POLE, uncompilable, episodes=20, seed=3),
    ]
    assert len({result.steps for result in results}) == 1
    assert ["plain Python" in result.note for result in results] == [False, False, True]


@pytest.mark.compiled
def test_a_random_policy_is_played_and_not_taken_for_a_fixed_one():
    result = bm.grade(bm.problems.swingy_monkey(), lambda seen: np.random.rand() < 0.1)
    assert "global random stream" in result.note
    assert result.mean_score < 2 < 1e8 < result.gap


@pytest.mark.skipif(
    signal.getsignal(signal.SIGINT) is not signal.default_int_handler, reason="Ctrl-C is ignored"
)
def test_ctrl_c_stops_play():
    bm.evaluate(POLE, balance, episodes=1)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        bm.evaluate(POLE, balance, episodes=10**12)


def test_a_budget_of_steps_ends_with_a_whole_game():
    result = bm.evaluate(bm.problems.mountain_car(), always_first, steps=1100)
    assert (result.episodes, result.steps) == (6, 1200)


def test_an_environment_with_a_table_is_graded_exactly_unless_play_is_asked_for():
    env = gymnasium.make("FrozenLake-v1")
    policy = bm.solve(env, discount=0.9).policy
    grade = bm.grade(env, policy, discount=0.9)
    assert grade.gap < 1e-9
    played = [bm.evaluate(env, dict(policy), discount=0.9, episodes=500) for _ in range(2)]
    assert played[0].interval == played[1].interval
    assert played[0].interval.low < grade.value < played[0].interval.high


def test_environments_without_a_table_are_played():
    blackjack = bm.evaluate(gymnasium.make("Blackjack-v1"), lambda s: s[0] < 17, episodes=1000)
    assert blackjack.return_interval.low < -0.076 < blackjack.return_interval.high
    monkey = bm.evaluate(bm.to_gymnasium(bm.problems.swingy_monkey()), always_first, episodes=3)
    assert (monkey.mean_score, monkey.mean_return) == (0, -10)


def test_an_environment_that_never_ends_is_cut_off():
    env = gymnasium.wrappers.TransformReward(gymnasium.make("CliffWalking-v1"), abs)
    result = bm.evaluate(env, always_first, steps=100, step_limit=50)
    assert (result.cut_off, result.mean_return) == (2, 50)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: bm.evaluate(POLE, lambda seen: 2), bm.ModelError, "does not have"),
        (lambda: bm.evaluate(POLE, lambda seen: None), bm.ModelError, "does not have: None"),
        (lambda: bm.evaluate(POLE, {}), bm.ModelError, "no action for"),
        (lambda: bm.evaluate(POLE, 3), bm.ModelError, "function or a mapping"),
        (lambda: bm.evaluate(POLE, balance, episodes=0), bm.SettingError, "episodes"),
        (lambda: bm.evaluate(POLE, balance, criterion="average"), bm.SettingError, "criterion"),
        (lambda: bm.evaluate(POLE, balance, epsiodes=None), TypeError, "epsiodes"),
        (lambda: bm.evaluate(POLE, lambda seen: {0: 0.5}), bm.ModelError, "sum to 1"),
        (lambda: bm.solve(MONKEY, "auto", None, 10), bm.SettingError, "horizon=10"),
        (lambda: bm.solve(MONKEY, "auto", None, None, "average"), bm.SettingError, "criterion"),
        (lambda: bm.solve(MONKEY, discount=0.5), bm.SettingError, "discount"),
        (lambda: bm.grade(MONKEY, always_first, discount=0.5), bm.SettingError, "discount"),
        (lambda: bm.grade(LAKE, always_first, labels=True), bm.SettingError, "labels"),
        (lambda: bm.solve(POLE), bm.ModelError, r"bm\.learn"),
        (lambda: bm.solve(gymnasium.make("CartPole-v1")), bm.ModelError, r"bm\.learn"),
        (lambda: bm.solve(gymnasium.make("FrozenLake-v1")), bm.SettingError, "discount"),
    ],
)
def test_faults_are_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()
