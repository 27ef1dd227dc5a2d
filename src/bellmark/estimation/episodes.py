"""A log's steps, from rows that may leave the next state to the following row."""

import itertools
from typing import NamedTuple

import numpy as np
import polars as pl

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError, keyword
from bellmark.formats.reading.meanings import FLAGS, terminations
from bellmark.formats.reading.numbering import Codes
from bellmark.formats.reading.table import InputTable
from bellmark.formats.spelling import OFTEN_MISSING
from bellmark.models.labels import Labels

_DATE = r"^\d{4}-\d\d"


class LoggedSteps(NamedTuple):
    table: InputTable  # With a row for each step.
    states: Labels
    state: Codes
    next_state: Codes
    ends: Flags


def steps_of(table: InputTable, last_step: str | None, knows_ends: bool) -> LoggedSteps:
    if last_step and "episode" not in table:
        raise table.doubt("last_step needs the episodes", ("To name them", {"episode": "..."}))
    if "next_state" not in table:
        return _from_following_rows(table, last_step, knows_ends)
    if last_step == "terminated":
        table, is_last = _in_order(table)
        ends = terminations(table) | (is_last & ~table.flags("truncated"))
    else:
        ends = terminations(table)
    states, (state, next_state) = table.labels("state", "next_state", optional="next_state")
    if any(word in states for word in OFTEN_MISSING):
        states, state, next_state = _without_missing(table, states, state, next_state)
    if next_state.min() < 0:  # Many logs leave out where a last step led. Nothing depends on it.
        if (is_lost := (next_state < 0) & ~ends).any():
            advice = ". Only a step that is flagged as terminated may have no next state"
            raise table.gap(is_lost.argmax(), "next_state", advice)
        next_state = np.where(next_state < 0, state, next_state)
    return LoggedSteps(table, states, state, next_state, ends)


def _without_missing(
    table: InputTable, states: Labels, state: Codes, next_state: Codes
) -> tuple[Labels, Codes, Codes]:
    """A word such as NA names a state only if some step starts there, or if it is quoted."""
    is_kept = np.ones(len(states), dtype=bool)
    for word in filter(states.__contains__, OFTEN_MISSING):
        at = states.index(word)
        is_quoted = table.text("next_state")[int(np.argmax(next_state == at))] != word
        is_kept[at] = (state == at).any() or is_quoted
    return _only(is_kept, states, state, next_state)


def _only(
    is_kept: Flags, states: Labels, state: Codes, next_state: Codes
) -> tuple[Labels, Codes, Codes]:
    """Number some of the states afresh. The others become gaps."""
    if is_kept.all():
        return states, state, next_state
    position = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1)
    kept = Labels(list(itertools.compress(states, is_kept)))
    return kept, position[state], position[next_state]


def _in_order(table: InputTable) -> tuple[InputTable, Flags]:
    """The rows by episode and step, and which of those are an episode's last."""
    if "episode" not in table:
        return table, np.arange(len(table)) == len(table) - 1
    episode = table.labels("episode")[1][0]
    step = _times(table) if "step" in table else np.arange(len(table))
    is_new = episode[1:] != episode[:-1]
    if np.any(episode[1:] < episode[:-1]) or np.any((step[1:] < step[:-1]) & ~is_new):
        order = np.lexsort((step, episode))
        table, step = table.taking(pl.Series(order)), step[order]
        is_new = np.diff(episode[order]) != 0
    if (is_repeat := (step[1:] == step[:-1]) & ~is_new).any():
        way = table.wanted.advice({"episode": ["...", table.titles[table.keys("episode")[0]]]})
        fault = f"its episode has this step twice. If several columns name an episode, pass {way}"
        raise table.fault(is_repeat.argmax() + 1, "step", fault)
    return table, np.append(is_new, True)


def _times(table: InputTable) -> Floats:
    """Steps are numbers, or dates that begin with the year and so sort as text."""
    is_dated = "step" in table.titles and table.row(0).text("step").str.contains(_DATE).any()
    if is_dated and (dates := table.text("step")).str.contains(_DATE).sum() == len(table):
        return dates.rank("dense").cast(pl.Float64).to_numpy()
    return table.numbers("step")


def _from_following_rows(table: InputTable, last_step: str | None, knows_ends: bool) -> LoggedSteps:
    has_flags = bool(table.keys(*FLAGS))
    if not (has_flags or "episode" in table):
        way = table.wanted.advice({"episode": next(iter(table.unexplained.values()), "...")})
        table.require("next_state", aside=f". Or name its episodes, as in {way}")
    table, is_last = _in_order(table)
    states, (state,) = table.labels("state")
    ends, acts = terminations(table), ~table.is_blank("action")
    is_last |= ends | table.flags("done") | table.flags("truncated")
    if (is_lost := ~acts & ~is_last).any():
        raise table.gap(is_lost.argmax(), "action")
    if not (has_flags or last_step or knows_ends or not acts[is_last].any()):
        ended, cut = (keyword("last_step", repr(word)) for word in ("terminated", "truncated"))
        raise ModelError(
            f"{table.source} has no next state and no end flag; {table.header.found}. If the "
            f"return ends with each episode, pass {ended}; if episodes were cut off, pass {cut}"
        )
    if last_step == "terminated":
        ends |= is_last & ~table.flags("truncated")
    ends[:-1] |= ~is_last[:-1] & ends[1:] & ~acts[1:]  # That row holds only the last state.
    is_followed = ~is_last
    if "step" in table.titles and "episode" in table and table.is_numeric("step"):
        is_next = np.append(np.diff(step := table.numbers("step")) == 1, False)
        if np.any(is_next & is_followed) and np.array_equal(step, np.floor(step)):
            is_followed &= is_next  # Rows may be missing.
    kept = acts & (is_followed | ends)
    if not kept.any():
        raise ModelError(f"{table.source} has no step whose next state is known")
    if lost := int(np.sum(acts & ~kept)):
        table = table.noting(f"Steps left out, since no row shows where they led: {lost:,}.")
    state, next_state = state[kept], np.where(is_followed, np.roll(state, -1), state)[kept]
    is_seen = np.zeros(len(states), dtype=bool)
    is_seen[state] = is_seen[next_state] = True
    return LoggedSteps(table.keeping(kept), *_only(is_seen, states, state, next_state), ends[kept])
