"""Share a pass over the states among the cores, where that pays."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmark.exact.system import System

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

SHARE = 250_000  # The fewest transitions that are worth waking a thread for.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

Pass = Callable[..., tuple[float, float]]


class Crew:
    """Threads for one solve. They end when it is dropped, so none is left over for a fork."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._pool: ThreadPoolExecutor | None = None

    def run(self, kernel: Pass, work: float, *arguments: Any) -> tuple[float, float]:
        """Call a kernel on ranges of states, and merge the least and greatest that it returns."""
        system, shares = self._system, min(CORES, int(work // SHARE))
        if shares < 2:
            return kernel(system, *arguments, 0, system.size)
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(CORES - 1)
        even = np.arange(1, shares) * len(system.reward) // shares
        cuts = [*system.first_pair.searchsorted(even.astype(np.uint32)).tolist(), system.size]
        others = [
            self._pool.submit(kernel, system, *arguments, cuts[share - 1], cuts[share])
            for share in range(1, shares)
        ]
        ranges = [kernel(system, *arguments, 0, cuts[0]), *(other.result() for other in others)]
        return min(low for low, _ in ranges), max(high for _, high in ranges)
