"""Plans of elimination for one of a system's chains after another."""

from bellmark.exact.linear.frontal import Factorisation
from bellmark.exact.system import System


class Plans:
    """Each chain gets its own plan, until those have cost as much as one for all of them would."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._refused = 0.0  # A budget that a chain has failed to meet.
        self._last = self._spent = 0.0  # The work of the last chain's own plan, and of all those.
        self._common: Factorisation | None = None
        self._offered = 0.0  # The most that the common plan has been allowed.

    def within(self, chain: System, budget: float) -> Factorisation | None:
        if 0 < self._last <= budget and (common := self._for_all()):
            return common
        if budget <= 1.5 * self._refused:
            return None
        if (plan := Factorisation(chain, budget)).work > budget:
            # The next policy's may cost less, but hardly a hundred times.
            self._refused = min(max(budget, plan.work / 2), 100 * budget)
            return None
        self._last, self._spent = plan.work, self._spent + plan.work
        return plan

    def _for_all(self) -> Factorisation | None:
        if not self._common and self._spent > self._offered:
            plan = Factorisation(self._system, 2 * self._spent)
            self._offered = 2 * self._spent
            self._common = plan if plan.work <= self._offered else None
        return self._common if self._common and self._common.repeated_work <= self._last else None
