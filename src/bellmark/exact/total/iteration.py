"""Run a method until its values are proven good enough, or can get no better."""

import math

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.base.errors import ModelError
from bellmark.base.progress import Progress
from bellmark.exact import backups
from bellmark.exact.answer import (
    RELATIVE_TOLERANCE,
    Answer,
    Bounds,
    Request,
    Snapshot,
    is_within,
    largest,
)
from bellmark.exact.linear.solver import SparseSolver
from bellmark.exact.system import EPSILON, NONE, TINY, System, magnitude
from bellmark.exact.total.certificate import Hints, certify
from bellmark.exact.total.methods import METHODS
from bellmark.exact.total.search import NOISE, Search

USELESS = 1e4  # Times the tolerance. A bound this wide is sought only when all else has failed.


def iterate(
    system: System,
    request: Request,
    policy: Counts | None = None,
    solver: SparseSolver | None = None,
) -> Answer:
    """Solve a system that is discounted, or reduced."""
    search, history = Search(system, policy, solver), []
    stopping, steps = _StoppingRule(search, request), dict[str, None]()
    with Progress("Solving") as progress:
        for iteration, step in enumerate(METHODS[request.method](search), 1):
            steps[step] = None
            standing, is_over = stopping.judge(iteration)
            history += [standing] * request.history
            if is_over:
                break
            progress.update(None, f"{step}, residual {standing.residual:.1e}")
        else:
            standing = stopping.settle(standing)
    values, policy, _, bound = standing
    method = ", then ".join(steps)
    return Answer(values, policy, bound, method, iteration, tuple(history), stakes=stopping.stakes)


class _StoppingRule:
    """Decides when to stop, and when a certificate is worth its cost.

    Discounting gives one bound for all states at no cost. Only where that cannot meet the least
    of their tolerances is each state looked at.
    """

    def __init__(self, search: Search, request: Request) -> None:
        self._search, self._request = search, request
        self.stakes = NONE
        self._least_share = 1.0  # The least tolerance, as a share of the greatest.
        self._reach = 10.0  # A guess at how many residuals make an error.
        self._least_open, self._least_at = math.inf, 0
        self._clears_at = 0.0
        self._is_futile = False  # Whether a certificate has come out useless.

    def judge(self, iteration: int) -> tuple[Snapshot, bool]:
        """Improve on the method's latest values, and say whether that is the end."""
        search = self._search
        search.improve()
        if not math.isfinite(search.rounding):
            raise ModelError("the values are too large for floating point; scale the rewards")
        values, bound, size = search.estimate()
        standing = Snapshot(values, search.policy.copy(), search.residual, bound)
        greatest = self._request.tolerance_for(size)
        if bound <= greatest and bound <= self._least_tolerance(values, bound, greatest):
            return standing, True

        search.aim = 1.8 * self._least_share * greatest * (1 - search.system.discount)
        is_near = search.residual * self._reach <= greatest and search.doubt >= search.aim / 4
        if iteration == self._request.max_iterations:
            return self._certified(standing, values), True
        if is_near or search.residual <= NOISE * search.rounding:
            return self._judge_by_state(standing, iteration)
        return standing, False

    def settle(self, last: Snapshot) -> Snapshot:
        """The method has nothing more to try, and has left the last policy that it trusts."""
        search = self._search
        if not np.array_equal(search.policy, last.policy):
            other = last._replace(policy=search.policy, error_bound=math.inf)
            other = self._certified(other, last.values)
            return other if largest(other.error_bound) <= largest(last.error_bound) else last
        search.clear_idle_states()
        return self._certified(last, search.backed_up)

    def _least_tolerance(self, values: Floats, bound: float, greatest: float) -> float:
        search, request = self._search, self._request
        if request.tolerance is not None:
            return request.tolerance
        least = request.tolerance_for(np.abs(values).min())
        if least < bound:
            self.stakes = backups.stakes(search.system, search.policy, values)
            least = request.tolerance_for(self.stakes.min(where=search.system.live, initial=np.inf))
        self._least_share = min(least / greatest, 1)
        return float(least)

    def _judge_by_state(self, standing: Snapshot, iteration: int) -> tuple[Snapshot, bool]:
        search = self._search
        if iteration >= self._clears_at:
            self._clears_at = 1.25 * iteration + 2
            if search.clear_idle_states():  # The states before them have yet to be backed up.
                return standing, False
        stakes = backups.stakes(search.system, search.policy, search.values)
        change, tolerance = np.abs(search.backed_up - search.values), self._tolerance(stakes)
        strain = largest(change / tolerance)
        is_stalled = self._is_stalled(change, search.precision * stakes + TINY, iteration)
        if not (is_stalled or strain * self._reach <= 1):
            return standing, False
        standing = self._certified(standing, search.backed_up.copy())
        miss = largest(standing.error_bound / self._tolerance(self.stakes))
        self._reach = 2 * miss / strain if strain > 0 and miss < math.inf else USELESS * self._reach
        return standing, is_stalled or miss <= 1

    def _tolerance(self, stakes: Floats) -> Bounds:
        return self._request.tolerance_for(stakes) + TINY

    def _certified(self, standing: Snapshot, values: Floats) -> Snapshot:
        """These values in place of the standing ones, each with the better of its two bounds."""
        system, policy = self._search.system, standing.policy
        self.stakes = backups.stakes(system, policy, values)
        known = standing.error_bound + np.abs(values - standing.values)
        if not is_within(known, tolerance := self._tolerance(self.stakes)):
            known = np.minimum(known, self._certificate(values, policy, tolerance))
        return standing._replace(values=values, error_bound=known)

    def _certificate(self, values: Floats, policy: Counts, tolerance: Bounds) -> Bounds:
        search, system = self._search, self._search.system
        hints = Hints(solver=search.sparse_solver if search.sparse_solver.is_used else None)
        if self._request.can_refine:
            usual = largest(tolerance) + RELATIVE_TOLERANCE * largest(self.stakes)
            hints = hints._replace(useless=USELESS * usual)
            # An episode lasts at least this long, and each of its steps adds a rounding.
            steps = search.scale / (magnitude(system.reward) + TINY)
            if self._is_futile or steps * EPSILON * search.scale / 4 > usual:
                return math.inf
        bound = certify(system, values, policy, tolerance, hints)
        self._is_futile = largest(bound) == math.inf
        return bound

    def _is_stalled(self, change: Floats, rounding: Floats, iteration: int) -> bool:
        """Whether the changes that are more than rounding are gone, or have ceased to shrink."""
        still_open = change.max(where=change > rounding, initial=0)
        if still_open < self._least_open:
            self._least_open, self._least_at = still_open, iteration
        # A change may keep its size while it travels from state to state.
        patience = 1 if is_within(change, NOISE * rounding) else len(change)
        is_noise = self._search.residual <= NOISE * self._search.rounding
        return still_open == 0 or (is_noise and iteration > 1.25 * self._least_at + patience)
