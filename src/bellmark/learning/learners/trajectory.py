"""The latest steps of an episode, for rules that wait before they learn from one."""

from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts
from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index

LONGEST = 2**20
_ENTRY = np.dtype([("state", Index), ("pair", Index), ("reward", np.float64), ("visits", np.int64)])


@record
class Trajectory(NamedTuple):
    """A queue, oldest first."""

    entries: Any
    bounds: Counts  # How many steps have left it, and how many have joined.

    def size(self) -> int:
        return self.bounds[1] - self.bounds[0]

    def is_full(self) -> bool:
        return self.size() == len(self.entries)

    def slot(self, age: int) -> np.uint64:
        """Where in `entries` the step with this many before it is."""
        return np.uint64(self.bounds[0] + age) % np.uint64(len(self.entries))

    def append(self, agent: AgentState, step: Experience) -> None:
        entry = self.entries[self.slot(self.size())]
        entry.state, entry.pair, entry.reward = step.state, step.pair, step.reward
        entry.visits = agent.q.visits[step.pair]
        self.bounds[1] += 1

    def sum_returns(self, discount: float, rest: float) -> None:
        """Turn each reward into its return. `rest` is what follows the last step."""
        for age in range(self.size() - 1, -1, -1):
            entry = self.entries[self.slot(age)]
            entry.reward = rest = entry.reward + discount * rest

    def update_oldest(self, agent: AgentState, target: float, visits: int) -> None:
        """Move the oldest step's Q value towards a target."""
        entry = self.entries[self.slot(0)]
        agent.representation.refresh(agent.q, entry.state)
        agent.correct(entry.state, entry.pair, target - agent.q.values[entry.pair], visits)

    def drop_oldest(self) -> None:
        self.bounds[0] += 1

    def forget(self) -> None:
        self.bounds[0] = self.bounds[1] = 0

    def saved(self) -> Saved:
        e = self.entries
        steps = {"state": e.state, "pair": e.pair, "reward": e.reward, "visits": e.visits}
        return {"steps": steps, "bounds": self.bounds}

    def is_sound(self, agent: AgentState) -> bool:
        (left, joined), room = self.bounds.tolist(), len(self.entries)
        if not 0 <= left <= joined <= min(left + room, agent.clock.steps):
            return False
        waiting = self.entries[np.arange(left, joined) % room]
        return agent.q.owns(waiting.state, waiting.pair)


def new_trajectory(length: int) -> Trajectory:
    return Trajectory(np.zeros(length, _ENTRY).view(np.recarray), np.zeros(2, np.int64))
