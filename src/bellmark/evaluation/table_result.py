"""What results that come from a table share."""

import functools
from typing import TYPE_CHECKING

from bellmark.base.interval import Interval
from bellmark.evaluation.calls import from_start
from bellmark.models.columns import Columns
from bellmark.models.mdp import MDP
from bellmark.models.policies.tabular import TabularPolicy
from bellmark.models.result import Result
from bellmark.models.values import StateValues


class TableResult(Result):
    """A result that was computed from a model, with a proven bound for each state."""

    if TYPE_CHECKING:  # Each result has these as fields or as properties.

        @property
        def mdp(self) -> MDP: ...
        @property
        def criterion(self) -> str: ...
        @property
        def horizon(self) -> int | None: ...
        @property
        def values(self) -> StateValues: ...
        @property
        def policy(self) -> TabularPolicy: ...
        @property
        def error_bounds(self) -> StateValues: ...
        @property
        def error_bound(self) -> float: ...

    @functools.cached_property
    def interval(self) -> Interval:
        """Where `value` is proven to lie."""
        doubt = from_start(self.mdp, self.error_bounds.array)
        return Interval(self.value - doubt, self.value + doubt, self.value, confidence=1)

    def columns(self) -> Columns:
        return self.policy.columns_with(value=self.values)
