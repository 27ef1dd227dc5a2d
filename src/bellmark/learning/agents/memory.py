"""All that an agent's run keeps on the agent's side."""

import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from bellmark.learning.agents.agent import Agent
from bellmark.learning.agents.copying import copied
from bellmark.learning.agents.encoding import decoded, encoded
from bellmark.learning.engine.state import Arrays
from bellmark.models.gymnasium.seeding import global_streams


class Memory(NamedTuple):
    agent: Agent
    rng: np.random.Generator  # The one that it was handed.
    latest: list[Any]  # The state that it is in, and the action that it chose there.
    streams: list[Any]  # The states of `np.random` and `random`, which are the run's own.

    @classmethod
    def begun(cls, given: Agent, rng: np.random.Generator) -> "Memory":
        agent = copied(given, given)
        with global_streams(rng):
            agent.begin(rng)
            return cls(agent, rng, [None, None], _global_states())

    def copy(self) -> "Memory":
        agent, rng, latest = copied((self.agent, self.rng, self.latest), self.agent)
        return Memory(agent, rng, latest, list(self.streams))

    @contextmanager
    def awake(self) -> Iterator[None]:
        """Within this, the global random streams go on from where the agent left them."""
        outside = _global_states()
        _set_global_states(*self.streams)
        try:
            yield
        finally:
            self.streams[:] = _global_states()
            _set_global_states(*outside)

    def saved(self, given: Agent) -> Arrays:
        try:
            return encoded(tuple(self), given)
        except ValueError as fault:
            warnings.warn(
                f"the file will lack what {given!r} has learned, and cannot be resumed: {fault}. "
                "Let __getstate__ give numbers, arrays and containers in its place",
                stacklevel=1,
            )
            return {"unsaved_memory": np.array(str(fault))}

    @classmethod
    def restored(cls, arrays: Arrays, given: Agent) -> "Memory":
        if "unsaved_memory" in arrays:
            raise ValueError(f"its agent could not be saved: {arrays['unsaved_memory']}")
        memory = cls(*decoded(arrays, given))
        if type(memory.agent) is not type(given):
            raise ValueError(f"its agent is not a {type(given).__name__}")
        return memory


def _global_states() -> list[Any]:
    return [np.random.get_state(legacy=False), random.getstate()]


def _set_global_states(numpys: Any, pythons: Any) -> None:
    np.random.set_state(numpys)
    random.setstate(pythons)
