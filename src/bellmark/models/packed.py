"""Labels that are kept as arrays, and made when they are asked for."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bellmark.base.arrays import Counts, Indices
from bellmark.compile.partial.columns import Group, assembled

BLOCK = 2**14  # Labels that are made together.
HEAD = 256  # The first labels, where starts are, can be found without an index.


class PackedLabels(Sequence[Any]):
    """A tuple of small numbers takes a byte for each, and 12 more once one has been looked up."""

    def __init__(self, groups: list[Group]) -> None:
        self._groups = [(group.form, group.columns) for group in groups]
        self._size = sum(len(group.positions) for group in groups)
        several = self._size * (len(groups) > 1)
        self._group = np.empty(several, np.min_scalar_type(len(groups)))
        self._row = np.empty(several, np.uint32)
        for number, (_, positions, _) in enumerate(groups if several else ()):
            self._group[positions], self._row[positions] = number, np.arange(len(positions))

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, position: Any) -> Any:
        wanted = range(self._size)[position]
        if isinstance(wanted, range):
            is_run = wanted.step == 1 and wanted
            return self._run(wanted.start, wanted.stop) if is_run else [self[at] for at in wanted]
        group, row = (self._group[wanted], self._row[wanted]) if len(self._row) else (0, wanted)
        form, columns = self._groups[group]
        return assembled(form, ([column.leaf(row)] for column in columns), 1)[0]

    def __iter__(self) -> Iterator[Any]:
        blocks = (self[begin : begin + BLOCK] for begin in range(0, self._size, BLOCK))
        return itertools.chain.from_iterable(blocks)

    def __getstate__(self) -> dict[str, Any]:
        """Hashes change from process to process."""
        return {name: part for name, part in vars(self).items() if name not in ("_index", "_head")}

    def get(self, label: Any) -> int | None:
        """The label's position, or None."""
        if (position := self._head.get(label)) is not None:
            return position
        hashes, order = self._index
        at = hashes.searchsorted(code := hash(label))
        while at < self._size and hashes[at] == code:
            if (own := self[order.item(at)]) is label or own == label:
                return order.item(at)
            at += 1
        return None

    @functools.cached_property
    def _head(self) -> dict[Any, int]:
        return {label: position for position, label in enumerate(self[:HEAD])}

    @functools.cached_property
    def _index(self) -> tuple[Counts, Indices]:
        hashes = np.fromiter(map(hash, self), np.int64, self._size)
        order = hashes.argsort().astype(np.uint32)
        return hashes[order], order

    def _run(self, begin: int, end: int) -> list[Any]:
        if not len(self._row):
            return self._rows(0, begin, end)
        labels, groups = [None] * (end - begin), self._group[begin:end]
        for group in np.unique(groups).tolist():
            places = np.flatnonzero(groups == group).tolist()
            first = self._row.item(begin + places[0])
            for at, label in zip(
                places, self._rows(group, first, first + len(places)), strict=True
            ):
                labels[at] = label
        return labels

    def _rows(self, group: int, begin: int, end: int) -> list[Any]:
        form, columns = self._groups[group]
        leaves = (column.leaves(slice(begin, end)) for column in columns)
        return list(assembled(form, leaves, end - begin))
