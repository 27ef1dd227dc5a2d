"""Iterate on a chain's equations, by whichever Krylov method makes headway."""

import math
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Floats, Indices
from bellmark.exact.linear.bicgstab import Bicgstab
from bellmark.exact.linear.equations import equations_of
from bellmark.exact.linear.multigrid import Level, one_group
from bellmark.exact.linear.orders import by_levels, downstream, is_mostly_certain
from bellmark.exact.system import System

STRETCH = 12  # Steps between looks at the progress.
SLOW = 0.02  # A stretch that leaves more than this share of the residual calls for better groups.
STUCK = 0.6  # With fresh groups, this share calls for another method.
MOST_STEPS = 1200
FINEST_UNSTEADY = 1e-10  # The least share that BiCGSTAB is asked to leave.

Progress = Iterator[tuple[int, float]]  # The steps just taken, and those expected still to come.


class _Prepared(NamedTuple):
    chain: System
    order: Indices
    level: Level
    is_stuck: bool = False  # Whether multigrid has failed on it.

    def descend(self, residual: Floats, x: Floats, share: float) -> float:
        """Move x and the residual by a stretch of steps, and give the share that is left."""
        pace = self.level.equations.pace
        step, left = self.level.solve(b := residual[self.order] / pace, share, STRETCH)
        x[self.order] += step
        residual[self.order] = b * pace
        return left


class Krylov:
    """Multigrid begins with a single group of states, and looks for more only when it is slow.

    Order and groups are kept from one chain to the next, until they prove slow. Where it is stuck
    even with fresh ones, BiCGSTAB goes on.
    """

    def __init__(self) -> None:
        self._order: Indices = np.empty(0, np.uint32)
        self._groupings: list[Indices] | None = None
        self._last: _Prepared | None = None

    def steps(self, chain: System, residual: Floats, x: Floats, share: float) -> Progress:
        """Move x until this share of the residual is left."""
        if not (self._last and _is_same(chain, self._last.chain)):
            self._last = None  # So that there are never two in memory.
            self._last = self._prepared(chain)
        if not self._last.is_stuck:
            if (share := (yield from self._by_multigrid(residual, x, share))) >= 1:
                return
            yield STRETCH, math.inf
            self._last = _in_one_group(chain, downstream(chain))._replace(is_stuck=True)
        _, order, level, _ = self._last
        solve = Bicgstab(level, residual[order] / level.equations.pace)
        for _ in range(MOST_STEPS // STRETCH):
            if not solve.advance(max(share, FINEST_UNSTEADY), STRETCH):
                break
            yield STRETCH // 2, math.inf
        x[order] += solve.best

    def _by_multigrid(
        self, residual: Floats, x: Floats, share: float
    ) -> Generator[tuple[int, float], None, float]:
        """Move x and the residual. Gives the share of that which may stay, or 1 if all may."""
        is_fresh = False
        for _ in range(MOST_STEPS // STRETCH):
            assert self._last
            chain, left = self._last.chain, self._last.descend(residual, x, share)
            if not left > share:
                return 1.0
            share /= left
            if left > SLOW and not is_fresh:
                self._groupings, self._last, is_fresh = [], None, True
                self._order = by_levels(chain)
                self._last = self._prepared(chain)
                yield 2 * STRETCH, 0
            elif left > STUCK:
                break
            else:
                yield STRETCH, STRETCH * math.log(share) / math.log(left)
        return share

    def _prepared(self, chain: System) -> _Prepared:
        if self._groupings is None and is_mostly_certain(chain):
            return _in_one_group(chain, downstream(chain))
        if not len(self._order):
            self._order = by_levels(chain)
        if self._groupings is None:
            return _in_one_group(chain, self._order)
        level = Level(equations_of(chain, self._order), self._groupings)
        return _Prepared(chain, self._order, level)


def _in_one_group(chain: System, order: Indices) -> _Prepared:
    equations = equations_of(chain, order)
    return _Prepared(chain, order, Level(equations, [one_group(equations)]))


def _is_same(one: System, other: System) -> bool:
    """Whether two chains differ in their rewards at most."""
    return (
        one.discount == other.discount
        and np.array_equal(one.first_pair, other.first_pair)
        and np.array_equal(one.first_outcome, other.first_outcome)
        and np.array_equal(one.next_state, other.next_state)
        and np.array_equal(one.probability, other.probability)
    )
