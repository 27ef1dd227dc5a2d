import math

import numpy as np
import pytest

import bellmark as bm
from tests.learning.experience import ACTIONS, STATES, Diary


@pytest.mark.parametrize(
    ("schedule", "values"),
    [
        (bm.Constant(1.4), [1.4, 1.4, 1.4]),
        (bm.Geometric(0.8, 0.5, floor=0.01), [0.8, 0.1, 0.01]),
        (bm.Exponential(2, scale=3), [2, 2 / math.e, 2 * math.exp(-33)]),
        (bm.Linear(1, 0.2, duration=4), [1, 0.4, 0.2]),
        (bm.Power(0.5), [1, 0.5, 0.1]),
        (bm.Power(1, start=2, scale=3, floor=0.1), [2, 1, 0.1]),
        (bm.Formula(lambda n: 1 + n % 2), [1, 2, 2]),
    ],
    ids=repr,
)
def test_formulas(schedule, values):
    assert [schedule(n) for n in (0, 3, 99)] == pytest.approx(values)


@pytest.mark.parametrize("over", ["steps", "episodes", "visits", "state_visits", "best_score"])
def test_each_count(over):
    env, (q, visits) = Diary(), np.zeros((2, STATES, ACTIONS))
    learner = bm.QLearning(step_size=bm.Power(0.5, over=over), discount=0)
    run = bm.learn(env, learner, episodes=30, seed=0)
    best_score = 0
    for episodes, episode in enumerate(env.episodes()):
        for step in episode:
            counts = {
                "steps": visits.sum(),
                "episodes": episodes,
                "visits": visits[step[:2]],
                "state_visits": visits[step.state].sum(),
                "best_score": best_score,
            }
            q[step[:2]] += (step.reward - q[step[:2]]) / math.sqrt(1 + counts[over])
            visits[step[:2]] += 1
        best_score = max(best_score, sum(step.reward for step in episode))
    np.testing.assert_allclose(run.q, q, atol=1e-9)


def test_a_users_schedule_runs_in_the_loop():
    mdp = bm.problems.egg_drop(floors=5)
    own, ours = (
        bm.learn(mdp, bm.QLearning(step_size=rate), steps=500, seed=0)
        for rate in (bm.Formula(lambda n: 1 / (n + 1), over="visits"), bm.Power(1))
    )
    np.testing.assert_allclose(own.q, ours.q)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bm.Geometric(1, 1.5), "ratio"),
        (lambda: bm.Sarsa(step_size=lambda n: 1 / n), "bm.Formula"),
        (lambda: bm.Linear(1, 0, 0), "duration"),
        (lambda: bm.Power(1, over="frames"), "'steps', 'episodes'"),
        (lambda: bm.EpsilonGreedy(bm.Linear(0, 2, 10)), "largest exploration rate"),
    ],
)
def test_bad_schedules_are_named(call, message):
    with pytest.raises(bm.SettingError, match=message):
        call()


def test_settings_print_as_the_call_that_makes_them():
    learner = bm.Sarsa(step_size=bm.Power(1), exploration=bm.EpsilonGreedy(0.05))
    assert repr(learner) == "Sarsa(step_size=Power(power=1), exploration=EpsilonGreedy(rate=0.05))"
