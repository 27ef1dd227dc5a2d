"""Each run of a sweep gets the very environment that `learn` would."""

import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import loky
import pytest

import bellmark as bm

Q = bm.QLearning(step_size=0.5, exploration=bm.EpsilonGreedy(0.5))
WALK = """
import random, threading, gymnasium, numpy as np, bellmark as bm
from gymnasium.utils import EzPickle
from gymnasium.wrappers import TransformReward

class Walk(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(2)
    cost = 1.0
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}
    def step(self, action):
        self.place = max(0, self.place + 2 * action - 1)
        return self.place, self.pay(), self.place == 4, False, {}
    def pay(self):
        return -self.cost

env = base = Walk()
keywords, measures = {}, {}
"""
SCRIPTS = {
    "global": "env = TransformReward(base, lambda reward: reward + base.place)",
    "closure": """
def shaped(inner):
    return TransformReward(inner, lambda reward: reward + inner.place)
env = shaped(base)""",
    "helper": """
def height(): return base.place
env = TransformReward(base, lambda reward: reward + height())""",
    "shared variable": """
def counted(inner):
    count = 0
    def note(reward):
        nonlocal count
        count += 1
        return reward
    return TransformReward(TransformReward(inner, note), lambda reward: reward * count)
env = counted(base)""",
    "class": """
class Shaped(gymnasium.RewardWrapper):
    def reward(self, reward): return reward + base.place
    def reset(self, **keywords): return super().reset(**keywords)
env = Shaped(base)""",
    "EzPickle": """
class Easy(Walk, EzPickle):
    def __init__(self): EzPickle.__init__(self)
env = Easy()
env.cost = 7.0""",
    "EzPickle with a lock": """
class Easy(Walk, EzPickle):
    def __init__(self):
        EzPickle.__init__(self)
        self.lock = threading.Lock()
env = Easy()
env.cost = 7.0""",
    "view": """
class Viewed(Walk):
    def __init__(self):
        self.wear = np.zeros((2, 5))
        self.row = self.wear[1]
    def pay(self):
        self.row[self.place] += 1
        return -self.wear.sum()
env = Viewed()""",
    "sentinel": """
DEAR = object()
class Moody(Walk):
    def pay(self): return -9.0 if self.mood is DEAR else -1.0
env = Moody()
env.mood = DEAR""",
    "mask": "keywords = {'action_mask': lambda _: [base.place == 3, True]}",
    "features": """
grid = bm.Grid(counts=5, low=[0], high=[5], features=lambda _: (base.place,))
keywords = {'representation': grid}""",
    "measure": "measures = {'place': lambda run: base.place + 10 * (run.problem is base)}",
}


def script(source):
    scope = {"__name__": "__main__"}
    exec(WALK + source, scope)
    return scope["env"], scope["keywords"], scope["measures"]


@pytest.fixture(
    scope="module",
    params=["here", "threads", pytest.param("processes", marks=pytest.mark.compiled)],
)
def executor(request):
    if request.param == "here":
        yield None
        return
    with (ThreadPoolExecutor if request.param == "threads" else loky.ProcessPoolExecutor)(
        2
    ) as pool:
        yield pool


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_row_is_what_learn_gives_on_a_fresh_environment(name, executor):
    env, keywords, measures = script(SCRIPTS[name])
    options = {"steps": 150, "checkpoints": 1, **keywords}
    study = bm.sweep(env, Q, seeds=3, games=0, measures=measures, executor=executor, **options)
    for row in study.table.iter_rows(named=True):
        env, keywords, measures = script(SCRIPTS[name])
        run = bm.learn(env, Q, seed=row["seed"], **options | keywords)
        assert row["episodes"] == run.episodes > 0
        assert row["mean_reward"] == run.history["mean_reward"][-1]
        assert all(row[column] == measure(run) for column, measure in measures.items())
        assert (study.run(seed=row["seed"]).q.array == run.q.array).all()


def test_a_copy_that_plays_differently_is_refused():
    env, _, _ = script(SCRIPTS["EzPickle with a lock"])
    type(env).pay = lambda self: -1.0 - self.lock.locked()
    with env.lock, pytest.raises(bm.ModelError, match="plays differently"):
        bm.sweep(env, Q, steps=100)


def test_an_environment_that_a_function_only_lends_is_left_open():
    env, _, _ = script("")
    env.lock, env.close = threading.Lock(), lambda: pytest.fail("closed")
    assert bm.sweep(lambda: gymnasium.Wrapper(env), Q, seeds=2, steps=50).failures.is_empty()
