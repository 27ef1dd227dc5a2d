"""Excel workbooks, through the optional openpyxl."""

import functools
import io
import itertools
import math
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import polars as pl

from bellmark.base.errors import ModelError, SettingError, keyword
from bellmark.base.extras import require
from bellmark.formats.kinds.format import Format, InputFile
from bellmark.formats.reading.headers import Header, Wanted
from bellmark.formats.reading.rows import SHEET_ROWS
from bellmark.formats.reading.table import TYPED_BY_HAND, InputTable

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.worksheet.cell_range import CellRange

MAX_TEXT = 32_767  # Excel's own limit.
TOO_LARGE = "and this table has more; write .csv or .parquet"


def read(file: InputFile, wanted: Wanted) -> InputTable:
    """Read the named sheet, or else the only one that has the wanted columns."""
    openpyxl, path = require("openpyxl", "xlsx"), file.path
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and the like.
            load = functools.partial(openpyxl.load_workbook, io.BytesIO(file.contents()))
            return _read_book(load, path, wanted, file.sheet)
    except ModelError:
        raise
    except Exception as error:  # A damaged workbook fails in many ways, in several libraries.
        raise ModelError(f"{path} is not a readable xlsx workbook: {error}") from None


def check(rows: int, frame: pl.DataFrame) -> None:
    require("openpyxl", "xlsx")
    if rows >= SHEET_ROWS:
        raise SettingError(f"a worksheet holds {SHEET_ROWS:,} rows, {TOO_LARGE}")
    longest = frame.select(pl.max_horizontal(0, pl.col(pl.String).str.len_chars().max())).item()
    if longest > MAX_TEXT:
        raise SettingError(f"a worksheet holds {MAX_TEXT:,} letters a cell, {TOO_LARGE}")


def write(frame: pl.DataFrame, file: BinaryIO) -> None:
    openpyxl = require("openpyxl", "xlsx")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if value is None or (isinstance(value, float) and math.isfinite(value)):
            return value
        if isinstance(value, int) and abs(value) < 10**15:  # Excel rounds longer numbers.
            return value
        text = openpyxl.cell.WriteOnlyCell(sheet, str(value))
        text.data_type = "s"  # Even if it looks like a formula.
        return text

    for row in itertools.chain([frame.columns], frame.iter_rows()):
        sheet.append(list(map(cell, row)))
    book.save(file)


XLSX = Format(read, write, signature=b"PK\3\4", check=check)


def _read_book(
    load: Callable[..., "Workbook"], path: Path, wanted: Wanted, name: str | None
) -> InputTable:
    book = load(read_only=True, data_only=True)
    sheets = {sheet.title: sheet for sheet in book.worksheets if name in (None, sheet.title)}
    if not sheets:
        raise ModelError(f"{path} has no sheet {name!r}, only {book.sheetnames}")
    for sheet in sheets.values():
        sheet.reset_dimensions()  # Some programs state them wrongly.
    headers = {title: wanted.find(sheet.values) for title, sheet in sheets.items()}
    if len(fit := [title for title in sheets if not wanted.missing(headers[title])]) > 1:
        advice = f"pick one with {keyword('sheet')}"
        raise ModelError(f"{path} has a table on each of the sheets {fit}; {advice}")
    title = max(headers, key=lambda title: wanted.likelihood(headers[title]))
    source = f"{path}, sheet {title!r}"
    header = wanted.check(headers[title], source)

    rows = list(itertools.islice(sheets[title].values, header.row + 1, SHEET_ROWS))
    columns = {at: [_content(row, at) for row in rows] for at in header.positions.values()}
    first = header.row + 2
    if any(None in column for at, column in columns.items() if header.names[at]):
        (written := load(read_only=True)[title]).reset_dimensions()
        _refuse_uncalculated(sheets[title], written, header, source)
        if len(rows) <= TYPED_BY_HAND:
            _repeat_merged(columns, load()[title].merged_cells.ranges, first)  # Needs a full load.
    cells = [pl.Series(role, columns[at], dtype=pl.Object) for role, at in header.positions.items()]
    return InputTable(source, pl.DataFrame(cells), header, wanted, lambda row: f"row {first + row}")


def _refuse_uncalculated(stored: Any, written: Any, header: Header, source: str) -> None:
    """A formula has no value until a spreadsheet has saved it, and would pass for an empty cell."""
    is_long = "action" in header.roles and header.roles.keys() & {"next_state", "episode"}
    used = set(itertools.chain(*header.roles.values()) if is_long else range(len(header.names)))
    rows = zip(stored.iter_rows(), written.iter_rows(), strict=False)
    for values, formulas in itertools.islice(rows, header.row + 1, SHEET_ROWS):
        for at, (value, formula) in enumerate(zip(values, formulas, strict=False)):
            is_empty = value.value is None and value.data_type == "n"  # Not the text "".
            if is_empty and formula.data_type == "f" and at in used:
                raise ModelError(
                    f"{source}, row {formula.row}, column {header.names[at]!r}: the formula has no "
                    "stored value; open the workbook in a spreadsheet, and save it"
                )


def _repeat_merged(
    columns: dict[int, list[Any]], merged: "Iterable[CellRange]", first: int
) -> None:
    """A cell that is merged over several rows holds for each of them."""
    for span in merged:
        column, top = columns.get(span.min_col - 1, []), span.min_row - first
        if top >= 0:
            for row in range(len(column))[top + 1 : span.max_row - first + 1]:
                column[row] = column[top]


def _content(row: tuple[Any, ...], position: int) -> Any:
    cell = row[position] if position < len(row) else None
    return cell.strip() or None if isinstance(cell, str) else cell
