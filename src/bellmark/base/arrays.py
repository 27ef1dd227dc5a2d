"""The array types that kernels see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.base.errors import ModelError

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Counts = NDArray[np.int64]
# Unsigned, so that compiled code need not check whether an index counts from the end.
Indices = NDArray[np.uint32]
Index = np.uint32  # Of a state or a pair.

# Bytes. A smaller array is quicker to copy than to resize, which loses its huge pages.
_LARGE = 2**28


def copy_floats(what: str, given: Any) -> Floats:
    try:
        return np.array(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{what} must be numbers: {error}") from None


class GrowingArray:
    """An array that grows in place. What it gives lasts only until it next grows."""

    def __init__(self, dtype: type) -> None:
        self._array: NDArray[Any] = np.empty(0, dtype)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def filled(self) -> NDArray[Any]:
        return self._array[: self._size]

    def extended_by(self, count: int) -> NDArray[Any]:
        """Room for so many more, to be filled."""
        begin, self._size = self._size, self._size + count
        if self._size > len(self._array):
            if self._array.nbytes < _LARGE:
                kept, self._array = self._array[:begin], np.empty(4 * self._size, self._array.dtype)
                self._array[:begin] = kept
            else:
                self._array.resize(self._size + self._size // 4, refcheck=False)
        return self._array[begin : self._size]

    def extend(self, values: Any) -> None:
        self.extended_by(len(values))[:] = values

    def finished(self) -> NDArray[Any]:
        self._array.resize(self._size, refcheck=False)
        return self._array
