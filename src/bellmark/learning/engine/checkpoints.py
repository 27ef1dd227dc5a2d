"""What a run records as it goes, and the history that is made of it."""

import bisect
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.base import settings
from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.base.errors import SettingError
from bellmark.compile.jit import record
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.table import Index, QTable, best_pair
from bellmark.learning.learner import NEVER
from bellmark.models.pairs import Pairs

if TYPE_CHECKING:
    import polars as pl

MAX_CHECKPOINTS = 1000
MAX_CHOICES = 2**25  # States times checkpoints, in the policies kept for grading.

MAX_BUFFERED = 2**20  # The same in the loop's buffer. Beyond it, a return to Python is cheap.
# Round numbers, ten or three a decade, so that runs of any length can be compared.
DENSE = sorted(
    {n * 10**e // 10 for e in range(18) for n in (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)}
)
SPARSE = [n * 10**e for e in range(18) for n in (1, 2, 5)]


class Checkpoint(NamedTuple):
    steps: int
    episodes: int
    earlier_returns: float  # Summed over finished episodes.
    total_reward: float
    choices: NDArray[Any]  # Each state's action, counted within its row; empty with no model.


@record
class CheckpointBuffer(NamedTuple):
    """Checkpoints that the loop takes itself.

    Coming back to Python for one costs as much as thousands of steps, and holds up other threads.
    """

    marks: Counts  # The step and episode at which each is due, and a last row of NEVER.
    taken: Counts  # One number.
    counts: Counts  # For each, the steps and episodes,
    totals: Floats  # the returns and rewards,
    choices: Indices  # and the policy.
    trust_untried: bool

    def next_stop(self, last_step: int, last_episode: int) -> tuple[int, int]:
        at = self.taken[0]
        return min(self.marks[at, 0], last_step), min(self.marks[at, 1], last_episode)

    def take_if_due(self, q: QTable, clock: Clock) -> None:
        at = self.taken[0]
        if clock.steps < self.marks[at, 0] and clock.episodes < self.marks[at, 1]:
            return
        self.counts[at, 0], self.counts[at, 1] = clock.steps, clock.episodes
        self.totals[at, 0] = clock.earlier_returns
        self.totals[at, 1] = clock.earlier_returns + clock.episode_return
        for state in range(self.choices.shape[1]):
            choice = best_pair(q, Index(state), self.trust_untried) - q.first[state]
            self.choices[at, state] = max(choice, 0)
        self.taken[0] += 1


def new_buffer(
    marks: Sequence[int], unit: str, states: int, trust_untried: bool
) -> CheckpointBuffer:
    count, due = len(marks), np.full((len(marks) + 1, 2), NEVER)
    due[:count, int(unit == "episodes")] = marks
    blanks = np.empty((count, 2), np.int64), np.empty((count, 2)), np.empty((count, states), Index)
    return CheckpointBuffer(due, np.zeros(1, np.int64), *blanks, trust_untried)


def buffered(buffer: CheckpointBuffer, rows: Pairs) -> list[Checkpoint]:
    policies = _narrowed(buffer.choices[: buffer.taken[0]], rows)
    lines = zip(buffer.counts.tolist(), buffer.totals.tolist(), policies, strict=False)
    return [Checkpoint(*counts, *totals, policy) for counts, totals, policy in lines]  # type: ignore[call-arg]


class QSnapshot(NamedTuple):
    """The watched state at one moment."""

    steps: int
    episodes: int
    values: Floats
    greedy: int


def plan(
    checkpoints: int | Iterable[int] | None, done: int, last: int, usual: list[int] = DENSE
) -> list[int]:
    """The counts of steps or episodes, past those done, at which to take a checkpoint."""
    if checkpoints is None:
        marks: Iterable[int] = usual[: bisect.bisect(usual, last)]
    elif isinstance(checkpoints, Iterable):
        marks = [settings.whole("a checkpoint", mark, 1) for mark in checkpoints]
        if len(marks) > MAX_CHECKPOINTS:
            raise SettingError(f"a run takes at most {MAX_CHECKPOINTS:,} checkpoints")
    else:
        count = settings.whole("checkpoints", checkpoints, 1, MAX_CHECKPOINTS)
        marks = (done + (last - done) * (i + 1) // count for i in range(count))
    return sorted({mark for mark in marks if done < mark < last} | {last})


def choices(rows: Pairs, best_pairs: Counts) -> NDArray[Any]:
    return _narrowed(np.maximum(best_pairs - rows.first[:-1], 0), rows)


def _narrowed(choices: NDArray[Any], rows: Pairs) -> NDArray[Any]:
    return choices.astype(np.min_scalar_type(len(rows.actions)))


def thinned(checkpoints: list[Checkpoint]) -> list[Checkpoint]:
    """Drop every other checkpoint, though never the latest, once they take too much memory."""
    room = min(MAX_CHECKPOINTS, max(8, MAX_CHOICES // (len(checkpoints[-1].choices) + 1)))
    return checkpoints if len(checkpoints) <= room else thinned(checkpoints[::-2][::-1])


def history_table(checkpoints: Sequence[Checkpoint], grades: Floats | None) -> "pl.DataFrame":
    """`grades` holds a value and a gap for each checkpoint, if they can be graded."""
    import polars as pl

    steps, episodes, returns, rewards = (np.array([c[i] for c in checkpoints]) for i in range(4))
    values, gaps = np.full((2, len(steps)), np.nan) if grades is None else grades.T

    def lately(total: Any, count: Any) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.diff(total, prepend=0) / np.diff(count, prepend=0)

    columns = {
        "steps": steps,
        "episodes": episodes,
        "mean_return": lately(returns, episodes),
        "mean_reward": lately(rewards, steps),
        "value": values,
        "gap": gaps,
    }
    return pl.DataFrame(columns, nan_to_null=True)


def watch_table(snapshots: Sequence[QSnapshot], actions: Sequence[Any]) -> "pl.DataFrame":
    import polars as pl

    steps, episodes, values, greedy = map(np.array, zip(*snapshots, strict=True))
    position = np.tile(np.arange(len(actions)), len(snapshots))
    is_plain = len({type(action) for action in actions}) == 1 and np.isscalar(actions[0])
    return pl.DataFrame(
        {
            "steps": np.repeat(steps, len(actions)),
            "episodes": np.repeat(episodes, len(actions)),
            "action": pl.Series(actions if is_plain else list(map(str, actions)))[position],
            "q": values.ravel(),
            "greedy": position == np.repeat(greedy, len(actions)),
        }
    )
