"""What a run notes down as it goes, and the history that is made of it."""

import bisect
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.base import settings
from bellmark.base.arrays import Counts, Floats
from bellmark.base.errors import ModelError, SettingError
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.policy import NO_PAIR, Policy

if TYPE_CHECKING:
    import polars as pl

MAX_CHECKPOINTS = 1000
MAX_CHOICES = 2**25  # States times checkpoints, in the policies kept for grading.

# Ten a decade, the same for every run, so that runs of any length can be compared.
_ROUND_NUMBERS = sorted(
    {n * 10**e // 10 for e in range(18) for n in (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)}
)


class Checkpoint(NamedTuple):
    steps: int
    episodes: int
    earlier_returns: float  # Summed over finished episodes.
    total_reward: float
    choices: NDArray[Any]  # Each state's action, counted within its row; empty with no model.


class Glance(NamedTuple):
    """The watched state at one moment."""

    steps: int
    episodes: int
    values: Floats
    greedy: int


def plan(checkpoints: int | Iterable[int] | None, done: int, last: int) -> list[int]:
    """The counts of steps or episodes, past those done, at which to stop and take note."""
    if checkpoints is None:
        marks: Iterable[int] = _ROUND_NUMBERS[: bisect.bisect(_ROUND_NUMBERS, last)]
    elif isinstance(checkpoints, Iterable):
        marks = [settings.whole("a checkpoint", mark, 1) for mark in checkpoints]
        if len(marks) > MAX_CHECKPOINTS:
            raise SettingError(f"a run takes at most {MAX_CHECKPOINTS:,} checkpoints")
    else:
        count = settings.whole("checkpoints", checkpoints, 1, MAX_CHECKPOINTS)
        marks = (done + (last - done) * (i + 1) // count for i in range(count))
    return sorted({mark for mark in marks if done < mark < last} | {last})


def choices(rows: Pairs, best_pairs: Counts) -> NDArray[Any]:
    offsets = np.maximum(best_pairs - rows.first[:-1], 0)
    return offsets.astype(np.min_scalar_type(len(rows.actions)))


def thinned(checkpoints: list[Checkpoint]) -> list[Checkpoint]:
    """Drop every other checkpoint, though never the latest, once they take too much memory."""
    room = min(MAX_CHECKPOINTS, max(8, MAX_CHOICES // (len(checkpoints[-1].choices) + 1)))
    return checkpoints if len(checkpoints) <= room else checkpoints[::-2][::-1]


def history_table(
    checkpoints: Sequence[Checkpoint], rows: Pairs, model: MDP | None, criterion: str
) -> "pl.DataFrame":
    import polars as pl

    steps, episodes, returns, rewards = (np.array([c[i] for c in checkpoints]) for i in range(4))
    values, gaps = _grades(checkpoints, rows, model, criterion)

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


def _grades(
    checkpoints: Sequence[Checkpoint], rows: Pairs, model: MDP | None, criterion: str
) -> Floats:
    """The exact value and gap at each checkpoint, or NaN where there is none."""
    from bellmark.exact.evaluation import evaluate
    from bellmark.exact.solving import solve

    grades = np.full((2, len(checkpoints)), math.nan)
    if model is None:
        return grades
    with suppress(ModelError):  # The best total is unbounded or has no limit.
        best = solve(model, criterion=criterion).value
        for at, checkpoint in enumerate(checkpoints):
            if at and np.array_equal(checkpoint.choices, checkpoints[at - 1].choices):
                grades[:, at] = grades[:, at - 1]
                continue
            chosen = np.where(
                rows.terminal, NO_PAIR, checkpoint.choices + rows.first[:-1].astype(int)
            )
            with suppress(ModelError):
                value = evaluate(model, Policy(rows, chosen), criterion=criterion).value
                grades[:, at] = value, best - value if value < best else 0.0
    return grades


def watch_table(glances: Sequence[Glance], actions: Sequence[Any]) -> "pl.DataFrame":
    import polars as pl

    steps, episodes, values, greedy = map(np.array, zip(*glances, strict=True))
    position = np.tile(np.arange(len(actions)), len(glances))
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
