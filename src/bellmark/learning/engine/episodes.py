"""The record of a run's episodes, in bounded memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Floats
from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.state import Saved

ROWS = 8192
RETURN, STEPS, SCORE, CUT_OFF = range(4)


@record
class EpisodeLog(NamedTuple):
    """Totals for groups of episodes. Groups start as single episodes, and double as needed."""

    totals: Floats
    doublings: Counts  # One number.

    def add(self, episode: int, earned: float, steps: int, score: float, cut_off: bool) -> None:
        if episode >> self.doublings[0] == ROWS:
            self.merge_rows()
        row = np.uint32(episode >> self.doublings[0])
        self.totals[row, RETURN] += earned
        self.totals[row, STEPS] += steps
        self.totals[row, SCORE] += score
        self.totals[row, CUT_OFF] += cut_off

    def merge_rows(self) -> None:
        totals = self.totals
        for row in range(ROWS):
            for column in range(4):
                is_kept = row < ROWS // 2
                merged = totals[2 * row, column] + totals[2 * row + 1, column] if is_kept else 0.0
                totals[row, column] = merged
        self.doublings[0] += 1

    def saved(self) -> Saved:
        return {"totals": self.totals, "doublings": self.doublings}

    def is_sound(self, agent: AgentState) -> bool:
        doublings = int(self.doublings[0])
        return 0 <= doublings < 62 and 0 <= agent.clock.episodes <= ROWS << doublings


def new_log() -> EpisodeLog:
    return EpisodeLog(np.zeros((ROWS, 4)), np.zeros(1, np.int64))


def episode_columns(log: EpisodeLog, episodes: int, has_score: bool) -> dict[str, NDArray[Any]]:
    """The columns of `Run.returns`."""
    group = 1 << int(log.doublings[0])
    earlier = np.arange(0, episodes, group)
    counts, totals = np.minimum(group, episodes - earlier), log.totals[: len(earlier)]
    return {
        "episode": earlier + counts,
        "count": counts,
        "return": totals[:, RETURN] / counts,
        "length": totals[:, STEPS] / counts,
        **({"score": totals[:, SCORE] / counts} if has_score else {}),
        "cut_off": totals[:, CUT_OFF].astype(np.int64),
    }
