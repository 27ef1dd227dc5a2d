"""The user's names for states and actions."""

import functools
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts

Label = Any  # Any hashable value. Typed loosely so that users' functions can unpack it.


_NUMBERS = int, float, np.integer, np.floating


class Positions(Protocol):
    def get(self, label: Label, /) -> int | None: ...


class Labels(Sequence[Label]):
    """Distinct labels in order, with constant-time look-up. A ``range`` takes no memory."""

    def __init__(self, labels: Sequence[Label], positions: Positions | None = None) -> None:
        self._labels = labels
        if positions is not None:
            self._positions = positions

    def find(self, label: Label) -> int | None:
        """The label's position, or None."""
        labels = self._labels
        if not isinstance(labels, range):
            try:
                return self._positions.get(label)
            except TypeError:  # What cannot be hashed is no label.
                return None
        is_whole = isinstance(label, _NUMBERS) and label % 1 == 0
        return labels.index(int(label)) if is_whole and int(label) in labels else None

    def find_all(self, labels: Iterable[Label]) -> Counts:
        """Each label's position, or -1."""
        labels = list(labels)
        find = Labels(list(self)).find if self._is_quicker_in_bulk(len(labels)) else self.find
        return np.array([-1 if at is None else at for at in map(find, labels)], np.int64)

    def take(self, positions: NDArray[Any]) -> list[Label]:
        """The labels at these positions."""
        labels = list(self) if self._is_quicker_in_bulk(len(positions)) else self._labels
        return [labels[at] for at in positions.tolist()]

    def _is_quicker_in_bulk(self, count: int) -> bool:
        """Labels that are kept in arrays are far quicker to make all at once than one by one."""
        return not isinstance(self._labels, range | list) and 20 * count >= len(self)

    def index(self, value: Label, start: int = 0, stop: int | None = None) -> int:
        position = self.find(value)
        if position is None or position not in range(len(self))[start:stop]:
            raise ValueError(f"{value!r} is not among {self!r}")
        return position

    @functools.cached_property
    def _positions(self) -> Positions:
        return {label: position for position, label in enumerate(self._labels)}

    def __getitem__(self, position: Any) -> Any:
        return self._labels[position]

    def __contains__(self, label: object) -> bool:
        return self.find(label) is not None

    def __iter__(self) -> Iterator[Label]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and (other is self or list(self) == list(other))

    def __repr__(self) -> str:
        return reprlib.repr(list(self._labels[:7]))


def unwrapped(label: Any) -> Label:
    """An equal label made of Python's own types, where there is one. Sequences become tuples."""
    if type(label) in (int, str, float, bool):
        return label
    if isinstance(label, (tuple, list)):
        return tuple(map(unwrapped, label))
    if isinstance(label, (np.ndarray, np.generic)):
        return unwrapped(label.tolist()) if label.ndim else label.item()
    for kind, convert in (int, int), (float, float), (str, str.__str__):
        if isinstance(label, kind):
            return convert(label)
    return label
