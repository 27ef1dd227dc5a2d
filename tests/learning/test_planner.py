"""The default learner."""

import dataclasses

import gymnasium
import numpy as np
import pytest

import bellmark as bm
from bellmark.counting import counts
from bellmark.learning import defaults
from tests.learning.experience import Diary


def share_lost(mdp, steps, seed=0):
    grade = bm.grade(mdp, bm.learn(mdp, steps=steps, seed=seed, checkpoints=1).policy)
    return grade.gap / abs(grade.optimal_value)


def lake(name, discount):
    return bm.MDP.from_gymnasium(gymnasium.make(name), discount=discount)


def deep_sea(depth=12):
    """One costly path in 2**depth pays."""

    def swim(state, action):
        level, east = state
        goes_east = action == (level * 7 + east * 3 + level * east) % 5 % 2
        reward = goes_east * ((east == depth - 1) - 0.01 / depth)
        yield 1, (level + 1, east + 1 if goes_east else max(east - 1, 0)), reward

    return bm.MDP.from_function(
        swim, start=(0, 0), actions=lambda s: range(2 * (s[0] < depth)), discount=1
    )


def trap():
    """Hurrying risks a pit that never ends the episode."""

    def move(place, haste):
        risk = 1 if place == "pit" else (0, 0.05, 0.2)[haste]
        return [
            (risk, "pit", -1),
            (1 - risk, place if place == "pit" else place + 1 + 2 * haste, -1),
        ]

    return bm.MDP.from_function(
        move, start=0, actions=lambda s: range(3 * (s == "pit" or s < 20)), discount=0.95
    )


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("problem", "steps"),
    [
        (lambda: bm.problems.egg_drop(floors=25), 1e5),
        (lambda: bm.problems.egg_drop(floors=100), 1e7),
        (bm.problems.lawn_darts, 1e6),
        (bm.problems.river_swim, 1e5),
        (bm.problems.inventory, 1.5e5),
        (lambda: lake("FrozenLake8x8-v1", 0.99), 1e5),
        (lambda: lake("FrozenLake-v1", 1), 1e5),
        (lambda: lake("Taxi-v4", 0.99), 1e5),
        (deep_sea, 3e4),
        (trap, 1e5),
    ],
)
def test_it_nears_the_optimum_untuned(problem, steps):
    assert share_lost(problem(), steps) < 0.05


@pytest.mark.compiled
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, -10_000), (-1, 0)])
def test_the_unit_and_sign_of_rewards_do_not_matter(scale, shift):
    mdp = bm.problems.river_swim(states=4)
    rows = mdp.transitions
    rows = rows._replace(
        reward=rows.reward * scale + shift, outcome_reward=rows.outcome_reward * scale + shift
    )
    changed = dataclasses.replace(mdp, stored=rows)
    run = bm.learn(changed, steps=3000, seed=0, checkpoints=1)
    assert bm.grade(changed, run.policy).gap <= 1e-6 * abs(scale)


@pytest.mark.compiled
@pytest.mark.parametrize("penalty", [-1e10, -1e15])
def test_an_avoidable_penalty_leaves_the_other_states_plans_alone(penalty):
    """On a ring, running pays a little more than strolling, and jumping off is ruinous."""

    def move(place, action):
        if place == "ruin" or action == "jump":
            return [(1, "ruin", penalty)]
        return [(1, (place + 1) % 6, {"stroll": 1.0, "run": 1.01}[action])]

    mdp = bm.MDP.from_function(move, start=0, actions=["stroll", "run", "jump"], discount=0.9)
    run = bm.learn(mdp, steps=5000, seed=0, checkpoints=1)
    assert [run.policy[place] for place in range(6)] == ["run"] * 6
    assert run.values[0] == pytest.approx(10.1, abs=0.01)


@pytest.mark.compiled
def test_among_ties_its_policy_makes_progress():
    mdp = bm.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1", is_slippery=False), discount=1)
    assert share_lost(mdp, 2000) == pytest.approx(0)


def test_it_plans_on_what_it_counted():
    env = Diary(masked=True)
    run = bm.learn(env, episodes=150, seed=0, discount=0.5, action_mask=True)
    assert all(env.legal[step[:2]] for step in env.steps)
    for state, action in run.policy.items():
        targets = [
            step.reward + 0.5 * run.values[step.next_state] * (not step.terminated)
            for step in env.steps
            if step[:2] == (state, action)
        ]
        margin = 0.5 * np.std(targets) / np.sqrt(len(targets))
        assert run.values[state] == pytest.approx(np.mean(targets) - margin, abs=0.01)


def test_counts_stay_within_their_room(monkeypatch):
    monkeypatch.setattr(counts, "MAX_EXTRA_OUTCOMES", 20)
    monkeypatch.setattr(counts, "MIN_ROOM", 2)
    counted = bm.learn(Diary(), steps=600, seed=0)._training.rule.counts
    assert len(counted.outcomes) == len(counted.owner) + 20
    assert counted.outcomes.times.sum() == 600


def test_too_large_a_problem_gets_q_learning(monkeypatch):
    mdp = bm.problems.egg_drop(floors=5)
    assert bm.learn(mdp, steps=5, seed=0).learner == bm.Planner()
    monkeypatch.setattr(defaults, "MOST_COUNTED", 10)
    assert bm.learn(mdp, steps=5, seed=0).learner == bm.QLearning()
