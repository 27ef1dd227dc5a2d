"""What a solver is asked, and what it answers, before labels are put back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.exact.system import NONE

Bounds = float | Floats  # One number for all states, or one for each.

RELATIVE_TOLERANCE = 1e-9  # Of a state's stake: the absolute rewards that its policy can expect.
LEAST_TOLERANCE = 1e-280  # Clear of underflow.
MAX_ITERATIONS = 1_000_000


class Request(NamedTuple):
    method: str = "auto"
    tolerance: float | None = None
    max_iterations: int = MAX_ITERATIONS
    history: bool = False
    relative: float = RELATIVE_TOLERANCE  # What holds if there is no `tolerance`.
    can_refine: bool = False  # Whether there are other proofs to try, should the first be far off.
    first_policy: Counts | None = None  # Where a discounted total may begin its search.

    def tolerance_for(self, stakes: Any) -> Any:
        """The error to allow where this much is at stake: a number, or an array of them."""
        if self.tolerance is not None:
            return self.tolerance
        return self.relative * stakes + LEAST_TOLERANCE


class Snapshot(NamedTuple):
    values: Floats
    policy: Counts
    residual: float
    error_bound: Bounds


class Answer(NamedTuple):
    values: Floats
    policy: Counts
    error_bound: Bounds
    method: str
    iterations: int = 1
    history: tuple[Snapshot, ...] = ()
    onward: Floats = NONE  # What to back up for action values, if not the values.
    plan: Sequence[NDArray[Any]] = ()  # With a horizon, the choices of a `Plan`. If soft, chances.
    onward_bound: Bounds = 0.0  # With a horizon, how far off `onward` may be.
    stakes: Floats = NONE  # A lower bound on each state's expected absolute return, or empty.


def by_state(bound: Bounds, live: Flags) -> Floats:
    """Each state's bound. A terminal state's value is exact."""
    return np.where(live, bound, 0.0)


def is_within(bound: Bounds, tolerance: Bounds) -> bool:
    within = bound <= tolerance
    return bool(within.all() if isinstance(within, np.ndarray) else within)


def largest(bound: Bounds) -> float:
    return float(bound.max(initial=0) if isinstance(bound, np.ndarray) else bound)


class EndlessError(Exception):
    """The total has no finite limit, because of cycles through these states."""

    def __init__(self, states: Counts, *, unbounded: bool) -> None:
        self.states, self.unbounded = states, unbounded
