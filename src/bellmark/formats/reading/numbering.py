"""Give the distinct values of some columns the numbers 0, 1, 2, ..."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bellmark.base.errors import ModelError
from bellmark.formats.reading.cells import GAP, read_labels
from bellmark.models.labels import Label, Labels, unwrapped

Codes = NDArray[np.integer[Any]]

WORTH_COMPILING = 2_000_000  # Fewer cells than this are numbered before Numba has even loaded.


def of_columns(columns: list[pl.Series], verbatim: bool) -> tuple[Labels, list[Codes]]:
    """One set of labels, and each cell's position in it. A cell with no label gets -1.

    Integers are put in order. Other labels, such as floats, keep that of their first appearance.
    """
    may_sort = not all(column.dtype.is_float() for column in columns)
    columns = list(map(_plain, columns))
    filled = [c.filter(c.is_not_null()) if c.has_nulls() else c for c in columns]
    if not (some := [column for column in filled if len(column)]):
        return Labels([]), [np.full(len(column), -1) for column in columns]
    if may_sort and all(column.dtype.is_integer() for column in some):
        labels, codes = _of_integers(some)
    else:
        kinds = {column.dtype for column in some}
        is_alike = len(kinds) == 1 or (pl.Object in kinds and pl.String not in kinds)
        labels, codes = _of_values(some, verbatim and is_alike, may_sort)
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
        return _of_values(columns, verbatim=False, may_sort=True)
    ids = [column.cast(pl.Int32).to_numpy() for column in columns]
    used = np.zeros(high + 1, dtype=bool)
    for column in ids:
        used[column[::16]] = True  # Marking is slow, and a sample often shows every number.
    for column in ids:
        if not used[low:].all():
            used[column[~used.take(column)]] = True
    if used[low:].all():
        return Labels(range(low, high + 1)), [column - low if low else column for column in ids]
    position = np.cumsum(used, dtype=np.int32) - 1
    return Labels(np.flatnonzero(used).tolist()), [position.take(column) for column in ids]


def _of_values(
    columns: list[pl.Series], verbatim: bool, may_sort: bool
) -> tuple[Labels, list[Codes]]:
    cells, codes = _distinct(columns)
    read = labels = read_labels(cells, verbatim)
    if read is not cells:
        labels = [label for label in dict.fromkeys(read) if label is not GAP]
        if may_sort and all(type(label) is int for label in labels):
            labels.sort()
    if labels != read:
        codes = Labels(labels).find_all(read).astype(np.int32).take(codes)
    return Labels(labels), np.split(codes, np.cumsum([len(c) for c in columns[:-1]], dtype=int))


def _distinct(columns: list[pl.Series]) -> tuple[list[Any], Codes]:
    """The distinct cells, and the position among them of each cell, column after column."""
    kinds = {column.dtype for column in columns}
    is_nested = any(kind.is_nested() for kind in kinds)
    if pl.Object in kinds or (is_nested and len(kinds) > 1):
        return _distinct_objects([cell for column in columns for cell in column.to_list()])
    if len(kinds) > 1:
        is_whole = all(kind.is_integer() or kind == pl.Boolean for kind in kinds)
        columns = [column.cast(pl.Int128 if is_whole else pl.String) for column in columns]
    cells, codes = _distinct_values(pl.concat([c.rename("cell") for c in columns], rechunk=False))
    if not is_nested:
        return cells, codes
    labels, merged = _distinct_objects(cells)
    return labels, merged.take(codes)


def _distinct_objects(cells: list[Any]) -> tuple[list[Any], Codes]:
    fields = {field: None for cell in cells if isinstance(cell, dict) for field in cell}
    seen: dict[Label, int] = {}
    try:
        codes = [seen.setdefault(_hashable(cell, fields), len(seen)) for cell in cells]
    except TypeError as error:
        raise ModelError(f"states and actions must be hashable: {error}") from None
    return list(seen), np.array(codes, dtype=np.int32)


def _distinct_values(cells: pl.Series) -> tuple[list[Any], Codes]:
    if len(cells) > WORTH_COMPILING:
        from bellmark.formats.reading.hashing import numbered

        if found := numbered(cells):
            return found[0].to_list(), found[1].view(np.int32)
    known = cells.to_frame().unique(maintain_order=True).with_row_index("code")
    coded = cells.to_frame().join(known, "cell", "left", maintain_order="left", nulls_equal=True)
    return known["cell"].to_list(), coded["code"].cast(pl.Int32).to_numpy()


def _hashable(cell: Any, fields: Iterable[Any]) -> Label:
    """A dict becomes a tuple, with its fields in one order however each cell has them."""
    return unwrapped(list(map(cell.get, fields)) if isinstance(cell, dict) else cell)
