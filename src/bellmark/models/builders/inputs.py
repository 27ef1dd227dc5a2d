"""Turn what users pass as arrays into arrays, without copying or changing them."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError


def as_floats(name: str, given: Any) -> Floats:
    try:
        array = np.asarray(given)
        if array.dtype.kind == "c":
            raise TypeError("they are complex")
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{name} must be an array of real numbers: {error}") from None


def as_indices(name: str, given: Any, states: int) -> NDArray[np.integer[Any]]:
    """Positions of states."""
    array = np.asarray(given)
    if array.dtype.kind != "i":
        array = as_floats(name, array)
        if not np.all(whole := np.isfinite(array) & (array == np.floor(array))):
            raise ModelError(f"{name} must hold state indices, not {array[~whole][0]}")
    if array.size and not (array.min() >= 0 and array.max() < states):
        stray = array[(array < 0) | (array >= states)][0]
        raise ModelError(f"{name} holds {stray:.0f}, but the states are 0 to {states - 1}")
    return array if array.dtype.kind == "i" else array.astype(np.int64)


def as_rows(name: str, given: Any) -> Any:
    """Compressed sparse rows with no stored zeros, which may share the caller's memory."""
    if not scipy.sparse.issparse(given):
        given = as_floats(name, given)
    if given.ndim != 2 or given.shape[1] == 0:
        raise ModelError(f"{name} must be a matrix with a column a state, not shape {given.shape}")
    matrix = scipy.sparse.csr_array(given if scipy.sparse.issparse(given) else _compress(given))
    matrix.data = as_floats(name, matrix.data)
    if np.any(matrix.indptr[1:] < matrix.indptr[:-1]):
        raise ModelError(f"{name} is a damaged sparse matrix: its indptr decreases")
    if not matrix.data.min(initial=1) > 0:
        matrix = matrix.copy()
        matrix.eliminate_zeros()
    return matrix


def terminal_flags(terminal: Any, states: int) -> Flags:
    """Read a collection of state indices, or a flag for each state."""
    flags = np.zeros(states, dtype=bool)
    if terminal is None:
        return flags
    given = np.asarray(list(terminal) if isinstance(terminal, set | frozenset) else terminal)
    if given.dtype != bool:
        flags[as_indices("terminal", given, states)] = True
    elif given.shape == flags.shape:
        flags |= given
    else:
        raise ModelError(f"terminal has {given.size} flags, but there are {states} states")
    return flags


def _compress(dense: Floats) -> Any:
    """Several times as fast as SciPy's own conversion, which goes by way of coordinates."""
    rows, width = dense.shape
    first = np.arange(rows + 1) * width
    if (kept := dense != 0).all():
        data, columns = dense.ravel(), np.tile(np.arange(width, dtype=np.int32), rows)
    else:
        places = np.flatnonzero(kept)
        data, columns = dense.ravel()[places], (places % width).astype(np.int32)
        first = np.searchsorted(places, first)
    return scipy.sparse.csr_array((data, columns, first.astype(np.int32)), shape=dense.shape)
