"""Open whatever holds a table: a text file, Parquet, a workbook or a data frame."""

import itertools
import os
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from bellmark.base import settings
from bellmark.base.errors import ModelError
from bellmark.formats import workbooks
from bellmark.formats.reading import delimited
from bellmark.formats.reading.headers import Wanted
from bellmark.formats.reading.table import Table

TableSource: TypeAlias = (
    "str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Mapping[str, Any] | Iterable[Any]"
)


def read_table(
    source: Any,
    wanted: Wanted,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Table:
    """The wanted columns of a table that has at least one row."""
    settings.one_of("decimal", decimal, (".", ",", None))
    if isinstance(source, str | os.PathLike):
        try:
            table = _from_file(Path(source).expanduser(), wanted, encoding, decimal, sheet)
        except OSError as error:
            raise ModelError(f"cannot read {source}: {error.strerror or error}") from None
    else:
        table = replace(_from_frame(source, wanted, "the data frame"), verbatim=True)
    table = replace(table, decimal=decimal).without_blank_rows()
    if not len(table):
        raise ModelError(f"{table.source} has no rows below its header")
    return table


def _from_file(
    path: Path, wanted: Wanted, encoding: str | None, decimal: str | None, sheet: str | None
) -> Table:
    with path.open("rb") as file:
        head = file.read(delimited.LARGE if path.is_file() else -1)
    if head.startswith(b"PK\3\4"):
        return workbooks.read(path, wanted, sheet)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise ModelError(f"{path} is an old or encrypted Excel file; save it as .xlsx or .csv")
    if not head.startswith(b"PAR1"):
        return delimited.read(path, head, wanted, encoding, decimal)
    try:
        return _from_frame(pl.scan_parquet(path.resolve(), glob=False), wanted, str(path))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ModelError(f"{path} is not a readable Parquet file: {error}") from None


def _from_frame(frame: Any, wanted: Wanted, source: str) -> Table:
    """Read a Polars frame, a list of dicts, or what maps names to columns, as pandas does."""
    if isinstance(frame, list) and frame and all(isinstance(row, Mapping) for row in frame):
        frame = {
            name: [row.get(name) for row in frame]
            for name in dict.fromkeys(itertools.chain(*frame))
        }
    is_polars = isinstance(frame, pl.DataFrame | pl.LazyFrame)
    if not (is_polars or hasattr(frame, "keys")):
        raise ModelError(f"expected a file's path or a data frame, not {reprlib.repr(frame)}")
    names = frame.collect_schema().names() if is_polars else list(frame.keys())
    header = wanted.check(wanted.find([names]), source)
    if is_polars:
        chosen = {role: pl.nth(position) for role, position in header.positions.items()}
        cells = frame.lazy().select(**chosen).collect()
        cells = cells.cast({pl.selectors.categorical() | pl.selectors.enum(): pl.String})
    else:
        columns = {role: _column(frame[names[at]]) for role, at in header.positions.items()}
        if len({len(column) for column in columns.values()}) > 1:
            raise ModelError(f"the columns of {source} differ in length")
        cells = pl.DataFrame(columns)
    return Table(source, cells, header.titles, lambda row: f"row {row} (from 0)")


def _column(cells: Any) -> pl.Series:
    if hasattr(cells, "isna"):  # pandas, which has several ways to leave a cell empty.
        cells = cells.astype(object).where(cells.notna(), None) if cells.hasnans else cells
        cells = cells.to_numpy()
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return pl.Series(cells)
    if isinstance(cells, str) or not isinstance(cells, Iterable):
        raise ModelError(f"a column must hold a cell for each row, not just {cells!r}")
    kinds = set(map(type, cells := list(cells)))
    is_uniform = kinds in ({str}, {float}, {bool}) or (
        kinds == {int} and max(map(abs, cells)) < 2**63
    )
    return pl.Series(cells, dtype=None if is_uniform else pl.Object)
