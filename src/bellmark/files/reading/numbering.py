"""Give the distinct values of some columns the numbers 0, 1, 2, ..."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bellmark.base.errors import ModelError
from bellmark.files.spelling import unwrapped
from bellmark.models.labels import Label, Labels

Codes = NDArray[np.integer[Any]]


def of_integers(columns: list[pl.Series]) -> tuple[Labels, list[Codes]]:
    """In rising order."""
    ends: list[Any] = [end for column in columns for end in (column.min(), column.max())]
    low, high = min(ends), max(ends)
    if low < 0 or high > 4 * len(columns[0]) + 1_000_000:  # Too spread out for a look-up array.
        return of_values(columns, int)
    ids = [column.to_numpy() for column in columns]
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
    stacked = pl.concat([column.rename("cell") for column in columns]).to_frame().lazy()
    distinct = stacked.unique(maintain_order=True).with_row_index("code").collect()
    coded = stacked.join(distinct.lazy(), on="cell", how="left", maintain_order="left")
    return distinct["cell"].to_list(), coded.select("code").collect().to_series().to_numpy()


def _hashable(cell: Any) -> Label:
    return unwrapped(list(cell.values()) if isinstance(cell, dict) else cell)
