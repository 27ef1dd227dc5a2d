"""A chain's values, where elimination within a small budget is not to be had."""

import math
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Floats, Indices
from bellmark.exact import backups
from bellmark.exact.linear.bicgstab import Bicgstab
from bellmark.exact.linear.equations import equations_of
from bellmark.exact.linear.frontal import Factorisation
from bellmark.exact.linear.multigrid import Level, one_group
from bellmark.exact.linear.orders import by_levels, downstream, is_mostly_certain
from bellmark.exact.system import TINY, System, magnitude

STRETCH = 12  # Steps between looks at the progress.
SLOW = 0.02  # A stretch that leaves more than this share of the residual calls for better groups.
STUCK = 0.6  # With fresh groups, this share calls for another method.
MOST_STEPS = 1200
FINEST, FINEST_UNSTEADY = 1e-12, 1e-10  # The least share that one solve is asked to leave.
SET_UP, STEP = 4, 6  # Multigrid's set-up in steps, and a step in passes over the chain.
STAKE = 8  # Elimination may cost this many times what iteration has spent so far.
LAST_RESORT = 2e9  # The work that it may take where iteration cannot reach the rounding.


Progress = Iterator[tuple[int, float]]  # The steps just taken, and those expected still to come.


class _Prepared(NamedTuple):
    chain: System
    order: Indices
    level: Level
    is_stuck: bool = False  # Whether multigrid has failed on it.


class SparseSolver:
    """Solves one chain after another on the same states, and keeps what it learns of their shape.

    Multigrid begins with a single group of states, and looks for more only when progress is slow.
    Elimination takes over as soon as its known cost is less than that of the steps still to come.
    Where multigrid is stuck and elimination too costly, BiCGSTAB goes on.
    """

    def __init__(self) -> None:
        self.is_used = self.factorises = False
        self._order: Indices = np.empty(0, np.uint32)
        self._last: _Prepared | None = None
        self._groupings: list[Indices] | None = None
        self._standing = 0.0  # A budget within which elimination goes first.
        self._refused = 0.0  # A budget that it has failed to meet.

    def __str__(self) -> str:
        if self.factorises:
            return "nested dissection"
        return "multigrid" if self.is_used else "elimination"

    def improve(self, chain: System, values: Floats, share: float) -> Floats:
        """Values whose residual is about this share of the given ones'."""
        residual = chain.by_state(backups.advantages(chain, values)[0])
        if chain.discount < 1 and chain.live.all():  # This part is known in closed form.
            middle = residual.mean()
            values, residual = values + middle / (1 - chain.discount), residual - middle
        return self._corrected(chain, values, residual, share)

    def solve(self, chain: System, values: Floats) -> Floats:
        """The values of a chain that is discounted, or sure to end, each to its own rounding.

        Each round leaves out the states that are right already, whose rounding would otherwise
        drown the residuals of states with smaller values.
        """
        own, precision, before = chain.best_pairs(chain.reward), chain.precision(), np.inf
        while True:
            residual = np.empty(chain.size)
            backups.follow(chain, own, values, residual, 0, chain.size)
            residual -= values
            rounding = precision * backups.stakes(chain, own, values) + TINY
            is_open = ~(np.abs(residual) <= rounding)
            size = magnitude(residual := residual * is_open)
            if size == 0 or not size < before / 2:
                break
            share = max(rounding[is_open].min() / size / 8, FINEST)
            values, before = self._corrected(chain, values, residual, share), size
            if self.factorises:
                return values
        if np.all(np.abs(residual) <= 100 * rounding):
            return values
        exact = self._eliminated(chain, LAST_RESORT)
        return values if exact is None else exact

    def _corrected(self, chain: System, values: Floats, residual: Floats, share: float) -> Floats:
        self.is_used = True
        if (exact := self._eliminated(chain, self._standing)) is not None:
            return exact
        self._standing, self.factorises = 0.0, False
        if not 0 < (scale := magnitude(residual)) < np.inf:
            return values
        correction, steps = np.zeros(chain.size), SET_UP
        for taken, to_come in self._iterate(chain, residual / scale, correction, share):
            steps += taken
            budget = STEP * len(chain.next_state) * min(to_come, STAKE * steps)
            if (exact := self._eliminated(chain, budget)) is not None:
                self._standing = 2 * budget
                return exact
        return values + scale * correction

    def _eliminated(self, chain: System, budget: float) -> Floats | None:
        if budget <= 1.5 * self._refused:
            return None
        plan = Factorisation(chain, budget)
        self.factorises = plan.work <= budget
        if not self.factorises:  # The next policy's may cost less, but hardly a hundred times.
            self._refused = min(max(budget, plan.work / 2), 100 * budget)
        return plan.values() if self.factorises else None

    def _iterate(self, chain: System, residual: Floats, x: Floats, share: float) -> Progress:
        """Move x until this share of the residual is left."""
        if not (self._last and _is_same(chain, self._last.chain)):
            self._last = self._prepared(chain)
        if not self._last.is_stuck:
            if (share := (yield from self._by_multigrid(self._last, residual, x, share))) >= 1:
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
        self, prepared: _Prepared, residual: Floats, x: Floats, share: float
    ) -> Generator[tuple[int, float], None, float]:
        """Move x and the residual. Gives the share of that which may stay, or 1 if all may."""
        is_fresh = False
        for _ in range(MOST_STEPS // STRETCH):
            chain, order, level, _ = prepared
            step, left = level.solve(b := residual[order] / level.equations.pace, share, STRETCH)
            x[order] += step
            if not left > share:
                return 1.0
            residual[order], share = b * level.equations.pace, share / left
            if left > SLOW and not is_fresh:
                self._groupings, is_fresh = [], True
                self._last = prepared = self._prepared(chain)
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
