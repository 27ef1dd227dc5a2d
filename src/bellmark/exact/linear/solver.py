"""A chain's values, where elimination within a small budget is not to be had."""

import functools

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.exact import backups
from bellmark.exact.linear.krylov import Krylov
from bellmark.exact.linear.plans import Plans
from bellmark.exact.structure.graph import idle_states
from bellmark.exact.system import TINY, System, magnitude

FINEST = 1e-12  # The least share that one solve is asked to leave.
SET_UP, STEP = 4, 6  # Multigrid's set-up in steps, and a step in passes over the chain.
STAKE = 8  # Elimination may cost this many times what iteration has spent so far.
LAST_RESORT = 2e9  # The work that it may take where iteration cannot reach the rounding.


class SparseSolver:
    """Solves one of a system's chains after another, and keeps what it learns of their shape.

    It iterates, until the known cost of elimination is less than that of the steps still to come.
    """

    def __init__(self, system: System) -> None:
        self.is_used = self.factorises = False
        self._krylov, self._plans = Krylov(), Plans(system)
        self._standing = 0.0  # A budget within which elimination goes first.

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
        own, precision, before = chain.first_choices, chain.precision(), np.inf
        idle = functools.cache(lambda: idle_states(chain))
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
            values = np.where(idle(), 0, values)  # Rounds would only bring them nearer to it.
        if np.all(np.abs(residual) <= 100 * rounding):
            return values
        exact = self._eliminated(chain, LAST_RESORT)
        return values if exact is None else exact

    def _corrected(self, chain: System, values: Floats, residual: Floats, share: float) -> Floats:
        self.is_used = True
        if (exact := self._eliminated(chain, self._standing)) is not None:
            return exact
        self._standing = 0.0
        if not 0 < (scale := magnitude(residual)) < np.inf:
            return values
        correction, steps = np.zeros(chain.size), SET_UP
        for taken, to_come in self._krylov.steps(chain, residual / scale, correction, share):
            steps += taken
            budget = STEP * len(chain.next_state) * min(to_come, STAKE * steps)
            if (exact := self._eliminated(chain, budget)) is not None:
                self._standing, self._krylov = 2 * budget, Krylov()
                return exact
        return values + scale * correction

    def _eliminated(self, chain: System, budget: float) -> Floats | None:
        self.factorises = (plan := self._plans.within(chain, budget)) is not None
        return plan.values(chain) if plan else None
