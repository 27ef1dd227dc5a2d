"""A Gymnasium environment as a world: the compiled loop calls back into Python for each step."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.callbacks import Failures, unless_failed
from bellmark.learning.engine.table import Index
from bellmark.learning.representations.feature_map import (
    Function,
    InfoMask,
    Mask,
    checked_mask,
    refuse_nan,
)
from bellmark.models.gymnasium.adapter import Adapter
from bellmark.models.problem import GOES_ON, TERMINATED, TRUNCATED

RESET, SCORE, OBSERVE = -1, -2, -3  # The loop sends an action, or one of these.
NOTE = "This came up while bellmark was stepping or resetting the environment."
_Callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


@record
class EnvironmentWorld(NamedTuple):
    call: Callable[[int], int]
    number: Floats  # The reward or the score that was asked for.
    seen: Floats
    legal: Flags  # Empty if there is no mask.
    step_limit: int = 0

    def ask(self, request: int) -> int:
        """Gives GOES_ON, TERMINATED or TRUNCATED."""
        return unless_failed(self.call(request))

    def reset(self, rng: Stream) -> int:
        return self.ask(RESET)

    def step(
        self, env_state: int, pair: Index, action: int, rng: Stream
    ) -> tuple[int, float, bool, bool]:
        status = self.ask(action)
        return status, self.number[0], status == TERMINATED, status == TRUNCATED

    def show(self, env_state: int, agent: AgentState) -> Index:
        refuse_nan(self.seen)
        state = agent.representation.locate(agent.q, self.seen)
        if len(self.legal):
            agent.q.allow(state, self.legal)
        return state

    def report(self, env_state: int, viewer: Any) -> None:
        self.ask(OBSERVE)
        viewer.remember(self.seen)

    def score(self, env_state: int, episode_return: float) -> float:
        self.number[0] = episode_return
        self.ask(SCORE)
        return self.number[0]


class Server:
    """Answers the loop's requests by calling the environment."""

    def __init__(self, adapter: Adapter, action_mask: Function | bool) -> None:
        self._adapter, self._mask = adapter, action_mask
        self.failures = Failures()
        self.saw_score = False
        self.onlooker: Callable[[Any, dict[str, Any]], None] | None = None  # Of each observation.
        self.masks: set[tuple[bool, ...]] = set()  # The first two different ones.

    @property
    def mask(self) -> Mask:
        """How a policy can tell the legal actions."""
        if callable(self._mask):
            return self._mask
        return InfoMask(tuple(sorted(self.masks))) if self._mask else None

    def world(self, seen: Floats, show: Callable[[Any], None]) -> EnvironmentWorld:
        """`show` puts an observation into `seen`."""
        step, actions = self._adapter.step, list(self._adapter.actions)
        number, legal = np.zeros(1), np.ones(len(actions) if self._mask else 0, np.bool_)
        reply: Any = number.data
        info: dict[str, Any] = {}
        observation = None

        def serve(request: int) -> int:  # Called at every step, so it avoids attribute look-ups.
            nonlocal observation, info
            try:
                if request >= 0:
                    observation, reply[0], ending, info = step(actions[request])
                    if ending == TERMINATED:
                        return ending
                elif request == RESET:
                    (observation, info), ending = self._adapter.reset(), GOES_ON
                elif request == OBSERVE:
                    with suppress(ModelError):  # What comes with an ending need not be valid.
                        show(observation)
                    return GOES_ON
                else:
                    self.saw_score |= "score" in info
                    reply[0] = info.get("score", reply[0])
                    return GOES_ON
                show(observation)
                if self.onlooker:
                    self.onlooker(observation, info)
                if self._mask:
                    legal[:] = checked_mask(self._read_mask(observation, info), len(actions))
                    if len(self.masks) < 2:
                        self.masks.add(tuple(legal.tolist()))
                return ending
            except BaseException as failure:
                return self.failures.hold(failure, NOTE)

        return EnvironmentWorld(_Callback(serve), number, seen, legal)

    def _read_mask(self, observation: Any, info: dict[str, Any]) -> Any:
        if callable(self._mask):
            return self._mask(observation)
        if "action_mask" not in info:
            raise ModelError("action_mask=True, but the environment's info has no 'action_mask'")
        return info["action_mask"]
