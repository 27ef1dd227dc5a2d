"""Give the distinct values of some columns the numbers 0, 1, 2, ..."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bellmark.base.errors import ModelError
from bellmark.formats.reading.cells import GAP, read_labels
from bellmark.models.labels import Label, Labels, unwrapped

Codes = NDArray[np.integer[Any]]


def of_columns(columns: list[pl.Series], verbatim: bool) -> tuple[Labels, list[Codes]]:
    """One set of labels, and each cell's position in it. A cell with no label gets -1.

    Whole numbers are put in order. Other labels keep the order in which they first appear.
    """
    columns = list(map(_plain, columns))
    filled = [c.filter(c.is_not_null()) if c.has_nulls() else c for c in columns]
    if not (some := [column for column in filled if len(column)]):
        return Labels([]), [np.full(len(column), -1) for column in columns]
    if all(column.dtype.is_integer() for column in some):
        labels, codes = _of_integers(some)
    else:
        kinds = {column.dtype for column in some}
        is_alike = len(kinds) == 1 or (pl.Object in kinds and pl.String not in kinds)
        labels, codes = _of_values(some, verbatim and is_alike)
    for at, column in enumerate(columns):
        if column.has_nulls():
            spread = np.full(len(column), -1, np.int32)
            if len(filled[at]):
                spread[column.is_not_null().to_numpy()] = codes.pop(at)
            codes.insert(at, spread)
    return labels, codes


def of_parts(parts: list[tuple[Labels, list[Codes]]]) -> tuple[Labels, list[Codes]]:
    """Tuples, from labels that were numbered part by part."""
    stacked = [np.concatenate(codes) for _, codes in parts]
    is_whole = np.logical_and.reduce([codes >= 0 for codes in stacked])
    key, first = np.zeros(is_whole.sum(), np.int64), np.zeros(0, np.intp)
    for (labels, _), codes in zip(parts, stacked, strict=True):
        key = key * len(labels) + codes[is_whole]
        _, first, key = np.unique(key, return_index=True, return_inverse=True)
    rows = np.flatnonzero(is_whole)[first]
    by_part = (
        [own[at] for at in c[rows].tolist()] for (own, _), c in zip(parts, stacked, strict=True)
    )
    joined = np.full(len(is_whole), -1, np.int32)
    joined[is_whole] = key
    return Labels(list(zip(*by_part, strict=True))), np.split(joined, len(parts[0][1]))


def _plain(column: pl.Series) -> pl.Series:
    """Whole numbers as integers, since one gap turns a pandas column into floats."""
    if not (column.dtype.is_float() or column.dtype.is_decimal()):
        return column
    column = (column if column.dtype.is_float() else column.cast(pl.Float64)).fill_nan(None)
    is_whole = ((column == column.floor()) & (column.abs() < 2.0**53)).all()
    return column.cast(pl.Int64) if is_whole else column


def _of_integers(columns: list[pl.Series]) -> tuple[Labels, list[Codes]]:
    """In rising order."""
    ends: list[Any] = [end for column in columns for end in (column.min(), column.max())]
    low, high = min(ends), max(ends)
    if low < 0 or high > min(4 * len(columns[0]) + 1_000_000, 2**30):  # Too sparse to index by.
        return _of_values(columns, False)
    ids = [column.cast(pl.Int32).to_numpy() for column in columns]
    used = np.zeros(high + 1, dtype=bool)
    for column in ids:
        if not used[low:].all():
            used[column] = True
    if used[low:].all():
        return Labels(range(low, high + 1)), [column - low if low else column for column in ids]
    position = np.cumsum(used, dtype=np.int32) - 1
    return Labels(np.flatnonzero(used).tolist()), [position.take(column) for column in ids]


def _of_values(columns: list[pl.Series], verbatim: bool) -> tuple[Labels, list[Codes]]:
    cells, codes = _distinct(columns)
    read_cells = read_labels(cells, verbatim)
    labels = [label for label in dict.fromkeys(read_cells) if label is not GAP]
    if all(type(label) is int for label in labels):
        labels.sort()
    positions = {label: position for position, label in enumerate(labels)}
    if labels != read_cells:
        codes = np.array([positions.get(label, -1) for label in read_cells], np.int32).take(codes)
    return Labels(labels, positions), np.split(
        codes, np.cumsum([len(c) for c in columns[:-1]], dtype=int)
    )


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
        is_whole = all(c.dtype.is_integer() or c.dtype == pl.Boolean for c in columns)
        columns = [column.cast(pl.Int128 if is_whole else pl.String) for column in columns]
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
