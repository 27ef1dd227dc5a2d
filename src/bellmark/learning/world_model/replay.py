"""The real steps that a run keeps, in bounded memory."""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.state import Saved

MOST_STEPS, MOST_NUMBERS = 2**17, 2**22
RUN = 32  # Steps.


@record
class Reservoir(NamedTuple):
    """An even sample of all the steps offered to it (Vitter, 1985)."""

    observations: Floats  # By step: the one that it led to, and then those before, latest first.
    actions: Counts
    rewards: Floats
    ended: Flags
    legal: Flags  # By step and action, after it.
    offered: Counts  # One number.
    place: Counts  # One number: the row for the next step, which may be past the last.
    run: int  # How many steps in a row are kept or dropped together.

    def offer(
        self, seen: Floats, action: int, reward: float, ended: bool, legal: Flags, stream: Stream
    ) -> None:
        at, offered = self.place[0], self.offered[0]
        if offered >= len(self.actions) and offered % self.run == 0:
            at = self.run * int(stream.uniform() * (offered // self.run + 1))
        self.place[0], self.offered[0] = at + 1, offered + 1
        if at < len(self.actions):
            self.actions[at], self.rewards[at], self.ended[at] = action, reward, ended
            for i in range(len(seen)):
                self.observations[at, i] = seen[i]
            for i in range(self.legal.shape[1]):
                self.legal[at, i] = ended or legal[i]

    @property
    def size(self) -> int:
        return min(int(self.offered[0]), len(self.actions))

    def saved(self) -> Saved:
        """Only the rows in use. So set `offered` before the rest is put back."""
        by_step = "observations", "actions", "rewards", "ended", "legal"
        kept = {name: getattr(self, name)[: self.size] for name in by_step}
        return kept | {"offered": self.offered, "place": self.place}

    def is_sound(self, agent: object) -> bool:
        return bool(
            min(self.offered[0], self.place[0]) >= 0
            and 0 <= self.actions.min() <= self.actions.max() < self.legal.shape[1]
            and np.isfinite(self.observations).all()
            and np.isfinite(self.rewards).all()
        )


def new_reservoirs(width: int, actions: int) -> tuple[Reservoir, Reservoir]:
    """One for all steps, and one for those that end an episode, which may be rare."""
    room = max(min(MOST_STEPS, MOST_NUMBERS // (width + actions // 8)) // RUN, 1)
    return _reservoir(room * RUN, width, actions, RUN), _reservoir(room, width, actions, 1)


def _reservoir(size: int, width: int, actions: int, run: int) -> Reservoir:
    return Reservoir(
        observations=np.zeros((size, width)),
        actions=np.zeros(size, np.int64),
        rewards=np.zeros(size),
        ended=np.zeros(size, np.bool_),
        legal=np.zeros((size, actions), np.bool_),
        offered=np.zeros(1, np.int64),
        place=np.zeros(1, np.int64),
        run=run,
    )
