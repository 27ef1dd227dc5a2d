"""What a table's columns mean. One that could change the answer is read or refused."""

import re

from bellmark.base.arrays import Flags, Floats
from bellmark.formats.reading.headers import OTHER
from bellmark.formats.reading.table import InputTable, as_flags
from bellmark.formats.reading.titles import is_later, key, words

FLAGS = "terminated", "done", "continues", "truncated"

# Words in a title that show what its column may be.
_COSTS = {"cost", "costs", "penalty", "penalties"}
_REWARDS = {"reward", "rewards", "bonus"}
# Beside a reward, these are its parts.
_INCOME = {"revenue", "profit", "income", "payoff", "sales"}
_WEIGHTS = {"n", "num", "w", "times", "visits", "count", "counts", "freq", "frequency", "weight"}
_ENDS = {"end", "ends", "done", "terminal", "terminated", "final", "absorbing", "stop", "stops"}
_CUTS = {"truncated", "trunc", "timeout", "timed", "limit", "cut", "cutoff", "censored"}
_BOOKKEEPING = {"episode", "step", "cum", "cumulative", "running", "seed", "run", "id", "action"}


def _titles_with(table: InputTable, signs: set[str]) -> list[str]:
    """The unexplained columns of numbers whose titles have one of these words."""
    return [
        title
        for column, title in table.unexplained.items()
        if words(title) & signs and not words(title) & _BOOKKEEPING and table.is_numeric(column)
    ]


def rewards_of(table: InputTable) -> tuple[Floats, bool]:
    """Each row's reward, and whether the table gave it as a cost."""
    given, titles = table.wanted.given, table.titles
    roles = [role for role in ("reward", "cost") if role in table]
    if stated := [role for role in roles if role in given]:
        roles = stated
    else:
        earnings = _REWARDS if "reward" in roles else _REWARDS | _INCOME
        found = {
            role: [*(titles[column] for column in table.keys(role)), *_titles_with(table, signs)]
            for role, signs in (("reward", earnings), ("cost", _COSTS))
        }
        if len(listed := [*found["reward"], *found["cost"]]) > 1:
            every = {role: t[0] if len(t) == 1 else t for role, t in found.items() if t}
            alone = [(f"for {t[0]!r} alone", {role: t[0]}) for role, t in found.items() if t]
            fault = f"it has both {listed[0]!r} and {listed[1]!r}"
            raise table.doubt(fault, ("To count all, taking costs off rewards", every), *alone)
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
    done = table.flags("done")
    for column in table.keys("continues"):  # It may hold the discount, and 0 at an end.
        is_numeric = table.is_numeric(column)
        done |= table.numbers(column) == 0 if is_numeric else ~table.flags("continues")
    return done & ~table.flags("truncated")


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
    for title in titles + _titles_with(table, _WEIGHTS):
        model = ". If each row is an outcome with its probability, it is a model, and not a log"
        raise table.doubt(
            f"{title!r} may say how much each row counts{model * bool(titles)}",
            ("To weigh the rows by it", {"weight": title}),
            ("to count each row once", {title: None}),
        )


def check_flags(table: InputTable, *, by_title: bool = False) -> None:
    """With no end flag, any true-or-false column may be one; or `by_title`, any that says so."""
    if table.keys("terminated", "done", "continues") or "terminated" in table.wanted.dismissed:
        return
    for column, title in table.unexplained.items():
        is_named = bool(words(title) & _ENDS)
        if (is_named or not (by_title or words(title) & _BOOKKEEPING)) and _is_flag(table, column):
            raise table.doubt(
                f"it has no end flag, but {title!r} may be one",
                ("If true marks an end", {"terminated": title}),
                ("if nothing does", {"terminated": None}),
                ("if false or 0 does", {"continues": title}),
            )


def check_cuts(table: InputTable) -> None:
    """`done` ends the return, unless another column says that the episode was only cut off."""
    if "done" not in table or table.keys("terminated", "truncated"):
        return
    for column, title in table.unexplained.items():
        if words(title) & _CUTS and _is_flag(table, column):
            raise table.doubt(
                f"{title!r} may mark episodes that were cut off, where the return goes on",
                ("If so", {"truncated": title}),
                ("if not", {title: None}),
            )


def _is_flag(table: InputTable, column: str) -> bool:
    cells = table.cells[column]
    if key(table.titles[column]) in ("discount", "gamma") and table.is_numeric(column):
        return not table.numbers_or(column, 1).all()
    if cells.dtype.is_nested() or as_flags(cells.head(100)).has_nulls():
        return False
    flags = as_flags(cells)
    is_just_one = flags.all() and table.text(column).head(1).str.starts_with("1").any()
    return not flags.has_nulls() and flags.any() and not is_just_one
