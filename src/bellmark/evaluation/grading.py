"""Measure how far a policy is from the optimum, and where it loses."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.base.summary import Summarised
from bellmark.evaluation import calls
from bellmark.evaluation.evaluating import Evaluation, evaluate, horizon_of
from bellmark.evaluation.played import dispatch
from bellmark.evaluation.solution import Solution
from bellmark.evaluation.solving import solve
from bellmark.exact.objectives.base import Blame, shortfall
from bellmark.models.labels import Label
from bellmark.models.mdp import MDP
from bellmark.models.values import StateValues


class Mistake(NamedTuple):
    """What a policy loses in one state."""

    state: Label
    action: Label  # Or {action: probability}.
    best_action: Label
    visits: float  # Weighted as the criterion weights rewards.
    loss: float


@dataclass(frozen=True, eq=False, repr=False)
class Grade(Summarised):
    """A policy beside the optimum.

    Attributes:
        value: What the policy can expect from the start distribution.
        optimal_value: What the best policy can.
        gap: The difference. It is never negative, and is 0 if both are -inf.
    """

    value: float
    optimal_value: float
    gap: float
    evaluation: Evaluation
    optimum: Solution

    @property
    def error_bounds(self) -> StateValues:
        """How far the gap from each state may be from the truth."""
        best, got = self.optimum.error_bounds, self.evaluation.error_bounds
        return StateValues(best.pairs, best.array + got.array)

    @property
    def error_bound(self) -> float:
        """How far `gap` may be from the truth."""
        return calls.from_start(self.evaluation.mdp, self.error_bounds.array)

    @functools.cached_property
    def losses(self) -> StateValues:
        """What is lost by the policy's choice in each state. These add up to the gap."""
        return StateValues(self.optimum.mdp.pairs, self._blame.losses)

    def costliest(self, count: int = 5) -> list[Mistake]:
        """The states that lose most, worst first, leaving out what may be only rounding."""
        count = settings.whole("count", count)
        (visits, losses), best, play = self._blame, self.optimum, self.evaluation._play
        pairs = best.mdp.pairs
        weights = play.steps[0].weights(pairs)
        is_real = losses > 4 * best.error_bounds.array * np.where(np.isinf(visits), 1, visits)
        worst = np.flatnonzero(is_real & ~pairs.terminal)
        mistakes = []
        for at in worst[np.argsort(-losses[worst], kind="stable")[:count]].tolist():
            taken = {pairs.action_of(p): float(weights[p]) for p in pairs.of(at) if weights[p]}
            state, action = pairs.states[at], taken if len(taken) > 1 else next(iter(taken))
            figures = float(visits[at]), float(losses[at])
            mistakes.append(Mistake(state, action, best.policy[state], *figures))
        return mistakes

    @functools.cached_property
    def _blame(self) -> Blame:
        got, best = self.evaluation, self.optimum
        with calls.in_users_words(best.mdp, "the policy's"):
            return best._criterion.blame(got._play, got.values.array, best._answer)

    def _facts(self) -> dict[str, Any]:
        return {
            "value": f"{self.value:.9g}",
            "optimal value": f"{self.optimal_value:.9g}",
            "gap": f"{self.gap:.6g}",
        } | {
            f"in state {lost.state!r}": (
                f"loses {lost.loss:.3g} by action {lost.action!r}; {lost.best_action!r} is best"
            )
            for lost in self.costliest(3)
        }


@dispatch.also_played(dispatch.grade)
def grade(
    mdp: MDP,
    policy: Any,
    *,
    horizon: int | None = None,
    criterion: str | None = None,
    optimum: Solution | None = None,
) -> Grade:
    """Compare a policy's exact value with the optimum.

    Args:
        mdp: The model. A simulator or an environment that cannot be graded exactly is played, and
            takes the keywords `episodes`, `steps`, `step_limit`, `seed`, `discount` and `labels`.
        policy: In any form that `evaluate` takes.
        horizon: As for `solve`. By default the optimum's, or none.
        criterion: As for `solve`. By default the optimum's, or "total".
        optimum: This model's solution, to save solving it again.
    """
    calls.require_model("grade", mdp)
    if optimum is None:
        criterion = "total" if criterion is None else criterion
        optimum = solve(mdp, horizon=horizon_of(policy, horizon), criterion=criterion)
    elif not isinstance(optimum, Solution) or not _is_same(optimum.mdp, mdp):
        raise SettingError("optimum must be the result of bm.solve on this same model")
    horizon = optimum.horizon if horizon is None else horizon
    got = evaluate(mdp, policy, horizon=horizon, criterion=criterion or optimum.criterion)
    if (got.criterion, got.horizon) != (optimum.criterion, optimum.horizon):
        raise SettingError(f"optimum is for the {optimum._criterion}, not the {got._criterion}")
    gap = calls.from_start(mdp, shortfall(optimum.values.array, got.values.array))
    return Grade(got.value, calls.from_start(mdp, optimum.values.array), gap, got, optimum)


def _is_same(one: MDP, other: MDP) -> bool:
    """Whether two models have the same values. They may start differently."""
    arrays: Any = zip(
        (one.pairs.first, *one.transitions), (other.pairs.first, *other.transitions), strict=True
    )
    return one.discount == other.discount and all(a is b or np.array_equal(a, b) for a, b in arrays)
