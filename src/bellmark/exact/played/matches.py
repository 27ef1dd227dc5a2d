"""Set a policy against a simulator or an environment, in the fastest form that both allow."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.errors import CompileError, ModelError
from bellmark.models.controller import (
    Controller,
    FunctionController,
    action_chooser,
    controller,
)
from bellmark.models.dynamics import dynamics, plain_dynamics
from bellmark.models.labels import Labels
from bellmark.models.simulator import Simulator

GOES_ON, TERMINATED, TRUNCATED = range(3)  # The first two are a simulator's False and True.


class Match(NamedTuple):
    world: Any  # With the methods of `Dynamics`.
    player: Controller
    is_compiled: bool
    has_score: Callable[[], bool]  # An environment shows this only in play.
    step_limit: int | None
    hard_limit: int | None = None  # One that cannot be raised.
    note: str = ""


def simulator_match(simulator: Simulator, policy: Any) -> Match:
    plain, note = plain_dynamics(simulator), ""
    shared = lambda: simulator.score is not None, simulator.step_limit
    if simulator.compiled:
        example = plain.observe(plain.reset(np.random.default_rng(0)))
        try:
            player = controller(policy, simulator.action_names, example)
        except CompileError as refusal:
            note = f"played in plain Python. {refusal}"
        else:
            return Match(dynamics(simulator), player, True, *shared)
    player = FunctionController(action_chooser(policy, simulator.action_names))
    return Match(plain, player, False, *shared, note=note)


def environment_match(env: Any, policy: Any, note: str) -> Match:
    from gymnasium.spaces import Discrete

    from bellmark.models.builders.environments import step_limit

    if not isinstance(space := env.action_space, Discrete):
        raise ModelError(f"the environment's actions must be Discrete, not {space}")
    actions = range(space.start, space.start + space.n)
    player = FunctionController(action_chooser(policy, Labels(actions), actions.start))
    world, limit = EnvironmentDynamics(env), step_limit(env)
    return Match(world, player, False, lambda: world.saw_score, limit, limit, note)


class EnvironmentDynamics:
    """An environment with the methods of `Dynamics`. A state is an observation and its info."""

    def __init__(self, env: Any) -> None:
        self._env, self._is_seeded = env, False
        self.saw_score = False

    def reset(self, rng: np.random.Generator) -> Any:
        seed, self._is_seeded = None if self._is_seeded else int(rng.integers(2**31)), True
        return self._env.reset(seed=seed)

    def step(self, state: Any, action: int, rng: np.random.Generator) -> tuple[Any, float, int]:
        observation, reward, terminated, truncated, info = self._env.step(action)
        if not math.isfinite(reward):
            raise ModelError(f"the environment gave the reward {reward}")
        ending = TERMINATED if terminated else TRUNCATED if truncated else GOES_ON
        return (observation, info), float(reward), ending

    def observe(self, state: Any) -> Any:
        observation, _ = state
        if isinstance(observation, np.ndarray) and (observation != observation).any():
            raise ModelError(f"the environment gave an observation that holds NaN: {observation}")
        return observation

    def score(self, state: Any) -> float:
        _, info = state
        self.saw_score |= "score" in info
        return float(info.get("score", 0))
