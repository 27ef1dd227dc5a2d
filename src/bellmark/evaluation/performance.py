"""How well a policy plays a problem that is not solved from a table."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.base.figures import figure
from bellmark.base.interval import Interval
from bellmark.models.columns import Columns
from bellmark.models.policies.policy import Policy
from bellmark.models.result import Quantity, Result
from bellmark.models.terms import Terms


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Performance(Result):
    """What a policy earns in a simulator or an environment, or in play.

    Attributes:
        value: The mean score of a game that has one, and otherwise the mean discounted return.
            `quantity` says which.
        mean_score: None if there is no score.
        optimal_value: The best policy's value, if this is a grade and the optimum is known.
        error_bound: None unless the value is proven.
        terms: The problem's words, with its name as their `source`.

    Examples:
        >>> played = bm.evaluate(bm.problems.cart_pole(), lambda observation: 0, episodes=100)
        >>> played.interval.low < played.value < played.interval.high
        True
    """

    value: float
    mean_score: float | None
    optimal_value: float | None = None
    error_bound: float | None = None
    terms: Terms = field(default_factory=Terms)

    @property
    def quantity(self) -> Quantity:
        return "discounted return" if self.mean_score is None else "score"

    @property
    def gap(self) -> float | None:
        """How far the value is below the optimum, if that is known."""
        return None if self.optimal_value is None else max(self.optimal_value - self.value, 0.0)

    def columns(self) -> Columns:
        low, high = self.interval
        figures = {"value": self.value, "low": low, "high": high, "optimum": self.optimal_value}
        return {name: np.array([each]) for name, each in figures.items() if each is not None}

    def _facts(self) -> dict[str, Any]:
        return {} if self.optimal_value is None else {"optimum": figure(self.optimal_value)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExactScore(Performance):
    """A mean score that a game's own solver computed, with no sampling and no step limit.

    Attributes:
        converged: Whether the computation settled.
        policy: The best policy, if the game was solved.
        figures: What else the solver found, by name. Each is also an attribute.
    """

    converged: bool
    policy: Policy | None = None
    figures: dict[str, float] = field(default_factory=dict)

    def __getattr__(self, name: str) -> float:
        if name not in (figures := vars(self).get("figures", {})):
            raise AttributeError(f"{type(self).__name__} has no {name!r}")
        return figures[name]

    @functools.cached_property
    def interval(self) -> Interval:
        doubt = (self.error_bound or 0.0) if self.converged else math.inf
        return Interval(self.value - doubt, self.value + doubt, self.value, confidence=1)

    def _facts(self) -> dict[str, Any]:
        how = "exact" if self.converged else "not settled"
        facts = {"mean score": f"{figure(self.value)} ({how})"}
        facts |= {name.replace("_", " "): f"{each:.4g}" for name, each in self.figures.items()}
        proof = {} if self.error_bound is None else {"error bound": f"{self.error_bound:.2g}"}
        return facts | super()._facts() | proof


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
        games: For each game, its length, discounted return, return, score and whether it was cut
            off. `to_frame` gives them with headers.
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
    games: Floats = field(default_factory=lambda: np.empty((0, 5)))

    def columns(self) -> Columns:
        length, discounted, total, score, cut_off = self.games.T
        return {
            "episode": np.arange(1, len(length) + 1),
            "length": length.astype(int),
            "return": total,
            "discounted_return": discounted,
            **({} if self.mean_score is None else {"score": score}),
            "cut_off": cut_off.astype(bool),
        }

    def _facts(self) -> dict[str, Any]:
        within = f" within {self.step_limit:,} steps" if self.cut_off else ""
        low, high = self.interval
        if self.mean_score is None:
            facts = {"value": f"{self.interval}{within} at discount {self.discount:g}"}
        elif math.isinf(low) != math.isinf(high):
            side = "at least" if math.isinf(high) else "at most"
            facts = {"mean score": f"{side} {figure(self.value)} (too few games ended to say more)"}
        else:
            facts = {"mean score": str(self.interval)}
        facts["mean return"] = f"{self.return_interval}{within}"
        facts["games"] = f"{self.episodes:,}, of which {self.cut_off:,} were cut off"
        return facts | super()._facts() | ({"note": self.note} if self.note else {})
