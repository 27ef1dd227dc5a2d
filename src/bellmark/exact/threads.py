"""Share a pass over the states among the cores, where that pays."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.base.cores import CORES
from bellmark.exact.system import System

SHARE = 2.5e-4  # The fewest seconds of work that are worth waking a thread for.
FEW = 2_000_000  # Below this many transitions, a pass is never shared.
MANY = 5_000_000  # Above this many, it is shared from the first.
MARKS = 128  # The places at which a pass may be cut.

# A kernel whose last two arguments are a range of states. It returns a least and a greatest.
Pass = Callable[..., tuple[float, float]]


class SharedPass:
    """Threads for one solve. They end when it is dropped, so none is left over for a fork."""

    def __init__(self, system: System) -> None:
        self._system, self._size = system, system.size
        self._length = max(len(system.next_state), len(system.reward))
        self._is_alone = self._length < FEW or CORES == 1
        self._shares: dict[Pass, int] = {}  # Judged by how long each pass took last time.
        self._cuts: dict[tuple[Pass, int], list[int]] = {}
        self._pool: ThreadPoolExecutor | None = None

    def run(
        self, kernel: Pass, *arguments: Any, is_policy_alone: bool = False
    ) -> tuple[float, float]:
        if self._is_alone:
            return kernel(*arguments, 0, self._size)
        shares = self._shares.get(kernel, CORES if self._length > MANY else 1)
        began = time.perf_counter()
        found = (
            self._share(kernel, arguments, shares, is_policy_alone)
            if shares > 1
            else kernel(*arguments, 0, self._size)
        )
        self._shares[kernel] = min(
            CORES, int(max(shares, 1) * (time.perf_counter() - began) / SHARE)
        )
        return found

    def _share(
        self, kernel: Pass, arguments: Any, shares: int, is_policy_alone: bool
    ) -> tuple[float, float]:
        self._pool = self._pool or ThreadPoolExecutor(CORES - 1)
        if (kernel, shares) not in self._cuts:
            marks, work = self._work(is_policy_alone)
            even = np.arange(1, shares) * work[-1] / shares
            self._cuts[kernel, shares] = marks[work.searchsorted(even)].tolist()
        cuts = self._cuts[kernel, shares]
        others = [
            self._pool.submit(kernel, *arguments, begin, end)
            for begin, end in zip(cuts, [*cuts[1:], self._size], strict=True)
        ]
        ranges = [kernel(*arguments, 0, cuts[0]), *(other.result() for other in others)]
        return min(low for low, _ in ranges), max(high for _, high in ranges)

    def _work(self, is_policy_alone: bool) -> tuple[Counts, Floats]:
        """Some evenly spaced states, and the work of a pass up to each."""
        system, marks = self._system, np.arange(MARKS + 1) * self._size // MARKS
        pairs = system.first_pair[marks]
        outcomes = np.diff(pairs if len(system.row) else system.first_outcome[pairs])
        work = outcomes + 2.0 * np.diff(pairs)
        if is_policy_alone:
            work *= np.diff(marks) / np.maximum(np.diff(pairs), 1)
        return marks[1:], work.cumsum()
