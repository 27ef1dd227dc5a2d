"""What a table's columns mean. One that could change the answer is read or refused."""

import re
from contextlib import suppress

import numpy as np
import polars as pl

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError
from bellmark.formats.reading.headers import NUMBERS, OTHER, is_later, key
from bellmark.formats.reading.table import TYPED_BY_HAND, InputTable, as_flags

_TOTAL = r"(?i)^((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|totaal|totale)\s*:?$"
_COST = re.compile(r"(?i:(?<![a-z])(costs?|penalt(y|ies))(?![a-z]))|[a-z]Costs?\b")
_RUNNING = re.compile("cum|running|episode|sofar")
_WEIGHTS = "n", "w", "times", "visits", "num"


def rewards_of(table: InputTable) -> tuple[Floats, bool]:
    """Each row's reward, and whether the table gave it as a cost."""
    given, titles = table.wanted.given, table.titles
    roles = [role for role in ("reward", "cost") if role in table]
    if stated := [role for role in roles if role in given]:
        roles = stated
    else:
        costs = [titles[column] for column in table.keys("cost")]
        more = [t for t in table.unexplained.values() if _COST.search(t)]
        costs += [title for title in more if not _RUNNING.search(key(title))]
        named = costs[0] if len(costs) == 1 else costs
        if "reward" in roles and costs:
            reward = {"reward": titles["reward"]}
            raise table.doubt(
                f"it has both {titles['reward']!r} and {costs[0]!r}",
                ("To take the cost off the reward", {**reward, "cost": named}),
                ("for the reward alone", reward),
                ("for the cost alone", {"cost": named}),
            )
        if len(costs) > 1:
            ways = ("To add them up", {"cost": named}), ("for one alone", {"cost": costs[0]})
            raise table.doubt("it has several costs", *ways)
    if roles == ["reward"]:
        return table.numbers("reward"), False
    earned = table.numbers("reward") if "reward" in roles else 0.0
    return earned - table.numbers("cost"), "reward" not in roles


def probabilities_of(table: InputTable, column: str = "probability") -> Floats:
    chances = table.numbers(column)
    is_percent = re.search("%|percent", table.titles.get(column, "").lower())
    return chances / 100 if is_percent and chances.max() > 1 else chances


def terminations(table: InputTable) -> Flags:
    """Which rows end the return. An episode that is only cut off is `done` too."""
    if "terminated" in table:
        return table.flags("terminated")
    return table.flags("done") & ~table.flags("truncated")


def left_out(table: InputTable) -> tuple[str, ...]:
    """The titles of the columns that were not read."""
    unread, given = table.keys(OTHER), table.wanted.given
    if ("reward" in given) != ("cost" in given):
        unread += table.keys("cost" if "reward" in given else "reward")
    return tuple(table.titles[column] for column in unread if table.titles[column])


def check_states(table: InputTable) -> None:
    """A column that moves with the state is most likely a part of it."""
    if "state" in table.wanted.given:
        return
    names = table.header.names
    for title in table.unexplained.values():
        if is_later(title, names) and not re.search("^(next)?a('|next|prime)?$|action", key(title)):
            now = [name for name in table.unexplained.values() if key(name) in key(title)]
            now = [name for name in now if name != title][:1] or ["..."]
            parts = {
                role: [*more, *(table.titles[column] for column in table.keys(role))]
                for role, more in (("state", now), ("next_state", [title]))
            }
            raise table.doubt(
                f"{' and '.join(repr(name) for name in [*now, title] if name != '...')} "
                "may be part of the state",
                ("If so", parts),
                ("if not", {title: None}),
            )


def check_weights(table: InputTable) -> None:
    """In a log, a probability may be a weight, or just the chance of what happened."""
    if "weight" in table:
        return
    titles = [table.titles[column] for column in table.keys("probability")]
    for title in titles + [t for t in table.unexplained.values() if key(t) in _WEIGHTS]:
        model = ". If each row is an outcome with its probability, it is a model, and not a log"
        raise table.doubt(
            f"{title!r} may say how much each row counts{model * bool(titles)}",
            ("To weigh the rows by it", {"weight": title}),
            ("to count each row once", {title: None}),
        )


def check_flags(table: InputTable) -> None:
    """In a log with no end flag, any true-or-false column may be one."""
    if "terminated" in table or "done" in table or "terminated" in table.wanted.dismissed:
        return
    for column, title in table.unexplained.items():
        cells = table.cells[column]
        if cells.dtype.is_nested() or as_flags(cells.head(100)).has_nulls():
            continue
        flags = as_flags(cells)
        if not flags.has_nulls() and flags.any() and not flags.all():
            raise table.doubt(
                f"it has no end flag, but {title!r} is true or false",
                ("If that ends an episode", {"terminated": title}),
                ("if nothing does", {"terminated": None}),
            )


def without_units(table: InputTable) -> InputTable:
    """Drop a first row that has no labels, and units in place of numbers."""
    first = table.taking(pl.Series([0]))
    numbers, has_labels = table.keys(*NUMBERS), not first.is_blank("state")[0]
    if (
        has_labels
        or len(table) < 2
        or any(first.text(c).str.contains(r"\d").any() for c in numbers)
    ):
        return table
    is_units = bool(numbers) and first.is_blank("action")[0]
    return table.keeping(np.arange(len(table)) > 0) if is_units else table


def without_totals(table: InputTable) -> InputTable:
    """Drop a last row that says "Total" and is one. Refuse any other that says so in the margin."""
    last = table.taking(pl.Series([len(table) - 1]))
    says_total = any(last.text(column).str.contains(_TOTAL).any() for column in table.titles)
    if says_total and len(table) > 1 and _adds_up(table):
        kept = table.keeping(np.arange(len(table)) < len(table) - 1)
        table = last = kept.noting(f"The totals on {table.place(len(table) - 1)} are left out.")
    searched = table if len(table) <= TYPED_BY_HAND else last
    for column, title in table.unexplained.items():
        if table.header.positions[column] == 0:
            for row in searched.text(column).str.contains(_TOTAL).arg_true().head(1):
                way = table.wanted.advice({title: None})
                fault = f"the row seems to hold totals. Delete it, or to keep it pass {way}"
                raise searched.fault(row, column, fault)
    return table


def _adds_up(table: InputTable) -> bool:
    for column in table.keys("reward", "cost"):
        with suppress(ModelError):
            amounts = table.numbers(column)
            is_sum = amounts[-1] != 0 and np.isclose(amounts[-1], amounts[:-1].sum())
            return bool(is_sum and (len(table) > 2 or table.is_blank("action")[-1]))
    return False
