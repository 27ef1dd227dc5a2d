"""A chain's values, where elimination within a small budget is not to be had."""

import numpy as np

from bellmark.base.arrays import Flags, Floats, Indices
from bellmark.compile.jit import lean_kernel
from bellmark.exact import backups
from bellmark.exact.linear import factors
from bellmark.exact.linear.elimination import MOST_WORK, eliminate
from bellmark.exact.linear.equations import Equations, equations_of
from bellmark.exact.linear.multigrid import Level, one_group
from bellmark.exact.structure.components import components
from bellmark.exact.system import TINY, System, magnitude, span

STRETCH = 12  # Steps between looks at the progress.
SLOW = 0.02  # A stretch that leaves more than this share of the residual calls for better groups.
STUCK = 0.6  # With fresh groups, this share calls for another method.
MOST_STEPS = 480
FINEST, FINEST_UNSTEADY = 1e-12, 1e-8  # The least share that one solve is asked to leave.


class SparseSolver:
    """Solves one chain after another on the same states, and keeps what it learns of their shape.

    It begins with a single group of states, and looks for more only when progress is slow.
    If it is slow even so, and the chain is narrow, sparse LU takes over; and if wide, BiCGSTAB.
    """

    def __init__(self) -> None:
        self.is_used = self.factorises = self._is_unsteady = False
        self._order = self._place = np.empty(0, np.uint32)
        self._groupings: list[Indices] = []

    def __str__(self) -> str:
        return "sparse LU" if self.factorises else "multigrid" if self.is_used else "elimination"

    def improve(self, chain: System, values: Floats, share: float) -> Floats:
        """Values whose residual is about this share of the given ones'."""
        residual = chain.by_state(backups.advantages(chain, values)[0])
        if chain.discount < 1 and chain.live.all():  # This part is known in closed form.
            middle = residual.mean()
            values, residual = values + middle / (1 - chain.discount), residual - middle
        values = values + self._correction(chain, residual, share)
        return factors.factorised_values(chain) if self.factorises else values

    def solve(self, chain: System, values: Floats) -> Floats:
        """The values of a chain that is discounted, or sure to end, each to its own rounding.

        Each round leaves out the states that are right already, whose rounding would otherwise
        drown the residuals of states with smaller values.
        """
        own, precision, before = chain.best_pairs(chain.reward), chain.precision(), np.inf
        while not self.factorises:
            residual = np.empty(chain.size)
            backups.follow(chain, own, values, residual, 0, chain.size)
            residual -= values
            rounding = precision * backups.stakes(chain, own, values) + TINY
            is_open = ~(np.abs(residual) <= rounding)
            size = magnitude(residual := residual * is_open)
            if size == 0 or not size < before / 2:
                break
            share = max(rounding[is_open].min() / size / 8, FINEST)
            values, before = values + self._correction(chain, residual, share), size
        if self.factorises:
            return factors.factorised_values(chain)
        if np.all(np.abs(residual) <= 100 * rounding):
            return values
        exact = eliminate(chain, MOST_WORK)
        return values if exact is None else exact

    def _correction(self, chain: System, residual: Floats, share: float) -> Floats:
        if not self.is_used:
            self.is_used, self._order = True, _sweep_order(chain)
            self._place = np.empty_like(self._order)
            self._place[self._order] = np.arange(chain.size)
        equations = equations_of(chain, self._order, self._place)
        b, x = residual[self._order] / equations.pace, np.zeros(chain.size)
        if not 0 < (scale := magnitude(b)) < np.inf:
            return x
        b /= scale
        if not self._is_unsteady:
            share = self._descend(equations, b, x, share, is_discounted=chain.discount < 1)
        if self._is_unsteady:
            level = Level(equations, [one_group(equations)])
            x += level.solve_unsteadily(b, max(share, FINEST_UNSTEADY), MOST_STEPS)
        return scale * x[self._place]

    def _descend(
        self, equations: Equations, b: Floats, x: Floats, share: float, is_discounted: bool
    ) -> float:
        """Move x and b, or else pick another method. Gives the share of b that may still stay."""
        self._groupings = self._groupings or [one_group(equations)]
        level, is_fresh = Level(equations, self._groupings), False
        for _ in range(MOST_STEPS // STRETCH):
            step, left = level.solve(b, share, STRETCH)
            x += step
            if not left > share:
                break
            share /= left
            if left <= (STUCK if is_fresh else SLOW):
                continue
            # Undiscounted, the least error can lead to a tied policy that all but never ends.
            if is_fresh or not is_discounted:
                self.factorises = factors.is_affordable(equations)
            if self.factorises or is_fresh:
                self._is_unsteady = not self.factorises
                break
            self._groupings, is_fresh = [], True
            level = Level(equations, self._groupings)
        return share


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
