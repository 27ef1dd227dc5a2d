"""An environment's mask holds after learning too."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import bellmark as bm
from bellmark.compile import jit

BOX = spaces.Box(0, 1, (1,), float)
HOLDERS = [None, bm.Grid(2), bm.Tiles(2, 2)]
HOLDERS += [bm.Network(2, replay=0)] * (not jit.ENABLED)  # Its loop is slow to compile.


class Doors(gym.Env):
    """Doors cost 1, 2 and 3. One is locked, which only the info shows, and must not be tried."""

    action_space = spaces.Discrete(3)

    def __init__(self, representation=None, locked=(0, 1, 2)):
        self.observation_space = BOX if representation else spaces.Discrete(1)
        self.seen, self.locked = np.array([0.5]) if representation else 0, locked

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.mask = (np.arange(3) != self.np_random.choice(self.locked)).astype(np.int8)
        return self.seen, {"action_mask": self.mask}

    def step(self, action):
        assert self.mask[action]
        return self.seen, -1.0 - action, True, False, {}


def learn(env, representation):
    learner = bm.QLearning(step_size=0.05, exploration=bm.EpsilonGreedy(1))
    return bm.learn(
        env, learner, representation=representation, action_mask=True, steps=500, seed=0
    )


@pytest.mark.parametrize("representation", HOLDERS, ids=repr)
def test_the_policy_takes_the_best_door_that_is_open(representation, tmp_path):
    env = Doors(representation)
    run = learn(env, representation)
    run.save(path := tmp_path / "run")
    for policy in run.policy, bm.load(path).policy, bm.load(path, problem=env).policy:
        assert [policy(env.seen, {"action_mask": 1 - row}) for row in np.eye(3)] == [1, 0, 0]
    low, high = bm.grade(env, run.policy, episodes=300).interval
    assert low < -4 / 3 < high


@pytest.mark.parametrize("representation", HOLDERS, ids=repr)
def test_a_mask_that_never_changes_needs_no_info(representation, tmp_path):
    env = Doors(representation, locked=[0])
    learn(env, representation).save(path := tmp_path / "run")
    assert bm.load(path).policy(env.seen) == bm.load(path, problem=env).policy(env.seen) == 1


def test_a_representation_does_not_guess_at_a_mask_that_changes():
    env = Doors(tiles := bm.Tiles(2, 2))
    policy = learn(env, tiles).policy
    assert policy.q(env.seen) == pytest.approx([-1, -2, -3], abs=0.01)
    with pytest.raises(bm.ModelError, match=r"policy\(observation, info\)"):
        policy(env.seen)


def test_a_sweep_plays_within_the_mask():
    env = Doors(tiles := bm.Tiles(2, 2), locked=[0])
    study = bm.sweep(
        env, bm.QLearning(), representation=tiles, action_mask=True, steps=200, seeds=1
    )
    assert study.table["value"].item() == -2


@pytest.mark.filterwarnings("ignore:every observation fell", "ignore:the model expects")
@pytest.mark.parametrize("grid", [None, bm.Grid(2)], ids=repr)
def test_an_estimate_samples_and_plays_within_the_mask(grid):
    env = Doors(grid)
    model = bm.estimate(env, discount=0.9, grid=grid, steps=300)
    dearest = model.on_observations(lambda state: 2)
    for policy, doors in (model.policy, [1, 0, 0]), (dearest, [2, 2, 0]):
        assert [policy(env.seen, {"action_mask": 1 - row}) for row in np.eye(3)] == doors


@pytest.mark.parametrize("listed", [(0, 1, 2), (1, 2)])
def test_a_table_grades_a_masked_policy_only_if_it_shows_the_mask(listed):
    class Tabled(Doors):
        def step(self, action):
            return 0, -1.0 - action, True, False, {}

    env = Tabled(locked=[0])
    env.P = {0: {door: [(1.0, 0, -1.0 - door, True)] for door in listed}}
    run = learn(env, None)
    grade = bm.grade(env, run.policy)
    assert (grade.value, grade.gap) == (-2, None if 0 in listed else 0)
    assert run.history["gap"][-1] == grade.gap


def test_a_mask_function_is_asked_in_play(tmp_path):
    env = Doors()
    run = bm.learn(env, bm.QLearning(), action_mask=lambda seen: env.mask, steps=300, seed=0)
    assert -1.5 < bm.evaluate(env, run.policy, episodes=100).value < -1.2
    run.policy.save(path := tmp_path / "policy")
    assert bm.load(path)(0) == run.policy[0]
    assert bm.load(path, action_mask=lambda seen: [0, 0, 1])(0) == 2


@pytest.mark.parametrize("learner", [bm.QLearning(), bm.DoubleQLearning(), bm.Planner()], ids=repr)
def test_the_policy_is_legal_where_the_run_never_came(learner, tmp_path):
    env = gym.make("Taxi-v4")
    run = bm.learn(env, learner, action_mask=True, steps=50, seed=0)
    run.save(path := tmp_path / "run")
    assert all(env.unwrapped.action_mask(s)[a] for s, a in bm.load(path).policy.items())
    assert run.history["value"][-1] == pytest.approx(bm.grade(env, run.policy).value)
