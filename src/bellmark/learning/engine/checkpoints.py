"""What a run records as it goes, and the history that is made of it."""

import bisect
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.base import settings
from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.base.errors import SettingError
from bellmark.compile.jit import record
from bellmark.evaluation.grader import Grader
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.table import Index, QTable, best_pair
from bellmark.learning.learner import NEVER, Learner
from bellmark.models.pairs import Pairs

if TYPE_CHECKING:
    import polars as pl

MAX_CHECKPOINTS = 1000
MAX_CHOICES = 2**25  # Bytes, in the policies kept for grading.
MAX_UNMEASURED = 2**28  # Bytes, in the visits and values kept until they are measured.
MAX_BUFFERED = 2**22  # Pairs times checkpoints. Beyond it, a return to Python is cheap.
NOTHING: NDArray[Any] = np.empty(0, np.uint8)

# Round numbers, ten or three a decade, so that runs of any length can be compared.
DENSE = sorted(
    {n * 10**e // 10 for e in range(18) for n in (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)}
)
SPARSE = [n * 10**e for e in range(18) for n in (1, 2, 5)]


class Checkpoint(NamedTuple):
    """The arrays are empty if the problem has no model."""

    steps: int
    episodes: int
    earlier_returns: float  # Summed over finished episodes.
    total_reward: float
    choices: NDArray[Any]  # Each state's action, counted within its row, or each pair's chance.
    seconds: float = math.nan
    visits: NDArray[Any] = NOTHING  # By pair,
    values: NDArray[Any] = NOTHING  # and by state. `measured` boils these two down to the next.
    regret: float = math.nan
    value_error: float = math.nan
    value: float = math.nan  # These two stand in for the choices once the problem has changed.
    gap: float = math.nan
    regret_offset: float = 0.0  # What corrects for the visits that were made before it did.


@record
class CheckpointBuffer(NamedTuple):
    """Checkpoints that the loop takes itself.

    Coming back to Python for one costs as much as thousands of steps, and holds up other threads.
    """

    marks: Counts  # The step and episode at which each is due, and a last row of NEVER.
    taken: Counts  # One number.
    counts: Counts  # For each, the steps and episodes,
    totals: Floats  # the returns and rewards,
    choices: Indices  # the policy,
    values: Floats  # what it is taken to be worth,
    visits: Counts  # and the visits.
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
            best = best_pair(q, Index(state), self.trust_untried)
            self.choices[at, state] = max(best - q.first[state], 0)
            self.values[at, state] = q.values[best]  # NO_PAIR finds the end's 0.
        for pair in range(self.visits.shape[1]):
            self.visits[at, pair] = q.visits[pair]
        self.taken[0] += 1


def new_buffer(
    marks: Sequence[int], unit: str, states: int, pairs: int, trust_untried: bool
) -> CheckpointBuffer:
    count, due = len(marks), np.full((len(marks) + 1, 2), NEVER)
    due[:count, int(unit == "episodes")] = marks
    return CheckpointBuffer(
        due,
        taken=np.zeros(1, np.int64),
        counts=np.empty((count, 2), np.int64),
        totals=np.empty((count, 2)),
        choices=np.empty((count, states), Index),
        values=np.empty((count, states)),
        visits=np.empty((count, pairs), np.int64),
        trust_untried=trust_untried,
    )


def buffered(buffer: CheckpointBuffer, rows: Pairs, seconds: list[float]) -> list[Checkpoint]:
    """Those that were taken, each with its time."""
    policies = _narrowed(buffer.choices[: len(seconds)], rows)
    totals = *buffer.counts.T.tolist(), *buffer.totals.T.tolist()
    return list(map(Checkpoint, *totals, policies, seconds, buffer.visits, buffer.values))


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
    last = checkpoints[-1]
    if len(checkpoints) > min(MAX_CHECKPOINTS, max(8, MAX_CHOICES // (last.choices.nbytes + 1))):
        return thinned(checkpoints[::-2][::-1])
    room = max(2, MAX_UNMEASURED // (last.visits.nbytes + last.values.nbytes + 1))
    if len(checkpoints) > room:  # Then some stay, but will have no regret and no value error.
        waiting = [at for at, each in enumerate(checkpoints) if len(each.visits)]
        for at in waiting[-2::-2] * (len(waiting) > room):
            checkpoints[at] = checkpoints[at]._replace(visits=NOTHING, values=NOTHING)
    return checkpoints


def measures(
    checkpoints: Sequence[Checkpoint], grader: Grader, rows: Pairs, learner: Learner, q: QTable
) -> Floats:
    """The regret and the error of the values at each checkpoint, or NaN."""
    found = np.array([(each.regret, each.value_error) for each in checkpoints]).reshape(-1, 2)
    if waiting := [at for at, each in enumerate(checkpoints) if len(each.visits)]:
        found[waiting, 0] = grader.regrets(rows, [checkpoints[at].visits for at in waiting])
        found[waiting, 0] += [checkpoints[at].regret_offset for at in waiting]
    if waiting := [at for at, each in enumerate(checkpoints) if len(each.values)]:
        values = [checkpoints[at].values for at in waiting]
        policy = learner.predicts(rows, q.legal[: len(rows)].astype(bool))
        found[waiting, 1] = grader.value_errors(rows, values, policy)
    return found


def measured(checkpoints: Sequence[Checkpoint], found: Floats) -> list[Checkpoint]:
    """With their `measures` in place of the arrays that gave them."""
    return [
        each._replace(visits=NOTHING, values=NOTHING, regret=regret, value_error=error)
        for each, (regret, error) in zip(checkpoints, found.tolist(), strict=True)
    ]


def earlier_grades(checkpoints: Sequence[Checkpoint]) -> Floats:
    """The value and the gap of each that was taken on an earlier problem, and else NaN."""
    return np.array([(each.value, each.gap) for each in checkpoints], float).reshape(-1, 2)


def history_table(checkpoints: Sequence[Checkpoint], grades: Floats | None) -> "pl.DataFrame":
    """`grades` holds a value and a gap for each checkpoint, if they can be graded."""
    import polars as pl

    steps, episodes, returns, rewards = (np.array([c[i] for c in checkpoints]) for i in range(4))
    values, gaps = (earlier_grades(checkpoints) if grades is None else grades).T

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
        "regret": np.array([each.regret for each in checkpoints]),
        "value_error": np.array([each.value_error for each in checkpoints]),
    }
    return pl.DataFrame(columns, nan_to_null=True)


def timing_table(checkpoints: Sequence[Checkpoint]) -> "pl.DataFrame":
    import polars as pl

    names = "steps", "episodes", "seconds"
    columns = {name: np.array([getattr(each, name) for each in checkpoints]) for name in names}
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
