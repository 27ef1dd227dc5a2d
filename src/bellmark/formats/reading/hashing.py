"""Number millions of labels by their hashes, several times as fast as a join does."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bellmark.base.arrays import Index, Indices
from bellmark.compile.jit import inlined, lean_kernel

Hashes = NDArray[np.uint64]

EMPTY = Index(2**32 - 1)


class HashTable(NamedTuple):
    slots: Indices  # Each is empty, or holds a position in the other two.
    hashes: Hashes  # In the order of their first appearance.
    first_rows: Indices


def numbered(cells: pl.Series) -> tuple[pl.Series, Indices] | None:
    """The distinct cells, and each cell's position among them. None if two share a hash."""
    frame, positions = cells.to_frame("cell"), np.empty(len(cells), Index)
    table = HashTable(
        np.full(1024, EMPTY), np.empty(len(cells), np.uint64), np.empty_like(positions)
    )
    count = row = 0
    for chunk in frame.lazy().select(pl.col("cell").hash()).collect().to_series().get_chunks():
        end = row + len(hashes := chunk.to_numpy())
        while row < end:
            if _is_full(table, count):
                table = table._replace(slots=np.full(4 * len(table.slots), EMPTY))
                _enter_again(table, count)
            count, row = _enter(table, count, hashes[row - end :], positions, row)
    distinct = cells.gather(table.first_rows[:count]).rechunk()
    is_same = pl.lit(distinct).gather(pl.col("position")) == pl.col("cell")
    is_exact = frame.with_columns(position=positions).lazy().select(is_same.all()).collect().item()
    return (distinct, positions) if is_exact else None


@lean_kernel
def _enter(
    table: HashTable, count: int, hashes: Hashes, positions: Indices, row: int
) -> tuple[int, int]:
    """Find the positions of hashes that begin at this row, until the table is full."""
    for value in hashes:
        slot = _slot(table, value)
        if table.slots[slot] == EMPTY:
            if _is_full(table, count):
                break
            table.slots[slot], table.hashes[count], table.first_rows[count] = count, value, row
            count += 1
        positions[row] = table.slots[slot]
        row += 1
    return count, row


@lean_kernel
def _enter_again(table: HashTable, count: int) -> None:
    for position in range(count):
        table.slots[_slot(table, table.hashes[position])] = position


@inlined
def _is_full(table: HashTable, count: int) -> bool:
    return 3 * count > len(table.slots)


@inlined
def _slot(table: HashTable, value: np.uint64) -> np.uint64:
    """Linear probing: the slot that holds this hash's position, or else the one that is to."""
    mask = np.uint64(len(table.slots) - 1)
    slot = value & mask
    while table.slots[slot] != EMPTY and table.hashes[table.slots[slot]] != value:
        slot = (slot + np.uint64(1)) & mask
    return slot
