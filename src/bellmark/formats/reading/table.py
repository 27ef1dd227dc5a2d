"""A table's columns as labels, numbers and flags, with faults named by line and column."""

import functools
import itertools
import numbers
import reprlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np
import polars as pl

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError, keyword
from bellmark.formats.reading import numbering, numerals, typos
from bellmark.formats.reading.headers import NUMBERS, OTHER, Header, Wanted
from bellmark.formats.reading.numbering import Codes
from bellmark.formats.reading.titles import key
from bellmark.formats.spelling import parse_label, spell_label
from bellmark.models.labels import Labels

TYPED_BY_HAND = 20_000  # A table with more rows or labels than this was made by a program.

_NUMBER = numbers.Real, Decimal, np.bool_
_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "wahr", "vrai", "verdadero"], True)
_FLAGS |= dict.fromkeys(["false", "f", "no", "n", "0", "falsch", "faux", "falso", ""], False)


@dataclass(frozen=True)
class InputTable:
    """A table's columns, each under its key: the name of its role, as `Header` gives it."""

    source: str
    cells: pl.DataFrame
    header: Header
    wanted: Wanted
    place: Callable[[int], str]  # Where a row is, in the user's terms.
    notes: tuple[str, ...] = ()  # What was assumed in reading it.
    decimal: str | None = None  # As the user stated it.
    usual_decimal: str | None = "."  # What to assume when no cell tells.
    verbatim: bool = False  # Whether text is taken as it is, and not as a number or a tuple.

    @functools.cached_property
    def titles(self) -> dict[str, str]:
        """The user's name for each column."""
        return self.header.titles

    def keys(self, *roles: str) -> list[str]:
        """The columns that have these roles."""
        return [column for column in self.cells.columns if column.split()[0] in roles]

    @property
    def unexplained(self) -> dict[str, str]:
        """The titles of the columns that have no role, and that the user has not dismissed."""
        titles = {column: self.titles[column] for column in self.keys(OTHER)}
        return {c: t for c, t in titles.items() if key(t) not in {"", *self.wanted.dismissed}}

    def __contains__(self, role: str) -> bool:
        return bool(self.keys(role))

    def __len__(self) -> int:
        return self.cells.height

    def require(self, *roles: str, aside: str = "") -> None:
        if set(roles) & set(self.wanted.missing(self.header)):
            raise self.wanted.lack(self.header, self.source, aside)

    def fault(self, row: int | np.integer[Any], role: str, fault: str) -> ModelError:
        title = self.titles.get(role) or ", ".join(self.titles[k] for k in self.keys(role))
        return ModelError(f"{self.source}, {self.place(int(row))}, column {title!r}: {fault}")

    def doubt(self, fault: str, *ways: tuple[str, dict[str, Any]]) -> ModelError:
        """The refusal of an open meaning, with each meaning and the ``columns=`` that gives it."""
        listed = "; ".join(f"{meaning}, pass {self.wanted.advice(way)}" for meaning, way in ways)
        return ModelError(f"{self.source}: {fault}; {self.header.found}. {listed}")

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def keeping(self, kept: pl.Series | Flags) -> Self:
        return self if kept.all() else self.taking(pl.Series(kept).arg_true())

    def taking(self, rows: pl.Series) -> Self:
        return replace(self, cells=self.cells[rows], place=lambda row: self.place(rows[row]))

    def row(self, row: int) -> Self:
        cells = pl.DataFrame([column.slice(row, 1) for column in self.cells])
        return replace(self, cells=cells, place=lambda _: self.place(row))

    def text(self, column: str) -> pl.Series:
        return _text(self.cells[column]).str.strip_chars()

    def labels(self, *roles: str, optional: str = "") -> tuple[Labels, list[Codes]]:
        """One set of labels for these roles, and each row's position in it.

        A role with several columns has tuples. Only the `optional` one may have gaps, which get -1.
        """
        keys = [self.keys(role) for role in roles]
        if len(set(map(len, keys))) > 1:
            names = {role: [self.titles[column] for column in self.keys(role)] for role in roles}
            fault = f"{' and '.join(roles)} need as many columns as each other"
            raise self.doubt(fault, ("With the others added", names))
        parts = []
        for group in zip(*keys, strict=True):
            parts.append(numbering.of_columns([self.cells[c] for c in group], self.verbatim))
            for role, column, codes in zip(roles, group, parts[-1][1], strict=True):
                if role != optional and codes.min(initial=0) < 0:
                    raise self.gap(codes.argmin(), column)
        labels, codes_by_role = parts[0] if len(parts) == 1 else numbering.of_parts(parts)
        if len(labels) <= TYPED_BY_HAND and not self.verbatim:
            typos.warn_of_lookalikes(labels, self.source)
        return labels, codes_by_role

    def among(self, role: str, known: Labels) -> Codes:
        """Each row's position among a model's labels: one that is equal, or spelled the same."""
        found, (codes,) = self.labels(role)
        positions = known.find_all(found)
        if len(unmatched := np.flatnonzero(positions < 0)):
            by_text = {parse_label(spell_label(label)): at for at, label in enumerate(known)}
            by_text = {parse_label(str(label)): at for at, label in enumerate(known)} | by_text
            for code, label in zip(unmatched, found.take(unmatched), strict=True):
                positions[code] = by_text.get(
                    parse_label(label) if isinstance(label, str) else label, -1
                )
                if positions[code] < 0:
                    noun = role.removeprefix("next_")
                    fault = f"the model has no {noun} {label!r}; its {noun}s look like {known!r}"
                    raise self.fault(np.argmax(codes == code), role, fault)
        return positions[codes]

    def gap(self, row: int | np.integer[Any], role: str, advice: str = "") -> ModelError:
        """The refusal of a cell that holds no label."""
        cell = self.cells[int(row), role] if role in self.titles else None
        if isinstance(cell, str) and cell.strip():
            quoted = f"if it is a name, write it in single quotes{advice}"
            return self.fault(row, role, f"{cell} marks a missing value; {quoted}")
        return self.fault(row, role, f"the cell is empty{advice}")

    def is_blank(self, role: str) -> Flags:
        """Which rows have nothing in a role's columns."""
        blank = np.ones(len(self), dtype=bool)
        for column in map(self.cells.get_column, self.keys(role)):
            if column.dtype in (pl.String, pl.Object):
                blank &= _text(column).is_in(["", "NaN", "<NA>"]).fill_null(True).to_numpy()
            else:
                column = column.fill_nan(None) if column.dtype.is_float() else column
                blank &= column.is_null().to_numpy()
        return blank

    def numbers(self, role: str) -> Floats:
        """Finite numbers, which may be read-only. A role with several columns has their sum."""
        if role not in self.titles:
            return np.sum([self.numbers(column) for column in self.keys(role)], axis=0)
        if (column := self.cells[role]).has_nulls():
            raise self.gap(column.is_null().arg_true()[0], role)
        if column.dtype == pl.Object:  # Cells of a spreadsheet: some numbers, some text.
            given = [float(cell) if isinstance(cell, _NUMBER) else None for cell in column]
            column = pl.Series(given, dtype=pl.Float64, strict=False).fill_null(self._parsed(role))
        elif not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            column = self._parsed(role)
        values = column.cast(pl.Float64).to_numpy()
        if not (finite := np.isfinite(values)).all():
            row = int(finite.argmin())
            cell = reprlib.repr(self.cells[row, role])
            raise self.fault(row, role, f"{cell} is not a finite number")
        return values

    def numbers_or(self, column: str, blank: float) -> Floats:
        """The same, with this number for an empty cell."""
        values, filled = np.full(len(self), float(blank)), self.cells[column].is_not_null()
        if not np.isfinite(blank):  # As Q tables mark an action that is not legal.
            filled &= ~self.text(column).str.contains("(?i)^(nan|na|-?inf|)$").fill_null(True)
        elif self.cells[column].dtype == pl.String:
            filled &= self.text(column).fill_null("") != ""
        values[filled.to_numpy()] = self.keeping(filled).numbers(column)
        return values

    def is_numeric(self, column: str) -> bool:
        if self.cells[column].dtype.is_integer():
            return True
        try:
            self.numbers_or(column, 0)
        except (ModelError, pl.exceptions.PolarsError):
            return False
        return True

    def flags(self, role: str) -> Flags:
        """False where the cell is empty, or the column absent. Of several columns, any will do."""
        flags = np.zeros(len(self), dtype=bool)
        for column in self.keys(role):
            if (read := as_flags(self.cells[column])).has_nulls():
                row = read.is_null().arg_true()[0]
                fault = f"{reprlib.repr(self.cells[row, column])} is not true, false, 1 or 0"
                way = self.wanted.advice({self.titles[column]: None})
                raise self.fault(row, column, f"{fault}. If the column is no flag, pass {way}")
            flags |= read.to_numpy()
        return flags

    def _parsed(self, role: str) -> pl.Series:
        text = self._typed_text(role)
        values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        ambiguous = text.str.contains(numerals.AMBIGUOUS)
        decimal = self._decimal(role, ambiguous) if ambiguous.any() else "."
        odd = text.filter(values.is_null() | ambiguous).unique().drop_nulls()
        parsed = [numerals.parse_number(cell, decimal) for cell in odd]
        if not parsed:
            return values
        return text.replace_strict(odd, parsed, default=values, return_dtype=pl.Float64)

    def _typed_text(self, role: str) -> pl.Series:
        """The cells of a column of numbers that are not numbers yet."""
        column = self.cells[role]
        if column.dtype.is_numeric():
            return pl.Series(dtype=pl.String)
        if column.dtype == pl.Object:
            text = [None if isinstance(cell, _NUMBER) else str(cell) for cell in column]
            column = pl.Series(text, dtype=pl.String)
        return _text(column).str.strip_chars()

    def _decimal(self, role: str, ambiguous: pl.Series) -> str:
        if self.decimal:
            return self.decimal
        columns = [self._typed_text(name) for name in {role, *self.keys(*NUMBERS)}]
        marks = numerals.decimal_marks(pl.concat(columns).drop_nulls())
        if len(marks) == 1:
            return marks.pop()
        text = self._typed_text(role)
        if not marks and self.usual_decimal:
            ambiguous &= ~text.str.contains(self.usual_decimal, literal=True)
            if not ambiguous.any():
                return self.usual_decimal
        row = ambiguous.arg_true()[0]
        choices = (keyword("decimal", repr(mark)) for mark in ".,")
        advice = f"say which mark is the decimal point, with {' or '.join(choices)}"
        raise self.fault(row, role, f"{text[row]!r} can be read in two ways; {advice}")


def as_flags(column: pl.Series) -> pl.Series:
    """Null where a cell is neither true nor false."""
    if column.dtype == pl.Boolean:
        return column.fill_null(False)
    cells = column if column.dtype.is_numeric() else _text(column)
    distinct = cells.to_frame().lazy().unique().collect().to_series().drop_nulls()
    meanings = [_FLAGS.get(str(parse_label(word)).lower()) for word in _text(distinct)]
    if None in meanings:
        return cells.replace_strict(distinct, meanings, default=False, return_dtype=pl.Boolean)
    flags = pl.repeat(False, len(cells), eager=True)
    for word in itertools.compress(distinct, meanings):  # Far quicker than replacing each cell.
        flags |= cells.eq_missing(word)
    return flags


def _text(column: pl.Series) -> pl.Series:
    if (
        column.dtype == pl.Object
        or column.dtype.is_nested()
        or column.dtype in (pl.Binary, pl.Duration)
    ):
        return pl.Series([None if cell is None else str(cell) for cell in column], dtype=pl.String)
    return column.cast(pl.String)
