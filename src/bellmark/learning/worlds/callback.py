"""A Gymnasium environment as a world: the compiled loop calls back into Python for each step."""

import ctypes
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError
from bellmark.base.jit import record
from bellmark.base.streams import Stream
from bellmark.learning.agent import Agent
from bellmark.learning.lens import Function, checked_mask, refuse_nan
from bellmark.learning.table import Index

RESET, SCORE = -1, -2  # Requests besides actions.
GOES_ON, TERMINATED, TRUNCATED, FAILED = range(4)
_Callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class _CallbackError(Exception):
    """Unwinds the loop. No exception can pass through a callback, so the server holds the cause."""


@record
class EnvironmentWorld(NamedTuple):
    call: Callable[[int], int]
    number: Floats  # The reward or the score that was asked for.
    seen: Floats
    legal: Flags  # Empty if there is no mask.
    step_limit: int = 0

    def ask(self, request: int) -> int:
        status = self.call(request)
        if status == FAILED:
            raise _CallbackError
        return status

    def reset(self, luck: Stream) -> int:
        return self.ask(RESET)

    def step(
        self, position: int, pair: Index, action: int, luck: Stream
    ) -> tuple[int, float, bool, bool]:
        status = self.ask(action)
        if not math.isfinite(self.number[0]):
            raise ModelError("the environment gave a reward that is NaN or infinite")
        return status, self.number[0], status == TERMINATED, status == TRUNCATED

    def show(self, position: int, agent: Agent) -> Index:
        refuse_nan(self.seen)
        state = agent.representation.locate(agent.q, self.seen)
        if len(self.legal):
            agent.q.allow(state, self.legal)
        return state

    def score(self, position: int, episode_return: float) -> float:
        self.number[0] = episode_return
        self.ask(SCORE)
        return self.number[0]


class Server:
    """Answers the loop's requests by calling the environment."""

    def __init__(self, env: Any, actions: range, action_mask: Function | bool) -> None:
        self._env, self._actions, self._mask = env, actions, action_mask
        self._failure: BaseException | None = None
        self.seed: int | None = None  # For the next reset.
        self.saw_score = False

    def world(self, seen: Floats, show: Callable[[Any], None]) -> EnvironmentWorld:
        """`show` puts an observation into `seen`."""
        number, legal = np.zeros(1), np.ones(len(self._actions) if self._mask else 0, np.bool_)
        env, actions, reply = self._env, list(self._actions), number.data
        info: dict[str, Any] = {}

        def serve(request: int) -> int:  # Run at every step, so it keeps to locals and stores.
            nonlocal info
            try:
                if request >= 0:
                    observation, reward, terminated, truncated, info = env.step(actions[request])
                    reply[0] = reward
                    if terminated:
                        return TERMINATED
                elif request == RESET:
                    observation, info = env.reset(seed=self.seed)
                    self.seed, truncated = None, False
                else:
                    self.saw_score |= "score" in info
                    reply[0] = info.get("score", reply[0])
                    return GOES_ON
                show(observation)
                if self._mask:
                    legal[:] = checked_mask(self._read_mask(observation, info), len(actions))
                return TRUNCATED if truncated else GOES_ON
            except BaseException as failure:
                self._failure = failure
                return FAILED

        return EnvironmentWorld(_Callback(serve), number, seen, legal)

    @contextmanager
    def raising_failures(self) -> Iterator[None]:
        with suppress(_CallbackError):
            yield
        failure, self._failure = self._failure, None
        if failure is not None:
            failure.add_note(
                "This came up while bellmark was stepping or resetting the environment."
            )
            raise failure

    def _read_mask(self, observation: Any, info: dict[str, Any]) -> Any:
        if callable(self._mask):
            return self._mask(observation)
        if "action_mask" not in info:
            raise ModelError("action_mask=True, but the environment's info has no 'action_mask'")
        return info["action_mask"]
