"""Run a method until its values are proven good enough, or can get no better."""

import math

from bellmark.base.errors import ModelError
from bellmark.base.progress import Progress
from bellmark.exact.answer import Answer, Request, Snapshot
from bellmark.exact.system import System
from bellmark.exact.total.certificate import certify
from bellmark.exact.total.methods import METHODS
from bellmark.exact.total.search import Search

NOISE = 1000  # A residual within this many roundings may never shrink again.


def iterate(system: System, request: Request) -> Answer:
    """Solve a system that is discounted, or reduced."""
    search, history = Search(system), []
    referee, steps = _Referee(search, request), dict[str, None]()
    with Progress("Solving") as progress:
        for iteration, step in enumerate(METHODS[request.method](search), 1):
            steps[step] = None
            standing, is_over = referee.judge(iteration)
            history += [standing] * request.history
            if is_over:
                break
            progress.update(None, f"{step}, residual {standing.residual:.1e}")
        else:
            standing = referee.settle(standing)
    values, policy, _, bound = standing
    return Answer(values, policy, bound, ", then ".join(steps), iteration, tuple(history))


class _Referee:
    """Decides when to stop, and when a certificate is worth its cost."""

    def __init__(self, search: Search, request: Request) -> None:
        self._search, self._request = search, request
        self._least_residual, self._least_at = math.inf, 0
        self._reach = 10.0  # A guess at how many residuals make an error.

    def judge(self, iteration: int) -> tuple[Snapshot, bool]:
        """Improve on the method's latest values, and say whether that is the end."""
        search, system = self._search, self._search.system
        search.improve()
        if not math.isfinite(rounding := search.rounding):
            raise ModelError("the values are too large for floating point; scale the rewards")
        (values, bound), policy, residual = search.estimate(), search.policy.copy(), search.residual
        tolerance = self._request.tolerance_for(values)
        if bound <= tolerance:
            return Snapshot(values, policy, residual, bound), True

        search.aim = 1.8 * tolerance * (1 - system.discount)
        is_last = self._is_stalled(iteration) or iteration == self._request.max_iterations
        is_discounting_weak = rounding >= search.aim / 4
        if is_last or (is_discounting_weak and residual * self._reach <= tolerance):
            bound = min(bound, certify(system, values, policy, tolerance))
            is_telling = residual > 0 and bound < math.inf
            self._reach = 2 * bound / residual if is_telling else 100 * self._reach
        return Snapshot(values, policy, residual, bound), is_last or bound <= tolerance

    def settle(self, last: Snapshot) -> Snapshot:
        """The method has nothing more to try, and has left the last policy that it trusts."""
        search, tolerance = self._search, self._request.tolerance_for(last.values)
        bound = certify(search.system, last.values, search.policy, tolerance)
        is_better = bound <= last.error_bound
        return last._replace(policy=search.policy, error_bound=bound) if is_better else last

    def _is_stalled(self, iteration: int) -> bool:
        if self._search.residual < self._least_residual:
            self._least_residual, self._least_at = self._search.residual, iteration
        is_noise = self._least_residual <= NOISE * self._search.rounding
        return is_noise and iteration > 1.25 * self._least_at + 1
