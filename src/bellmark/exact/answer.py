"""What a solver is asked, and what it answers, before labels are put back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Floats
from bellmark.exact.system import magnitude

RELATIVE_TOLERANCE = 1e-9
MAX_ITERATIONS = 1_000_000


class Request(NamedTuple):
    method: str = "auto"
    tolerance: float | None = None
    max_iterations: int = MAX_ITERATIONS
    history: bool = False

    def tolerance_for(self, values: Floats) -> float:
        if self.tolerance is not None:
            return self.tolerance
        return RELATIVE_TOLERANCE * magnitude(values[np.isfinite(values)])


class Snapshot(NamedTuple):
    values: Floats
    policy: Counts
    residual: float
    error_bound: float


class Answer(NamedTuple):
    values: Floats
    policy: Counts
    error_bound: float
    method: str
    iterations: int = 1
    history: tuple[Snapshot, ...] = ()
    onward: Floats = np.empty(0)  # What to back up for action values, if not the values.
    plan: Sequence[NDArray[Any]] = ()  # With a horizon, the choices of a `Plan`.


class EndlessError(Exception):
    """The total has no finite limit, because of cycles through these states."""

    def __init__(self, states: Counts, *, unbounded: bool) -> None:
        self.states, self.unbounded = states, unbounded
