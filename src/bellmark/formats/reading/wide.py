"""Tables with a column for each next state, or for each action."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from bellmark.base.arrays import Floats
from bellmark.formats.reading.headers import OTHER, WIDE, Header
from bellmark.formats.reading.table import InputTable
from bellmark.formats.spelling import parse_label
from bellmark.models.labels import Label, Labels

_PREFIX = re.compile(
    r"(?i)(?:to|next|(?:next[ _]?)?state|action|prob|[pqa])(?:[ _.:]+(.+)|[(\[](.+)[)\]]|(\d+))"
)


def heading(title: str, known: Labels | None) -> Label:
    """The label that heads a column: ``left``, also as ``action_left`` or ``Q(left)``."""
    prefixed = _PREFIX.fullmatch(title)
    texts = [title, *filter(None, prefixed.groups() if prefixed else ())]
    readings = [label for text in texts for label in (text, parse_label(text))]
    return next((label for label in readings if label in (known or ())), readings[-1])


def is_numbered(title: str) -> bool:
    """Whether a title marks its column as one of a series."""
    return title.isdigit() or bool(_PREFIX.fullmatch(title))


def lengthened(
    table: InputTable, headings: dict[str, Label], role: str, quantity: str, blank: float
) -> InputTable:
    """A row for each cell of these columns that is not `blank` or empty.

    Its heading goes in the column `role`, and its number in the column `quantity`.
    """
    numbers = np.column_stack([table.numbers_or(column, blank) for column in headings])
    is_kept = numbers != blank
    is_kept[:, 0] |= ~is_kept.any(axis=1) & np.isfinite(blank)  # So that no row vanishes.
    row, column = np.nonzero(is_kept)
    labels = pl.Series(list(headings.values()), dtype=pl.Object)
    long, (at, names, roles) = table.taking(pl.Series(row)), table.header
    places = [table.header.positions[each] for each in headings]
    roles = {name: p for name, p in roles.items() if name not in (role, quantity)}
    others = {name: p for name, p in roles.items() if not set(p) & set(places)}
    added = {role: [len(names)], quantity: [len(names) + 1]}
    cells = long.cells.drop(*headings, role, quantity, strict=False).with_columns(
        labels.gather(column).alias(role), pl.Series(quantity, numbers[is_kept])
    )
    return replace(
        long,
        cells=cells,
        header=Header(at, [*names, role, quantity], others | added | {WIDE: places}),
    )


def of_chances(table: InputTable, headings: dict[str, Label], role: str) -> InputTable:
    """The same for probabilities, which may be percentages."""
    long = lengthened(table, headings, role, "probability", 0)
    whole = _whole(_row_sums(table, headings))
    return replace(long, cells=long.cells.with_columns(pl.col("probability") / whole))


def by_next_state(table: InputTable) -> InputTable:
    """The long form of a table of transitions, if its columns are headed by states."""
    rows = table.keys("state", "action", "reward", "cost", "idoutcome")
    states, _ = table.labels("state", optional="state")
    headings = {c: heading(t, states) for c, t in table.titles.items() if t and c not in rows}
    if not (chosen := {column: label for column, label in headings.items() if label in states}):
        ends = table.unexplained.keys() & headings.keys()  # Perhaps every step leads to an end.
        if "next_state" in table or len(ends) < 2 or not all(map(table.is_numeric, ends)):
            return table
        if not np.allclose(_row_sums(table, ends), 1):
            return table
    total = _row_sums(table, chosen)
    for column in headings.keys() - chosen.keys():  # A state with no rows has a column too.
        is_dismissed = column.startswith(OTHER) and column not in table.unexplained
        if not is_dismissed and table.is_numeric(column):
            chances = table.numbers_or(column, 0)
            if chances.min() >= 0 and np.max(chances + total) <= 1.01 * _whole(total):
                chosen[column] = headings[column]
    return of_chances(
        table, {c: label for c, label in headings.items() if c in chosen}, "next_state"
    )


def _row_sums(table: InputTable, columns: Iterable[str]) -> Floats:
    return sum((table.numbers_or(column, 0) for column in columns), np.zeros(len(table)))


def _whole(row_sums: Floats) -> int:
    return 100 if row_sums.max() > 2 else 1
