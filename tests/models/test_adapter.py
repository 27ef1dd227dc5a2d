"""What every verb does alike with an environment: seeding it, and checking what it returns."""

import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import bellmark as bm


class Lottery(gym.Env):
    """Pays what `draw` gives, from whatever `sow` has seeded."""

    def __init__(self, sow=lambda env, seed: None, draw=lambda env: 1.0):
        self.observation_space, self.action_space = spaces.Discrete(9), spaces.Discrete(2)
        self.sow, self.draw, self.seeds = sow, draw, []

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        self.sow(self, seed)
        return 0, {}

    def step(self, action):
        return 0, float(self.draw(self)), True, False, {}


def sow_if_given(env, seed):
    if seed is not None:
        np.random.seed(seed)


def draw_globally(env):
    return np.random.random()


LOTTERIES = {
    "action space": {"draw": lambda env: env.action_space.sample()},
    "observation space": {"draw": lambda env: env.observation_space.sample()},
    "own generator": {"draw": lambda env: env.np_random.random()},
    "unseeded global": {"draw": draw_globally},
    "seeded global": {"sow": sow_if_given, "draw": draw_globally},
    "numpy at every reset": {"sow": lambda env, seed: np.random.seed(seed), "draw": draw_globally},
    "python at every reset": {
        "sow": lambda env, seed: random.seed(seed),
        "draw": lambda env: random.random(),
    },
    "space at every reset": {
        "sow": lambda env, seed: env.observation_space.seed(seed),
        "draw": lambda env: env.observation_space.sample(),
    },
    "generator at every reset": {
        "sow": lambda env, seed: vars(env).update(rng=np.random.default_rng(seed)),
        "draw": lambda env: env.rng.random(),
    },
}


def learned(env, seed):
    run = bm.learn(env, bm.QLearning(), steps=40, seed=seed).resume(steps=20)
    return run.returns["return"].to_list()


def played(env, seed):
    return bm.evaluate(env, lambda seen: 0, episodes=60, seed=seed).interval


def estimated(env, seed):
    return bm.estimate(env, discount=0.5, steps=60, seed=seed).transitions.reward.tolist()


def swept(env, seed):
    row = bm.sweep(env, bm.QLearning(), steps=40, seeds=[seed]).table.row(0, named=True)
    return row["mean_return"], row["value"]


@pytest.mark.compiled
@pytest.mark.filterwarnings("ignore:the model expects", "ignore:every observation fell")
@pytest.mark.parametrize("verb", [learned, played, estimated, swept])
@pytest.mark.parametrize("kind", LOTTERIES)
def test_one_seed_fixes_a_run(kind, verb):
    first, again, other = (
        verb(gym.wrappers.TimeLimit(Lottery(**LOTTERIES[kind]), 5), seed) for seed in (0, 0, 1)
    )
    assert first == again != other


@pytest.mark.parametrize("kind", ["seeded global", "numpy at every reset"])
def test_episodes_differ_and_the_callers_streams_are_kept(kind):
    before = np.random.get_state()[1].tolist(), random.getstate()
    assert len(set(learned(Lottery(**LOTTERIES[kind]), 0))) == 60
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before


def test_only_the_first_reset_gets_a_seed():
    env = Lottery(sow=lambda env, seed: draw_globally(env))
    bm.learn(env, bm.QLearning(), episodes=5, seed=0)
    assert [seed is None for seed in env.seeds] == [False, True, True, True, True]


class BareReset(Lottery):
    def reset(self, *, seed=None, options=None):
        return 0


class SeedlessReset(Lottery):
    def reset(self):
        return 0


class DoneStep(Lottery):
    def step(self, action):
        return 0, 1.0, True, {}


class Foreign:
    observation_space = action_space = None
    reset, step = BareReset.reset, DoneStep.step


def altered(**attributes):
    env = Lottery()
    vars(env).update(attributes)
    return env


def with_table(env):
    env.P = {s: {a: [(1.0, 0, 1.0, True)] for a in range(2)} for s in range(9)}
    return env


def shifted(env):
    return gym.wrappers.TransformObservation(env, lambda seen: seen, env.observation_space)


VERBS = {
    "learn": lambda env: bm.learn(env, steps=5),
    "evaluate": lambda env: bm.evaluate(env, lambda seen: 0),
    "grade": lambda env: bm.grade(env, lambda seen: 0, episodes=2),
    "estimate": lambda env: bm.estimate(env, discount=0.9, steps=5),
    "sweep": lambda env: bm.sweep(env, steps=5, seeds=1),
    "solve": lambda env: bm.solve(env, discount=0.9),
}


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: with_table(BareReset()), "reset returned 0. .*old Gym API"),
        (lambda: with_table(SeedlessReset()), "'seed'. .*old Gym API"),
        (lambda: with_table(DoneStep()), "step returned .*old Gym API"),
        (lambda: gym.wrappers.TimeLimit(with_table(DoneStep()), 5), "step returned .*old Gym API"),
        (lambda: shifted(BareReset()), "old Gym API|no table"),
        (Foreign, "not a gymnasium.Env"),
        (lambda: gym.make_vec("CartPole-v1", 2), "vector environment"),
        (lambda: altered(action_space=spaces.MultiDiscrete([2, 2])), "Discrete actions"),
        (lambda: altered(observation_space=None), "observation_space must be"),
    ],
)
def test_what_is_not_a_gymnasium_environment_is_named(make, message, verb):
    with pytest.raises(bm.ModelError, match=message):
        VERBS[verb](make())


@pytest.mark.parametrize(
    "space",
    [
        spaces.Text(3),
        spaces.Dict(queue=spaces.Sequence(spaces.Discrete(2))),
        spaces.Graph(spaces.Discrete(2), None),
        spaces.Space(),
    ],
    ids=lambda space: type(space).__name__,
)
def test_observations_that_are_not_numbers_need_features(space):
    env = altered(observation_space=space)
    for verb in "learn", "estimate", "sweep":
        with pytest.raises(bm.ModelError, match="features="):
            VERBS[verb](env)
    with pytest.raises(bm.ModelError, match="features="):
        bm.learn(env, representation=bm.Tiles(), steps=5)
    grid = bm.Grid(2, low=0, high=1, features=lambda seen: [0.5])
    run = bm.learn(env, representation=grid, steps=5, seed=0)
    assert bm.evaluate(env, run.policy, episodes=2).value == 1
