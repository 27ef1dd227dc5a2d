"""How well a policy plays a simulator or an environment."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from bellmark.base.summary import Summarised

CONFIDENCE = 0.95


class Interval(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{CONFIDENCE:.0%} interval {_figure(self.low)} to {_figure(self.high)}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Performance(Summarised):
    """What a policy earns.

    Attributes:
        value: The mean score of a game that has one, and otherwise the mean discounted return.
        mean_score: None if there is no score.
        optimal_value: The best policy's value, if this is a grade and the optimum is known.
    """

    value: float
    mean_score: float | None
    optimal_value: float | None = None

    @property
    def gap(self) -> float | None:
        """How far the value is below the optimum, if that is known."""
        return None if self.optimal_value is None else max(self.optimal_value - self.value, 0.0)

    def _facts(self) -> dict[str, Any]:
        return {} if self.optimal_value is None else {"optimum": _figure(self.optimal_value)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactScore(Performance):
    """A mean score that was computed, with no sampling and no step limit.

    Attributes:
        death_chance: The long-run chance of dying for each point scored.
        converged: Whether the computation settled.
    """

    death_chance: float
    converged: bool

    def _facts(self) -> dict[str, Any]:
        return {
            "mean score": f"{_figure(self.value)} ({'exact' if self.converged else 'not settled'})",
            "death chance": f"{self.death_chance:.4g} a point",
        } | super()._facts()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BestPlay(ExactScore):
    """A solved game: its best `policy`, whose mean score is within `error_bound` of the value."""

    policy: Any
    error_bound: float

    def _facts(self) -> dict[str, Any]:
        return super()._facts() | {"error bound": f"{self.error_bound:.2g}"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rollouts(Performance):
    """Estimates from playing, with 95% confidence intervals.

    Returns count the rewards within the step limit. The mean score is of whole games: what those
    that were cut off had still to score is estimated.

    Attributes:
        interval: For the value. If too few games ended, one end is infinite, and the value is the
            other end: a bound, not an estimate.
        mean_return: Without discounting.
        return_interval: For the mean return.
        episodes: How many games were played.
        cut_off: How many of them had not ended at the step limit.
        steps: In all the games together.
        note: Why a slower or rougher method was used than might be expected, if so.
        discounted_return: The mean, which is also the value unless the game has a score.
    """

    interval: Interval
    mean_return: float
    return_interval: Interval
    discount: float
    episodes: int
    cut_off: int
    step_limit: int
    steps: int
    note: str = ""
    discounted_return: float = math.nan

    def _facts(self) -> dict[str, Any]:
        within = f" within {self.step_limit:,} steps" if self.cut_off else ""
        value, (low, high) = _figure(self.value), self.interval
        if self.mean_score is None:
            facts = {"value": f"{value}{within} at discount {self.discount:g} ({self.interval})"}
        elif math.isinf(low) != math.isinf(high):
            side = "at least" if math.isinf(high) else "at most"
            facts = {"mean score": f"{side} {value} (too few games ended to say more)"}
        else:
            facts = {"mean score": f"{value} ({self.interval})"}
        facts["mean return"] = f"{_figure(self.mean_return)}{within} ({self.return_interval})"
        facts["games"] = f"{self.episodes:,}, of which {self.cut_off:,} were cut off"
        return facts | super()._facts() | ({"note": self.note} if self.note else {})


def _figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"
