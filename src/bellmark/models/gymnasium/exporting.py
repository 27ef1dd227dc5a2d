"""Problems as Gymnasium environments."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from bellmark.base.errors import ModelError
from bellmark.models.digest import uncached
from bellmark.models.dynamics import Dynamics, plain_dynamics
from bellmark.models.labels import Labels
from bellmark.models.simulator import Simulator

Info = dict[str, Any]


class ProblemEnv(gymnasium.Env[Any, Any]):
    """What every problem's environment shares: numbered actions, a step limit and a text view.

    With ``truncates=False``, the limit is left to Gymnasium's `TimeLimit`.
    """

    state: Any
    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self, problem: Any, actions: Labels, render_mode: str | None, truncates: bool
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            # Libraries that ask for pictures try again without on a TypeError.
            raise TypeError(f"render_mode must be None or 'ansi', not {render_mode!r}")
        self.problem, self.actions, self.render_mode = problem, actions, render_mode
        self.step_limit = problem.step_limit if truncates else None
        self.action_space = gymnasium.spaces.Discrete(len(actions))
        self.spec = EnvSpec(
            f"bellmark/{type(problem).__name__}",
            _EntryPoint(type(self), problem),
            max_episode_steps=problem.step_limit,
            kwargs={"render_mode": render_mode},
        )
        self._numbers = range(len(actions))
        self._steps: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        """All but what is cached, which may be large or hold closures."""
        return uncached(self, vars(self))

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
        return observation, reward, terminated, self._steps == self.step_limit, info

    def render(self) -> Any:
        """In the mode "ansi", the state as text."""
        return None if self.render_mode is None else str(self.state)

    def _begin(self) -> None:
        raise NotImplementedError

    def _advance(self, action: int) -> tuple[float, bool]:
        raise NotImplementedError

    def _report(self) -> tuple[Any, Info]:
        raise NotImplementedError


@dataclass(frozen=True)
class _EntryPoint:
    kind: Callable[..., ProblemEnv]
    problem: Any
    metadata: ClassVar[dict[str, Any]] = ProblemEnv.metadata

    def __call__(self, **keywords: Any) -> ProblemEnv:
        return self.kind(self.problem, truncates=False, **keywords)

    def __deepcopy__(self, _: object) -> Self:
        return self  # Every wrapper copies the spec, and a problem may be large.


class SimulatorEnv(ProblemEnv):
    """Runs a simulator as plain Python. ``info["score"]`` is the score, if the game has one."""

    def __init__(
        self, simulator: Simulator, render_mode: str | None = None, *, truncates: bool = True
    ) -> None:
        super().__init__(simulator, simulator.action_names, render_mode, truncates)
        self.state = self._dynamics.reset(np.random.default_rng(0))
        size = len(self._dynamics.observe(self.state))
        low, high = np.array(simulator.bounds or [[-np.inf] * size, [np.inf] * size], dtype=float)
        if low.shape != (size,):
            raise ModelError(f"the bounds hold {low.size} numbers each, but an observation {size}")
        self.observation_space = gymnasium.spaces.Box(low, high, dtype=np.float64)

    @functools.cached_property
    def _dynamics(self) -> Dynamics:
        return plain_dynamics(self.problem)

    def _begin(self) -> None:
        self.state = self._dynamics.reset(self.np_random)

    def _advance(self, action: int) -> tuple[float, bool]:
        self.state, reward, terminated = self._dynamics.step(self.state, action, self.np_random)
        return reward, terminated

    def _report(self) -> tuple[NDArray[np.float64], Info]:
        info = {"score": self._dynamics.score(self.state)} if self.problem.score else {}
        return np.array(self._dynamics.observe(self.state)), info
