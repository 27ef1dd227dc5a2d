"""What results that come from a table share."""

import functools
from dataclasses import replace
from typing import TYPE_CHECKING

from bellmark.base.interval import Interval
from bellmark.evaluation.calls import from_start
from bellmark.evaluation.outlook import Outlook
from bellmark.exact.objectives.base import Goal
from bellmark.models.columns import Columns
from bellmark.models.result import Quantity
from bellmark.models.sets import StateSet
from bellmark.models.terms import Terms
from bellmark.models.values import StateValues


class TableResult(Outlook):
    """A result that was computed from a model, with a proven bound for each state."""

    if TYPE_CHECKING:  # Each result has these as fields or as properties.

        @property
        def criterion(self) -> str: ...
        @property
        def error_bounds(self) -> StateValues: ...
        @property
        def error_bound(self) -> float: ...

    @property
    def quantity(self) -> Quantity:
        return self._criterion.quantity

    @property
    def goal(self) -> Goal | None:
        """The target as the solvers take it, if there is one."""
        return self._criterion.goal

    @property
    def terminal_values(self) -> StateValues | None:
        """What each state is worth at the horizon, if that was given."""
        final = self._criterion.final
        return None if final is None else self._as_values(final)

    @property
    def target(self) -> StateSet | None:
        """The states to reach, if any were given."""
        return StateSet(self.mdp.states, self.goal.target) if self.goal else None

    @property
    def avoid(self) -> StateSet | None:
        """The states to avoid on the way to a target."""
        return StateSet(self.mdp.states, self.goal.avoid) if self.goal else None

    @property
    def minimise(self) -> bool:
        """Whether less is better."""
        return bool(self.goal and self.goal.minimise)

    @property
    def terms(self) -> Terms:
        """The words for showing the result. A chance is not in the rewards' unit."""
        terms = self.mdp.terms
        return replace(terms, unit="chance", is_cost=False) if self.quantity == "chance" else terms

    @functools.cached_property
    def interval(self) -> Interval:
        """Where `value` is proven to lie."""
        doubt = from_start(self.mdp, self.error_bounds.array)
        return Interval(self.value - doubt, self.value + doubt, self.value, confidence=1)

    def columns(self) -> Columns:
        return self.policy.columns_with(**self.values.column())

    def _remarks(self) -> dict[str, str]:
        cost = {"cost": f"{0 - self.value:.9g}"} if self.values.as_costs else {}
        return cost | ({"assumed": " ".join(said)} if (said := self.mdp.assumptions) else {})
