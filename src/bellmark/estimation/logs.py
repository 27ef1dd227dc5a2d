"""A model from logged steps."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Flags, Index
from bellmark.base.errors import ModelError
from bellmark.counting.counts import count_steps
from bellmark.counting.empirical import EmpiricalModel
from bellmark.estimation.model import Estimate, worst_value
from bellmark.formats.reading.headers import Wanted
from bellmark.formats.reading.models import terminations
from bellmark.formats.reading.sources import TableSource, read_table
from bellmark.formats.reading.table import InputTable
from bellmark.models.builders.outcome_rows import OutcomeRows
from bellmark.models.labels import Label, Labels

COLUMNS = Wanted(
    ("state", "action", "reward", "next_state"), ("terminated", "done", "truncated", "episode")
)


def from_log(
    log: TableSource,
    discount: float,
    start: Label | Mapping[Label, float],
    terminal: Iterable[Label],
    unseen_value: float | None,
    **reading: str | None,
) -> Estimate:
    table = read_table(log, COLUMNS, **reading)
    ends = terminations(table)
    table = _with_last_states(table, ends)
    states, (state, next_state) = table.labels("state", "next_state")
    actions, (action,) = table.labels("action")
    reward = table.numbers("reward")
    reward_range = float(reward.min()), float(reward.max())
    if unseen_value is None:
        longest = _longest_episode(table, state, next_state, ends) if discount == 1 else 0
        unseen_value = worst_value(reward_range[0], discount, longest)

    rows = OutcomeRows(state, action, next_state, reward, reward)  # No probabilities yet.
    if declared := _positions(terminal, states):
        kept = ~np.isin(state, declared)
        if not kept.any():
            raise ModelError(f"every step in {table.source} starts in a terminal state")
        rows, ends = rows.take(kept), (ends | np.isin(next_state, declared))[kept]
    if ends.any():
        rows, states = rows.ending(ends, states)
    is_terminal = np.zeros(len(states), dtype=bool)
    is_terminal[rows.next_state[ends]] = is_terminal[declared] = True
    return Estimate.counted(
        *_empirical(rows, len(states), len(actions), discount),
        states,
        actions,
        terminal=is_terminal,
        reward_range=reward_range,
        unseen_value=unseen_value,
        start=start,
    )


def _empirical(
    steps: OutcomeRows, states: int, actions: int, discount: float
) -> tuple[EmpiricalModel, Counts]:
    """The model of these steps, and the action of each of its rows."""
    pair = np.multiply(steps.state, actions, dtype=np.intp)
    pair += steps.action
    if states * actions <= len(pair):
        keys = np.arange(states * actions)
    else:  # Too many to make room for all, so number only those that were tried.
        keys, pair = np.unique(pair, return_inverse=True)
    owner, action = np.divmod(keys, actions)
    outcomes = steps.next_state.astype(Index), np.require(steps.reward, float, ["C", "W"])
    model = EmpiricalModel.of(count_steps(owner.astype(Index), states, pair, *outcomes), discount)
    return model, action[model.pairs]


def _with_last_states(table: InputTable, ends: Flags) -> InputTable:
    """Many logs leave out where an episode's last step led. Nothing depends on it."""
    state, successor = table.cells["state"], table.cells["next_state"]
    if not (ends.any() and successor.has_nulls()):
        return table
    gaps = successor.is_null() & pl.Series(ends)
    if pl.Object in (state.dtype, successor.dtype):
        cells = [s if gap else n for s, n, gap in zip(state, successor, gaps, strict=True)]
        filled = pl.Series(cells, dtype=pl.Object)
    else:
        filled = state.zip_with(gaps, successor)
    return replace(table, cells=table.cells.with_columns(next_state=filled))


def _longest_episode(
    table: InputTable, state: NDArray[Any], next_state: NDArray[Any], ends: Flags
) -> int:
    """By the episode column; or else the longest stretch of rows that follow on from each other."""
    if "episode" in table:
        return int(np.bincount(table.labels("episode")[1][0]).max())
    breaks = (ends | table.flags("truncated"))[:-1] | (state[1:] != next_state[:-1])
    stretch = np.diff(np.flatnonzero(breaks), prepend=-1, append=len(state) - 1).max()
    return int(max(stretch, len(state) // max(ends.sum(), 1)))  # Rows may have been shuffled.


def _positions(terminal: Iterable[Label], states: Labels) -> list[int]:
    if terminal in states or isinstance(terminal, str) or not isinstance(terminal, Iterable):
        terminal = [terminal]
    for label in (terminal := list(terminal)):
        if label not in states:
            raise ModelError(f"terminal {label!r} is not in the log; states look like {states!r}")
    return [states.index(label) for label in terminal]
