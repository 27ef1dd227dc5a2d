"""What an update rule has to work with."""

from typing import Any, NamedTuple

import numpy as np

from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.clock import Clock, saved_clock
from bellmark.learning.engine.state import Saved, is_sound
from bellmark.learning.engine.table import Index, QTable


class Experience(NamedTuple):
    """One sample of experience. After a termination, the next state and pair are worth 0."""

    state: Index
    pair: Index
    reward: float
    next_state: Index
    next_pair: Index  # Already chosen only if the rule `looks_ahead`.
    is_last: bool  # The episode terminated or was cut off.


@record
class AgentState(NamedTuple):
    q: QTable
    representation: Any
    exploration: Any
    step_size: Any
    discount: float
    clock: Clock
    stream: Stream

    def choose(self, state: Index) -> Index:
        return self.exploration.choose(self.q, state, self.clock, self.stream)

    def correct(self, state: Index, pair: Index, error: float, visits: int) -> None:
        """Move a Q value by the step size times its error. The pair had this many visits before."""
        step_size = self.step_size.now(self.clock, self.q, state, visits)
        self.representation.adjust(self.q, state, pair, step_size, error)

    def saved(self) -> Saved:
        return {
            "q": self.q,
            "representation": self.representation,
            "exploration": self.exploration,
            "clock": saved_clock(self.clock),
            "rng": self.stream.words,
        }

    def is_sound(self, agent: object) -> bool:
        q, clock = self.q, self.clock
        return bool(
            is_sound((q, self.representation, self.exploration), self)
            and q.legal[q.argmax[np.diff(q.first) > 0]].all()
            and 0 <= clock.episode_began <= clock.steps < 2**62
            and 0 <= clock.unlearned <= clock.steps
        )
