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


def copy_floats(what: str, given: Any) -> Floats:
    try:
        return np.array(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{what} must be numbers: {error}") from None
