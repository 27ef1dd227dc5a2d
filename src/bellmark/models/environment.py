"""Problems as Gymnasium environments."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from bellmark.base.errors import ModelError
from bellmark.models.dynamics import plain_dynamics
from bellmark.models.labels import Labels
from bellmark.models.simulator import Simulator

Info = dict[str, Any]


class ProblemEnv(gymnasium.Env[Any, Any]):
    """What every problem's environment shares: numbered actions, and a step limit."""

    def __init__(self, problem: Any, actions: Labels) -> None:
        self.problem = problem
        self.actions = actions
        self.action_space = gymnasium.spaces.Discrete(len(actions))
        self.spec = EnvSpec(
            f"bellmark/{type(problem).__name__}",
            lambda **_: type(self)(problem),  # type: ignore[call-arg]
            max_episode_steps=problem.step_limit,
        )
        self._numbers = range(len(actions))
        self._steps: int | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        self._steps = 0
        self._begin()
        return self._report()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        if self._steps is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        if np.iterable(action) or action not in self._numbers:
            raise ModelError(
                f"an action is a number from 0 to {len(self.actions) - 1}, not {action!r}; "
                "env.unwrapped.actions.index(label) gives a label's number"
            )
        reward, terminated = self._advance(int(action))
        self._steps += 1
        observation, info = self._report()
        return observation, reward, terminated, self._steps == self.problem.step_limit, info

    def _begin(self) -> None:
        raise NotImplementedError

    def _advance(self, action: int) -> tuple[float, bool]:
        raise NotImplementedError

    def _report(self) -> tuple[Any, Info]:
        raise NotImplementedError


class SimulatorEnv(ProblemEnv):
    """Runs a simulator as plain Python. ``info["score"]`` is the score, if the game has one."""

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator, simulator.action_names)
        self._dynamics = plain_dynamics(simulator)
        self.state = self._dynamics.reset(np.random.default_rng(0))
        size = len(self._dynamics.observe(self.state))
        low, high = np.array(simulator.bounds or [[-np.inf] * size, [np.inf] * size], dtype=float)
        if low.shape != (size,):
            raise ModelError(f"the bounds hold {low.size} numbers each, but an observation {size}")
        self.observation_space = gymnasium.spaces.Box(low, high, dtype=np.float64)

    def _begin(self) -> None:
        self.state = self._dynamics.reset(self.np_random)

    def _advance(self, action: int) -> tuple[float, bool]:
        self.state, reward, terminated = self._dynamics.step(self.state, action, self.np_random)
        return reward, terminated

    def _report(self) -> tuple[NDArray[np.float64], Info]:
        info = {"score": self._dynamics.score(self.state)} if self.problem.score else {}
        return np.array(self._dynamics.observe(self.state)), info
