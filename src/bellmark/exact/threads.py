"""Share a pass over the states among the cores, where that pays."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from bellmark.exact.system import System

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
SHARE = 2.5e-4  # The fewest seconds of work that are worth waking a thread for.
FEW = 2_000_000  # Below this many transitions, a pass is never shared.
MANY = 5_000_000  # Above this many, it is shared from the first.

# A kernel whose last two arguments are a range of states. It returns a least and a greatest.
Pass = Callable[..., tuple[float, float]]


class SharedPass:
    """Threads for one solve. They end when it is dropped, so none is left over for a fork."""

    def __init__(self, system: System) -> None:
        self._system, self._size = system, system.size
        self._length = max(len(system.next_state), len(system.reward))
        self._is_alone = self._length < FEW or CORES == 1
        self._shares: dict[Pass, int] = {}  # Judged by how long each pass took last time.
        self._pool: ThreadPoolExecutor | None = None

    def run(self, kernel: Pass, *arguments: Any) -> tuple[float, float]:
        if self._is_alone:
            return kernel(*arguments, 0, self._size)
        shares = self._shares.get(kernel, CORES if self._length > MANY else 1)
        began = time.perf_counter()
        found = (
            self._share(kernel, arguments, shares)
            if shares > 1
            else kernel(*arguments, 0, self._size)
        )
        self._shares[kernel] = min(
            CORES, int(max(shares, 1) * (time.perf_counter() - began) / SHARE)
        )
        return found

    def _share(self, kernel: Pass, arguments: Any, shares: int) -> tuple[float, float]:
        self._pool = self._pool or ThreadPoolExecutor(CORES - 1)
        even = np.arange(1, shares) * len(self._system.reward) // shares
        cuts = self._system.first_pair.searchsorted(even.astype(np.uint32)).tolist()
        others = [
            self._pool.submit(kernel, *arguments, begin, end)
            for begin, end in zip(cuts, [*cuts[1:], self._size], strict=True)
        ]
        ranges = [kernel(*arguments, 0, cuts[0]), *(other.result() for other in others)]
        return min(low for low, _ in ranges), max(high for _, high in ranges)
