"""Rows that hold no data: blanks, comments, repeats of the header, units and totals."""

import functools
from contextlib import suppress

import numpy as np
import polars as pl

from bellmark.base.arrays import Floats
from bellmark.base.errors import ModelError
from bellmark.formats.reading.headers import NUMBERS, OTHER
from bellmark.formats.reading.table import TYPED_BY_HAND, InputTable

SHEET_ROWS = 1_048_576  # As many as a worksheet holds.

_COMMENT = "^(#|```)"
_TOTAL = r"(?i)^((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|totaal|totale)\s*:?$"
_MEAN = r"(?i)^(mean|average|avg)\s*:?$"


def data_rows(table: InputTable) -> InputTable:
    """A table without such rows. It must have another."""
    used = [column for column in table.cells.columns if not column.startswith(OTHER)]
    if not len(table := _without_blanks(_without_headers(table, used), used)):
        raise ModelError(f"{table.source} has no rows below its header")
    return _without_totals(_without_units(table))


def _without_headers(table: InputTable, used: list[str]) -> InputTable:
    """Files that were joined end to end repeat their header."""
    if len(used) < 2 or any(table.cells[c].dtype not in (pl.String, pl.Object) for c in used):
        return table
    is_title = (table.text(c).str.strip_prefix("\ufeff").eq_missing(table.titles[c]) for c in used)
    if not (repeats := next(is_title)).any():
        return table
    return table.keeping(~functools.reduce(pl.Series.__and__, is_title, repeats))


def _without_blanks(table: InputTable, used: list[str]) -> InputTable:
    """A comment counts as nothing, if it stands alone."""
    columns = [table.cells[column] for column in used]
    if sum(not column.has_nulls() for column in columns) >= min(len(used), 2):
        return table
    filled = sum(column.is_not_null().cast(pl.Int32).to_numpy() for column in columns)
    comments = (c.str.contains(_COMMENT).fill_null(False) for c in columns if c.dtype == pl.String)
    return table.keeping(np.greater(filled, np.any(list(comments), axis=0)))


def _without_units(table: InputTable) -> InputTable:
    """A first row may have no labels, and units in place of numbers."""
    first, amounts = table.row(0), table.keys(*NUMBERS)
    has_labels = not (first.is_blank("state") & first.is_blank("action")).item()
    if has_labels or len(table) < 2 or not amounts:
        return table
    has_digits = any(first.text(column).str.contains(r"\d").any() for column in amounts)
    return table if has_digits else table.keeping(np.arange(len(table)) > 0)


def _without_totals(table: InputTable) -> InputTable:
    """Drop a last row that cannot be data and adds up. Refuse any other row of totals or means."""
    if (last := len(table) - 1) < 1:
        return table
    margin = next(column for column, at in table.header.positions.items() if at == 0)
    called = _called_totals(table, margin)
    is_bare = (table.row(last).is_blank("state") & table.row(last).is_blank("action")).item()
    if (called == [last] or (is_bare and not called)) and _adds_up(table):
        kept = table.keeping(np.arange(len(table)) < last)
        return kept.noting(f"The totals on {table.place(last)} are left out.")
    if not (called or _ends_in_sums(table, margin)):
        return table
    way = "write the name in single quotes" if called else "move it up"
    if margin in table.unexplained and (called or table.cells[last, margin] is None):
        way = f"pass {table.wanted.advice({table.titles[margin]: None})}"
    fault = f"the row seems to hold totals. Delete it; or if it is data, {way}"
    raise table.fault([*called, last][0], margin, fault)


def _called_totals(table: InputTable, margin: str) -> list[int]:
    """The rows whose first cell says "Total" or "Mean". Of a long table, only the last is read."""
    is_state = margin in table.keys("state")
    if not (is_state or margin in table.unexplained or margin in table.keys("episode", "step")):
        return []
    searched = table if len(table) <= TYPED_BY_HAND else table.row(len(table) - 1)
    words = searched.text(margin)
    is_called = words.str.contains(_TOTAL)
    if not is_state:
        is_called |= words.str.contains(_MEAN) & words.is_unique()
    elif table.keys("reward", "cost"):  # A state that is entered, or has several rows, is a state.
        entered = pl.concat([words.clear(), *map(searched.text, table.keys("next_state"))])
        is_called &= words.is_unique() & ~words.is_in(entered.implode())
    else:
        return []
    return (is_called.arg_true() + (len(table) - len(searched))).to_list()


def _ends_in_sums(table: InputTable, margin: str) -> bool:
    """Whether the last row adds up, and either lacks the margin's label or adds up states too."""
    if not 3 <= len(table) <= SHEET_ROWS:
        return False
    unlabelled = table.cells[margin].is_null()
    if margin in table.unexplained and unlabelled[-1] and unlabelled.sum() == 1:
        return _adds_up(table)
    last, states = table.row(len(table) - 1), table.keys("state", "next_state")
    if "probability" in table or not all(map(last.is_numeric, states)):
        return False  # A model's totals are caught anyway, as their probability is over 1.
    with suppress(ModelError):
        numbers = np.array([table.numbers(column) for column in states])
        is_new = numbers[0, -1] not in numbers[:, :-1]
        return is_new and all(map(_is_sum, numbers)) and _adds_up(table)
    return False


def _adds_up(table: InputTable) -> bool:
    if len(table) > 2 or table.is_blank("action")[-1]:  # Two steps may well pay the same.
        for column in table.keys("reward", "cost"):
            with suppress(ModelError):
                amounts = table.numbers(column)
                return amounts[-1] != 0 and _is_sum(amounts)
    return False


def _is_sum(numbers: Floats) -> bool:
    return bool(np.isclose(numbers[-1], numbers[:-1].sum()))
