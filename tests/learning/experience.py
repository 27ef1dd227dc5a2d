"""A small random environment that writes down all that happens in it."""

from typing import NamedTuple

import gymnasium
import numpy as np

STATES, ACTIONS = 5, 3


class Step(NamedTuple):
    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool
    truncated: bool


class Diary(gymnasium.Env):
    """With `masked`, action s % 3 is illegal in state s."""

    observation_space = gymnasium.spaces.Discrete(STATES)
    action_space = gymnasium.spaces.Discrete(ACTIONS)

    def __init__(self, ending=0.1, limit=12, masked=False):
        rng = np.random.default_rng(1)
        self.chances = rng.dirichlet(np.ones(STATES), (STATES, ACTIONS))
        self.rewards = rng.normal(size=(STATES, ACTIONS))
        self.legal = (
            np.arange(ACTIONS) != np.arange(STATES)[:, None] % ACTIONS
            if masked
            else np.ones((STATES, ACTIONS), bool)
        )
        self.ending, self.limit, self.steps = ending, limit, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.age = int(self.np_random.integers(STATES)), 0
        return self.state, {"action_mask": self.legal[self.state]}

    def step(self, action):
        rng, state = self.np_random, self.state
        self.state, self.age = int(rng.choice(STATES, p=self.chances[state, action])), self.age + 1
        reward = self.rewards[state, action] + rng.normal()
        terminated = rng.random() < self.ending
        step = Step(
            state, action, reward, self.state, terminated, self.age == self.limit and not terminated
        )
        self.steps.append(step)
        return *step[3:4], reward, *step[4:], {"action_mask": self.legal[self.state]}

    def episodes(self):
        ends = [i + 1 for i, step in enumerate(self.steps) if step.terminated or step.truncated]
        return [self.steps[begin:end] for begin, end in zip([0, *ends], ends, strict=False)]
