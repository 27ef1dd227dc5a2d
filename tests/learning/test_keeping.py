"""What a run does for a representation: it finds bounds, and keeps a good policy."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import bellmark as bm
from bellmark.learning.engine import keeper
from bellmark.learning.engine.clock import new_clock
from bellmark.learning.engine.survey import new_survey
from bellmark.learning.engine.trials import new_form
from bellmark.learning.representations.representation import Observations
from bellmark.models.gymnasium import observed_states


class Choice(gym.Env):
    """Each step shows a number near 5,000, and pays for saying which side it is on."""

    action_space = spaces.Discrete(2)

    def __init__(self, bound=np.inf, turns_at=np.inf):
        self.observation_space = spaces.Box(-bound, bound, (1,), float)
        self.steps, self.turns_at = 0, turns_at

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = 5000 + self.np_random.choice([-1e-3, 1e-3], 1)
        return self.seen, {}

    def step(self, action):
        self.steps += 1
        reward = float(action == (self.seen[0] > 5000))
        return self.seen, reward if self.steps < self.turns_at else -reward, True, False, {}


def answers(run):
    return [run.policy([5000 + side]) for side in (-1e-3, 1e-3)]


@pytest.mark.parametrize(("bound", "steps"), [(np.inf, 300), (1e6, 1200)])
def test_missing_and_loose_bounds_come_from_the_data(bound, steps, tmp_path):
    bm.learn(Choice(bound), representation=bm.Grid(4), steps=steps, seed=0).save(tmp_path / "run")
    run = bm.load(tmp_path / "run", Choice(bound))
    assert isinstance(run.learner, bm.Planner)
    assert answers(run) == answers(run.resume(steps=5)) == [0, 1]


@pytest.mark.parametrize(("keep_best", "expected"), [(True, [0, 1]), (False, [1, 0])])
def test_a_policy_that_earned_more_is_kept(keep_best, expected, monkeypatch, tmp_path):
    monkeypatch.setattr(keeper, "FIRST_TRIAL", 200)
    grid, learner = bm.Grid(edges=[[5000]], keep_best=keep_best), bm.QLearning(step_size=0.5)
    run = bm.learn(env := Choice(turns_at=300), learner, representation=grid, steps=500, seed=0)
    assert env.steps == run.steps == 500
    run.save(tmp_path / "run")
    assert answers(run) == answers(bm.load(tmp_path / "run", env).resume(steps=5)) == expected


@pytest.mark.compiled
def test_trials_and_new_bounds_resume_bit_for_bit(tmp_path):
    pole, learner = bm.problems.cart_pole(), bm.QLearning()
    whole, run = (bm.learn(pole, learner, steps=steps, seed=0) for steps in (9000, 100))
    while run.steps < whole.steps:
        run.save(tmp_path / "run")
        run = bm.load(tmp_path / "run").resume(steps=4950 if run.steps == 100 else 3950)
    assert run.returns.equals(whole.returns)
    assert np.array_equal(run.q.array, whole.q.array)


@pytest.mark.parametrize(
    ("means", "holds_up"),
    [
        ([-100, -500, -105, -103, -500, -500, -102, -101, -500], False),  # A real collapse.
        ([30, 10, 16, 22, 13, 19, 24, 17, 21], True),  # A lucky first trial.
    ],
)
def test_a_trial_is_judged_within_its_noise(means, holds_up):
    form = new_form()
    for mean in means:
        form.add(mean, episodes=1)
    assert form.holds_up() == holds_up


def test_a_greedy_policy_that_stalls_by_turns_is_never_returned():
    """The learner earns -110 throughout, and every other trial is cut off at -500."""
    clock = new_clock()
    keeping, tried = keeper.Keeper.of(clock, pairs=1), [-500, -100] * 6 + [-500] * 9

    def play(mean, episodes):
        clock.steps, clock.episodes = keeping.stretch.due_at[0], clock.episodes + episodes
        clock.earlier_returns, clock.episode_began = (
            clock.earlier_returns + mean * episodes,
            clock.steps,
        )

    for trial, mean in enumerate(tried):
        play(-110, episodes=20)
        assert trial < 2 or keeping.choice(clock) == [-100]
        keeping.turn(clock, lambda mean=mean: [mean])
        play(mean, episodes=1)
        keeping.turn(clock, list)


def test_a_network_takes_its_scale_from_the_data_sooner_than_cells_do():
    stated = Observations(np.array([-10.0]), np.array([10.0]))
    for is_tolerant, bound in (True, 1.5), (False, 10):
        survey = new_survey(stated, is_tolerant)
        for steps, seen in (128, -1), (1024, 1), (8192, 9):
            survey.remember([seen])
            survey.review(steps)
        assert survey.bounds.tolist() == [[-bound], [bound]]


class Room(gym.Env):
    """Shows a small picture and a mission in words, as MiniGrid does."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(image=spaces.Box(0, 255, (2, 2), np.uint8), goal=spaces.Text(4))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = int(self.np_random.integers(2))
        return {"image": np.eye(2, dtype=np.uint8) * self.side, "goal": "go"}, {}

    def step(self, action):
        reward = float(action == self.side)
        return self.reset()[0], reward, True, False, {}


def test_small_images_and_words_are_states(monkeypatch):
    monkeypatch.setattr(observed_states, "MAX_IMAGES", 20)
    monkeypatch.setattr(observed_states, "MAX_LISTED", 10)
    run = bm.learn(Room(), bm.QLearning(), steps=100, seed=0)
    pictures = np.zeros((2, 2), np.uint8), np.eye(2, dtype=np.uint8)
    assert [run.policy({"image": image, "goal": "go"}) for image in pictures] == [0, 1]
