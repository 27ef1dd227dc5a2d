"""Give the distinct values of some columns the numbers 0, 1, 2, ..."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bellmark.base.errors import ModelError
from bellmark.models.labels import Label, Labels, unwrapped

Codes = NDArray[np.integer[Any]]


def of_integers(columns: list[pl.Series]) -> tuple[Labels, list[Codes]]:
    """In rising order."""
    ends: list[Any] = [end for column in columns for end in (column.min(), column.max())]
    low, high = min(ends), max(ends)
    if low < 0 or high > min(4 * len(columns[0]) + 1_000_000, 2**30):  # Too sparse to index by.
        return of_values(columns, int)
    ids = [column.cast(pl.Int32).to_numpy() for column in columns]
    used = np.zeros(high + 1, dtype=bool)
    for column in ids:
        if not used[low:].all():
            used[column] = True
    if used[low:].all():
        return Labels(range(low, high + 1)), [column - low if low else column for column in ids]
    position = np.cumsum(used, dtype=np.int32) - 1
    return Labels(np.flatnonzero(used).tolist()), [position.take(column) for column in ids]


def of_values(columns: list[pl.Series], read: Callable[[Any], Label]) -> tuple[Labels, list[Codes]]:
    """In order of first appearance, unless all turn out to be whole numbers.

    Cells that `read` turns into equal labels get one number.
    """
    cells, codes = _distinct(columns)
    read_cells = list(map(read, cells))
    labels = list(dict.fromkeys(read_cells))
    if all(type(label) is int for label in labels):
        labels.sort()
    positions = {label: position for position, label in enumerate(labels)}
    if labels != read_cells:
        codes = np.array([positions[label] for label in read_cells], dtype=np.int32).take(codes)
    return Labels(labels, positions), np.split(codes, len(columns))


def _distinct(columns: list[pl.Series]) -> tuple[list[Any], Codes]:
    """The distinct cells, and the position among them of each cell, column after column."""
    if any(column.dtype == pl.Object or column.dtype.is_nested() for column in columns):
        seen: dict[Label, int] = {}
        cells = (cell for column in columns for cell in column.to_list())
        try:
            codes = [seen.setdefault(_hashable(cell), len(seen)) for cell in cells]
        except TypeError as error:
            raise ModelError(f"states and actions must be hashable: {error}") from None
        return list(seen), np.array(codes, dtype=np.int32)
    if len({column.dtype for column in columns}) > 1:
        kind = pl.Int128 if all(column.dtype.is_integer() for column in columns) else pl.String
        columns = [column.cast(kind) for column in columns]
    if not all(column.dtype == pl.String for column in columns):
        return _by_hashing(pl.concat([column.rename("cell") for column in columns]))
    # Categories number text in parallel, though in no fixed order.
    category = pl.Categorical(pl.Categories.random())
    coded = pl.concat([_as_category(column, category) for column in columns])
    distinct = coded.unique(maintain_order=True)
    numbers = distinct.to_physical().to_numpy()
    rank = np.zeros(numbers.max() + 1, np.int32)
    rank[numbers] = np.arange(len(numbers))
    return distinct.to_list(), rank.take(coded.to_physical().to_numpy())


def _as_category(column: pl.Series, category: pl.Categorical) -> pl.Series:
    if column.head(1000).rle().len() < 250:  # As in a table sorted by this column.
        values = column.rle().struct.field("value")
        return values.cast(category).gather(column.rle_id()).rename("cell")
    return column.rename("cell").to_frame().lazy().cast(category).collect().to_series()


def _by_hashing(cells: pl.Series) -> tuple[list[Any], Codes]:
    stacked = cells.to_frame().lazy()
    distinct = stacked.unique(maintain_order=True).with_row_index("code").collect()
    coded = stacked.join(distinct.lazy(), on="cell", how="left", maintain_order="left")
    return distinct["cell"].to_list(), coded.select("code").collect().to_series().to_numpy()


def _hashable(cell: Any) -> Label:
    return unwrapped(list(cell.values()) if isinstance(cell, dict) else cell)
