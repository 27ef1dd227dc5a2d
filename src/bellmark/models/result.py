"""What every result of solving, evaluating and learning has."""

from typing import TYPE_CHECKING

from bellmark.base.interval import Interval
from bellmark.models.conveniences import Reportable, Saveable
from bellmark.models.summary import Summarised

Quantity = str  # What a value is, in words.


class Result(Saveable, Reportable, Summarised):
    """What a policy is worth. Each result can be saved, tabulated, plotted and reported.

    Attributes:
        value: What can be expected from the start.
        quantity: What `value` is: a "discounted return" (the discount may be 1), a
            "worst-case return", an "average reward" a step, the "chance" of reaching a target,
            a "soft value", or a game's mean "score".
        interval: Where the true value lies: for certain, or with 95% confidence if it was played.
        error_bound: A proven bound on the error, or None if there is no proof.

    Examples:
        >>> best = bm.solve(bm.problems.forest())
        >>> best.quantity, best.interval.low <= best.value <= best.interval.high
        ('discounted return', True)
    """

    if TYPE_CHECKING:  # Each result has these as fields or as properties.

        @property
        def value(self) -> float: ...
        @property
        def quantity(self) -> Quantity: ...
        @property
        def interval(self) -> Interval: ...
        @property
        def error_bound(self) -> float | None: ...
