"""A chain's values, where elimination within a small budget is not to be had."""

import math
from collections.abc import Iterator

import numpy as np

from bellmark.base.arrays import Flags, Floats, Indices
from bellmark.compile.jit import lean_kernel
from bellmark.exact import backups
from bellmark.exact.linear.equations import Equations, equations_of
from bellmark.exact.linear.frontal import factorise
from bellmark.exact.linear.multigrid import Level, one_group
from bellmark.exact.structure.components import components
from bellmark.exact.system import TINY, System, magnitude, span

STRETCH = 12  # Steps between looks at the progress.
SLOW = 0.02  # A stretch that leaves more than this share of the residual calls for better groups.
STUCK = 0.6  # With fresh groups, this share calls for another method.
MOST_STEPS = 480
FINEST, FINEST_UNSTEADY = 1e-12, 1e-8  # The least share that one solve is asked to leave.
SET_UP, STEP = 4, 6  # Multigrid's set-up in steps, and a step in passes over the chain.
STAKE = 8  # Elimination may cost this many times what iteration has spent so far.
LAST_RESORT = 2e9  # The work that it may take where iteration cannot reach the rounding.


class SparseSolver:
    """Solves one chain after another on the same states, and keeps what it learns of their shape.

    Multigrid begins with a single group of states, and looks for more only when progress is slow.
    Elimination takes over as soon as its known cost is less than that of the steps still to come.
    Where multigrid is stuck and elimination too costly, BiCGSTAB goes on.
    """

    def __init__(self) -> None:
        self.is_used = self.factorises = False
        self._order = self._place = np.empty(0, np.uint32)
        self._groupings: list[Indices] = []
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
        if (exact := self._eliminated(chain, self._standing)) is not None:
            return exact
        self._standing, self.factorises, equations = 0.0, False, self._equations(chain)
        b, x = residual[self._order] / equations.pace, np.zeros(chain.size)
        if not 0 < (scale := magnitude(b)) < np.inf:
            return values
        steps = SET_UP
        for taken, to_come in self._iterate(equations, b / scale, x, share):
            steps += taken
            budget = STEP * len(chain.next_state) * min(to_come, STAKE * steps)
            if (exact := self._eliminated(chain, budget)) is not None:
                self._standing = 2 * budget
                return exact
        return values + scale * x[self._place]

    def _equations(self, chain: System) -> Equations:
        if not self.is_used:
            self.is_used, self._order = True, _sweep_order(chain)
            self._place = np.empty_like(self._order)
            self._place[self._order] = np.arange(chain.size)
        return equations_of(chain, self._order, self._place)

    def _eliminated(self, chain: System, budget: float) -> Floats | None:
        if budget <= 1.5 * self._refused:
            return None
        if (values := factorise(chain, budget)) is None:
            self._refused = budget
        self.factorises = values is not None
        return values

    def _iterate(
        self, equations: Equations, b: Floats, x: Floats, share: float
    ) -> Iterator[tuple[int, float]]:
        """Move x until this share of b is left. Yield the steps taken, and those still to come."""
        self._groupings = self._groupings or [one_group(equations)]
        level, is_fresh = Level(equations, self._groupings), False
        for _ in range(MOST_STEPS // STRETCH):
            step, left = level.solve(b, share, STRETCH)
            x += step
            if not left > share:
                return
            share /= left
            if left > SLOW and not is_fresh:
                self._groupings, is_fresh = [], True
                level = Level(equations, self._groupings)
                yield 2 * STRETCH, 0
            elif left > STUCK:
                break
            else:
                yield STRETCH, STRETCH * math.log(share) / math.log(left)
        yield STRETCH, math.inf
        share, level = max(share, FINEST_UNSTEADY), Level(equations, [one_group(equations)])
        step, left = level.solve_unsteadily(b, share, MOST_STEPS)
        x += step
        if left > max(2 * share, SLOW):
            yield 2 * MOST_STEPS, math.inf


def _sweep_order(chain: System) -> Indices:
    """Component by component, and within each so that most states come after their successors."""
    order = np.empty(chain.size, np.uint32)
    _breadth_first(chain, components(chain).order, np.zeros(chain.size, np.bool_), order)
    return order


@lean_kernel
def _breadth_first(chain: System, roots: Indices, is_seen: Flags, order: Indices) -> None:
    head = tail = 0
    for root in roots:
        if is_seen[root]:
            continue
        order[tail], is_seen[root] = root, True
        begin, tail = head, tail + 1
        while head < tail:
            for pair in span(chain.first_pair, order[head]):
                for outcome in span(chain.first_outcome, pair):
                    target = chain.next_state[outcome]
                    if not is_seen[target]:
                        order[tail], is_seen[target] = target, True
                        tail += 1
            head += 1
        for at in range((tail - begin) // 2):
            early, late = begin + at, tail - 1 - at
            order[early], order[late] = order[late], order[early]
