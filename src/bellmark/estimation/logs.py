"""A model from logged steps."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Flags, Floats, Index, Indices
from bellmark.base.errors import ModelError, keyword
from bellmark.counting.counts import count_steps
from bellmark.counting.empirical import EmpiricalModel
from bellmark.estimation.episodes import LoggedSteps, steps_of
from bellmark.estimation.model import Estimate, worst_value
from bellmark.formats.reading import meanings
from bellmark.formats.reading.cells import as_known, terminal_positions
from bellmark.formats.reading.headers import ColumnNames, Wanted
from bellmark.formats.reading.sources import TableSource, read_table
from bellmark.formats.reading.table import InputTable
from bellmark.models.assumptions import Reading
from bellmark.models.builders.outcome_rows import OutcomeRows
from bellmark.models.labels import Label, Labels
from bellmark.models.terms import Terms

COLUMNS = Wanted(
    ("state", "action", "reward", "next_state"),
    ("cost", *meanings.FLAGS, "episode", "step", "weight", "probability"),
)


def read_log(log: TableSource, columns: ColumnNames | None, **options: str | None) -> InputTable:
    table = read_table(log, COLUMNS.named(columns), **options)
    table.require("state", "action", "reward")
    meanings.check_cuts(table)
    meanings.check_states(table)
    meanings.check_weights(table)
    if "weight" not in table:
        return table
    if (weight := table.numbers("weight")).min() < 0 or not weight.any():
        raise table.fault(weight.argmin(), "weight", "weights must be 0 or more, and not all 0")
    table = table.noting(
        f"Each row counts as often as {table.titles[table.keys('weight')[0]]!r} says."
    )
    return table.keeping(weight > 0) if "next_state" in table else table


def from_log(
    table: InputTable,
    discount: float,
    start: Label | Mapping[Label, float],
    terminal: Iterable[Label],
    last_step: str | None,
    unseen_value: float | None,
) -> Estimate:
    terminal = list(terminal) if isinstance(terminal, Iterator) else terminal
    lists_ends = terminal is not None and not (isinstance(terminal, Sized) and len(terminal) == 0)
    if not (lists_ends or last_step):
        meanings.check_flags(table)
    table, states, state, next_state, ends = steps = steps_of(table, last_step, lists_ends)
    actions, (action,) = table.labels("action")
    reward, is_cost = meanings.rewards_of(table)
    reward_range = float(reward.min()), float(reward.max())
    is_open = unseen_value is None and not (lists_ends or last_step or ends.any())
    if unseen_value is None:
        longest = _longest_episode(table, state, next_state, ends) if discount == 1 else 0
        unseen_value = worst_value(reward_range[0], discount, longest)

    is_weighted = "weight" in table
    weight = table.numbers("weight") if is_weighted else reward  # Unused, if there are none.
    rows = OutcomeRows(state, action, next_state, weight, reward)
    if declared := terminal_positions(terminal if lists_ends else None, states, "log"):
        kept = ~np.isin(state, declared)
        if not kept.any():
            raise ModelError(f"every step in {table.source} starts in a terminal state")
        rows, ends = rows.take(kept), (ends | np.isin(next_state, declared))[kept]
    if ends.any():
        rows, states = rows.ending(ends, states)
    is_terminal = np.zeros(len(states), dtype=bool)
    is_terminal[rows.next_state[ends]] = is_terminal[declared] = True
    model = Estimate.counted(
        *_empirical(rows, len(states), len(actions), discount, is_weighted),
        states,
        actions,
        terminal=is_terminal,
        reward_range=reward_range,
        unseen_value=unseen_value,
        start=as_known(start, states),
    )
    if unseen := model.coverage.unseen_states:
        if is_open:
            _refuse_unflagged_ends(steps, states.find_all(unseen))
        worth = f"cost {0 - unseen_value:.6g}" if is_cost else f"be worth {unseen_value + 0:.6g}"
        table = table.noting(
            f"States that no step leaves are taken to {worth}: {Labels(unseen)!r}."
        )
    rowless = np.zeros(len(model.states), dtype=bool)
    reading = Reading(rowless, start is None, meanings.left_out(table), table.notes)
    return replace(model, reading=reading, terms=Terms(is_cost=is_cost))


def _refuse_unflagged_ends(steps: LoggedSteps, unseen: Counts) -> None:
    """Where most episodes stop in the same few states, those are hardly just unseen."""
    table, states, state, next_state, _ = steps
    is_flagged = table.flags("truncated") | table.flags("done")
    if "episode" in table:
        stops = len(table.labels("episode")[0]) - is_flagged.sum()
    else:
        stops = np.sum(np.append(state[1:] != next_state[:-1], True) & ~is_flagged)
    ends = np.unique(unexplained := next_state[np.isin(next_state, unseen) & ~is_flagged])
    if 2 * len(unexplained) > stops and 0 < 2 * len(ends) <= len(unexplained):
        listed = [states[at] for at in ends[:20].tolist()]
        way = keyword("terminal", json.dumps(listed, ensure_ascii=False, default=str))
        most = "every episode ends" if len(unexplained) >= stops else "most episodes end"
        raise ModelError(
            f"{table.source}: {most} in {' or '.join(map(repr, listed))}, which no step leaves and "
            f"no flag marks as an end. If the return ends there, pass "
            f"{way}; or else {keyword('unseen_value')}"
        )


def _empirical(
    steps: OutcomeRows, states: int, actions: int, discount: float, is_weighted: bool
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
    if is_weighted:
        model = _weighted(owner.astype(Index), states, pair, *outcomes, steps.probability, discount)
    else:
        counts = count_steps(owner.astype(Index), states, pair, *outcomes)
        model = EmpiricalModel.of(counts, discount)
    return model, action[model.pairs]


def _weighted(
    owner: Indices,
    states: int,
    pair: Counts,
    next_state: Indices,
    reward: Floats,
    weight: Floats,
    discount: float,
) -> EmpiricalModel:
    """Whole weights are counts. Others are worth Kish's effective sample size."""
    kept = weight > 0
    pair, next_state, reward, weight = pair[kept], next_state[kept], reward[kept], weight[kept]
    keys, outcome = np.unique(pair * states + next_state, return_inverse=True)
    pairs, first, row = np.unique(keys // states, return_index=True, return_inverse=True)
    mass = np.bincount(outcome, weight)
    mean, total = np.bincount(outcome, weight * reward) / mass, np.bincount(row, mass)
    variance = np.bincount(row[outcome], weight * (reward - mean[outcome]) ** 2) / total
    times = total.astype(float)
    if np.any(weight % 1):
        times = np.maximum(np.round(total**2 / np.bincount(row[outcome], weight**2)), 1)
    first = np.append(first, len(keys))
    links: tuple[Any, Any] = first.astype(Index), (keys % states).astype(Index)
    outcomes: tuple[Any, Any] = mass / total[row], mean
    rows = pairs, owner[pairs], times, variance, *links, *outcomes
    return EmpiricalModel(*rows, states, discount)


def _longest_episode(
    table: InputTable, state: NDArray[Any], next_state: NDArray[Any], ends: Flags
) -> int:
    """By the episode column; or else the longest stretch of rows that follow on from each other."""
    if "episode" in table:
        return int(np.bincount(table.labels("episode")[1][0]).max())
    breaks = (ends | table.flags("truncated"))[:-1] | (state[1:] != next_state[:-1])
    stretch = np.diff(np.flatnonzero(breaks), prepend=-1, append=len(state) - 1).max()
    return int(max(stretch, len(state) // max(ends.sum(), 1)))  # Rows may have been shuffled.
