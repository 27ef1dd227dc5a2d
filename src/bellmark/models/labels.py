"""The user's names for states and actions."""

import functools
import reprlib
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

Label = Any  # Any hashable value. Typed loosely so that users' functions can unpack it.


class Labels(Sequence[Label]):
    """Distinct labels in order, with constant-time look-up. A ``range`` takes no memory."""

    def __init__(self, labels: Sequence[Label], positions: dict[Label, int] | None = None) -> None:
        self._labels = labels
        if positions is not None:
            self._positions = positions

    def find(self, label: Label) -> int | None:
        """The label's position, or None."""
        if isinstance(self._labels, range):
            is_number = isinstance(label, int | float | np.integer | np.floating) and label % 1 == 0
            is_known = is_number and int(label) in self._labels
            return self._labels.index(int(label)) if is_known else None
        return self._positions.get(label) if isinstance(label, Hashable) else None

    def index(self, value: Label, start: int = 0, stop: int | None = None) -> int:
        position = self.find(value)
        if position is None or position not in range(len(self))[start:stop]:
            raise ValueError(f"{value!r} is not among {self!r}")
        return position

    @functools.cached_property
    def _positions(self) -> dict[Label, int]:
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
