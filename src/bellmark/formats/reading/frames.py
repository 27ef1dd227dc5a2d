"""Take the wanted columns from a table in memory."""

import itertools
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from bellmark.base.errors import ModelError
from bellmark.formats.reading.headers import Wanted
from bellmark.formats.reading.table import InputTable


def from_frame(frame: Any, wanted: Wanted, source: str) -> InputTable:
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
    return InputTable(source, cells, header.titles, lambda row: f"row {row} (from 0)")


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
