"""The array types that kernels see."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Counts = NDArray[np.int64]
# Unsigned, so that compiled code need not check whether an index counts from the end.
Indices = NDArray[np.uint32]
