"""A table's columns as labels, numbers and flags, with faults named by line and column."""

import numbers
import reprlib
import unicodedata
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError, keyword
from bellmark.formats.reading import numbering, numerals
from bellmark.formats.reading.headers import NUMBERS
from bellmark.formats.reading.numbering import Codes
from bellmark.formats.spelling import parse_label
from bellmark.models.labels import Label, Labels, unwrapped

TYPED_BY_HAND = 20_000  # A table with more labels than this was made by a program.

_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"], True)
_FLAGS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso", ""], False)


@dataclass(frozen=True)
class InputTable:
    """The columns that a reader wants, each under the name of its role."""

    source: str
    cells: pl.DataFrame
    titles: dict[str, str]  # The user's name for each column.
    place: Callable[[int], str]  # Where a row is, in the user's terms.
    decimal: str | None = None  # As the user stated it.
    usual_decimal: str | None = "."  # What to assume when no cell tells.
    verbatim: bool = False  # Whether text is never to be read as a number or a tuple.

    def __contains__(self, role: str) -> bool:
        return role in self.titles

    def __len__(self) -> int:
        return self.cells.height

    def fault(self, row: int, role: str, fault: str) -> ModelError:
        where = f"{self.source}, {self.place(int(row))}, column {self.titles[role]!r}"
        return ModelError(f"{where}: {fault}")

    def keeping(self, kept: pl.Series | Flags) -> Self:
        rows = pl.Series(kept).arg_true()
        return replace(self, cells=self.cells[rows], place=lambda row: self.place(rows[row]))

    def without_blank_rows(self) -> Self:
        """Drop empty rows, and comments that stand alone on theirs."""
        if not any(column.has_nulls() for column in self.cells):
            return self
        text = pl.col(pl.String)
        cells = self.cells
        if not self.verbatim:
            cells = cells.with_columns(text.str.strip_chars().replace("", None))
        filled = pl.sum_horizontal(pl.all().is_not_null())
        comment = pl.any_horizontal(False, text.str.starts_with("#").fill_null(False))
        kept = cells.select(filled > comment.cast(pl.UInt32)).to_series()
        return replace(self, cells=cells).keeping(kept)

    def labels(self, *roles: str) -> tuple[Labels, list[Codes]]:
        """One set of labels for these columns, and each cell's position in it.

        Whole numbers are put in order. Other labels keep the order in which they first appear.
        """
        columns = [self._filled(role) for role in roles]
        if all(column.dtype.is_integer() for column in columns):
            return numbering.of_integers(columns)
        if self.verbatim and len({column.dtype == pl.String for column in columns}) == 1:
            return numbering.of_values(columns, unwrapped)
        labels, codes = numbering.of_values(columns, _read_label)
        for role, column in zip(roles, codes, strict=True):
            if _BLANK in labels and (blank := column == labels.index(_BLANK)).any():
                raise self.fault(int(blank.argmax()), role, "the cell is empty")
        if len(labels) <= TYPED_BY_HAND:
            self._warn_of_slips(labels)
        return labels, codes

    def numbers(self, role: str) -> Floats:
        """Finite numbers, which may be read-only."""
        column = self._filled(role)
        if column.dtype == pl.Object:  # Cells of a spreadsheet: some numbers, some text.
            given = [cell if isinstance(cell, numbers.Real) else None for cell in column]
            column = pl.Series(given, dtype=pl.Float64, strict=False).fill_null(self._parsed(role))
        elif not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            column = self._parsed(role)
        values = column.cast(pl.Float64).to_numpy()
        if not (finite := np.isfinite(values)).all():
            row = int(finite.argmin())
            cell = reprlib.repr(self.cells[row, role])
            raise self.fault(row, role, f"{cell} is not a finite number")
        return values

    def flags(self, role: str) -> Flags:
        """False where the cell is empty, or the column absent."""
        if role not in self:
            return np.zeros(len(self), dtype=bool)
        column = self.cells[role].fill_null(False) if self.cells[role].dtype == pl.Boolean else None
        if column is None:
            text = _text(self.cells[role]).fill_null("")
            meanings = {word: _FLAGS.get(word.strip().lower()) for word in text.unique()}
            column = text.replace_strict(meanings, return_dtype=pl.Boolean)
        if column.has_nulls():
            row = column.is_null().arg_true()[0]
            cell = reprlib.repr(self.cells[row, role])
            raise self.fault(row, role, f"{cell} is not true, false, 1 or 0")
        return column.to_numpy()

    def _warn_of_slips(self, labels: Labels) -> None:
        """A mistyped label makes a state or an action of its own, which nothing else shows."""
        spellings: dict[str, str] = {}
        for label in labels:
            if isinstance(label, str) and len(label) > 1:
                gist = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
                if (other := spellings.setdefault(gist, label)) != label:
                    slip = f"{other!r} and {label!r} are read as two labels; is one a slip?"
                    warnings.warn(f"{self.source}: {slip}", stacklevel=4)
                    return

    def _filled(self, role: str) -> pl.Series:
        column = self.cells[role]
        column = (
            column.fill_nan(None) if column.dtype.is_float() and role not in NUMBERS else column
        )
        if column.has_nulls():
            raise self.fault(column.is_null().arg_true()[0], role, "the cell is empty")
        return column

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
        if column.dtype == pl.Object or column.dtype.is_numeric():
            text = [None if isinstance(cell, numbers.Number) else str(cell) for cell in column]
            column = pl.Series(text, dtype=pl.String)
        return _text(column).str.strip_chars()

    def _decimal(self, role: str, ambiguous: pl.Series) -> str:
        if self.decimal:
            return self.decimal
        columns = [self._typed_text(name) for name in NUMBERS if name in self]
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


_BLANK = object()


def _read_label(cell: object) -> Label:
    if not isinstance(cell, str):
        return unwrapped(cell)
    return parse_label(cell) if cell.strip() else _BLANK


def _text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Object or column.dtype.is_nested():
        return pl.Series([None if cell is None else str(cell) for cell in column], dtype=pl.String)
    return column.cast(pl.String)
