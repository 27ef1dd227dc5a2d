"""Measure how far a policy is from the optimum, and where it loses."""

import functools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, overload

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import ModelError, SettingError
from bellmark.evaluation import calls
from bellmark.evaluation.amounts import StateAmounts
from bellmark.evaluation.evaluating import Evaluation, evaluate
from bellmark.evaluation.performance import Performance
from bellmark.evaluation.solution import Solution
from bellmark.evaluation.solving import solve
from bellmark.evaluation.table_result import TableResult
from bellmark.exact.objectives.base import Criterion, Losses, Play
from bellmark.models.columns import Columns
from bellmark.models.identity import have_same_values
from bellmark.models.labels import Label
from bellmark.models.mdp import MDP
from bellmark.models.policies.reading import PolicyLike, horizon_of
from bellmark.models.policies.tabular import TabularPolicy
from bellmark.models.problem import Problem, Source, as_problem
from bellmark.models.sets import States
from bellmark.models.values import StateValues

SMALL_MODEL = 1_000_000  # Transitions. Up to here, merely showing a result may solve equations.
_OTHER_MODEL = "optimum must be the result of bm.solve on this same model"


class Mistake(NamedTuple):
    """What a policy loses in one state."""

    state: Label
    action: Label  # Or {action: probability}.
    best_action: Label
    visits: float  # Weighted as the criterion weights rewards.
    loss: float


@dataclass(frozen=True, eq=False, repr=False)
class Grade(TableResult):
    """A policy beside the optimum of a model.

    Attributes:
        value: What the policy can expect from the start distribution: the discounted return,
            unless `quantity` says otherwise.
        optimal_value: What the best policy can.
        gap: The difference. It is never negative, and is 0 if both are -inf.
        error_bound: How far the gap may be from the truth.
        losses: The gap, shared out among the states.
        evaluation: All that is known of the policy.
        optimum: The model's solution.

    Examples:
        >>> found = bm.grade(bm.problems.egg_drop(floors=10), lambda state: 1)
        >>> abs(sum(found.losses.values()) - found.gap) < 1e-9
        True
    """

    value: float
    optimal_value: float
    gap: float
    evaluation: Evaluation
    optimum: Solution

    @property
    def mdp(self) -> MDP:
        return self.evaluation.mdp

    @property
    def criterion(self) -> str:
        return self.evaluation.criterion

    @property
    def horizon(self) -> int | None:
        return self.evaluation.horizon

    @property
    def _criterion(self) -> Criterion:
        return self.evaluation._criterion

    @property
    def _play(self) -> Play:
        return self.evaluation._play

    @property
    def values(self) -> StateValues:
        """What the policy earns from each state."""
        return self.evaluation.values

    @property
    def policy(self) -> TabularPolicy:
        """The policy that was graded, as a table."""
        return self.evaluation.policy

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
        return StateValues(self.optimum.mdp.pairs, self._losses.losses)

    @property
    def has_quick_losses(self) -> bool:
        """Whether `losses` are known, or take only a moment. A grade prints them only then."""
        return "_losses" in vars(self) or self.mdp.stored.outcome_count <= SMALL_MODEL

    def columns(self) -> Columns:
        return self.policy.columns_with(**self.values.column(), loss=self.losses.array)

    def costliest(self, count: int = 5) -> list[Mistake]:
        """The states that lose most, leaving out what may be only rounding.

        Args:
            count: The most to give.

        Returns:
            For each, worst first: its `state`, `action`, `best_action`, `visits` and `loss`.
        """
        count = settings.whole("count", count)
        (visits, losses), best = self._losses, self.optimum
        pairs = best.mdp.pairs
        weights = self.policy.chances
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
    def _losses(self) -> Losses:
        got, best = self.evaluation, self.optimum
        with calls.in_users_words(best.mdp, "the policy's"):
            return best._criterion.losses(got._play, got.values.array, best._answer)

    def _facts(self) -> dict[str, Any]:
        facts = {
            "value": f"{self.value:.9g}",
            "optimal value": f"{self.optimal_value:.9g}",
            "gap": f"{self.gap:.6g}",
        }
        if not self.has_quick_losses:
            return facts | {"where it loses": "see costliest()"}
        return facts | {
            f"in state {lost.state!r}": (
                f"loses {lost.loss:.3g} by action {lost.action!r}; {lost.best_action!r} is best"
            )
            for lost in self.costliest(3)
        }


@overload
def grade(
    mdp: MDP,
    policy: PolicyLike,
    *,
    horizon: int | None = ...,
    criterion: str | None = ...,
    target: States | None = ...,
    avoid: States | None = ...,
    minimise: bool | None = ...,
    terminal_values: StateAmounts | None = ...,
    optimum: Solution | None = ...,
    discount: float | None = ...,
) -> Grade: ...
@overload
def grade(
    mdp: "Source | Problem",
    policy: PolicyLike,
    *,
    horizon: int | None = ...,
    criterion: str | None = ...,
    target: States | None = ...,
    avoid: States | None = ...,
    minimise: bool | None = ...,
    terminal_values: StateAmounts | None = ...,
    optimum: Solution | Performance | None = ...,
    discount: float | None = ...,
    episodes: int | None = ...,
    steps: int | None = ...,
    step_limit: int | None = ...,
    seed: int = ...,
    labels: bool | None = ...,
) -> Grade | Performance: ...
def grade(
    mdp: "Source | Problem",
    policy: PolicyLike,
    *,
    horizon: int | None = None,
    criterion: str | None = None,
    target: States | None = None,
    avoid: States | None = None,
    minimise: bool | None = None,
    terminal_values: StateAmounts | None = None,
    optimum: Solution | Performance | None = None,
    discount: float | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    step_limit: int | None = None,
    seed: int = 0,
    labels: bool | None = None,
) -> Grade | Performance:
    """Compare a policy's value with the optimum.

    Args:
        mdp: A model, a simulator or a Gymnasium environment.
        policy: In any form that `evaluate` takes.
        horizon: As for `solve`. By default the optimum's, or none.
        criterion: As for `solve`. By default the optimum's, or "total".
        target: As for `solve`. By default the optimum's, or none.
        avoid: As for `solve`. By default the optimum's, or none.
        minimise: As for `solve`. By default the optimum's, or False.
        terminal_values: As for `solve`. By default the optimum's, or none.
        optimum: What `solve` gave for this problem, to save solving it again.
        discount: In place of the problem's own. An environment has none, and gets 0.99.
        episodes: Play this many games, even where the value could be computed. By default 1,000.
        steps: Play, and begin no game after this many steps in all.
        step_limit: Play, and cut games off here. By default, at the problem's own limit.
        seed: Fixes the games.
        labels: Whether the policy gives actions' names (True) or numbers (False), for a simulator
            or an exported environment where it could mean either.

    Returns:
        A `Grade`, where `evaluate` would give an `Evaluation`. Otherwise a `Performance`, whose
        `optimal_value` and `gap` are None unless the problem can be solved.

    Examples:
        >>> found = bm.grade(bm.problems.egg_drop(floors=10), lambda state: 1)
        >>> round(found.gap, 6), found.costliest(1)[0].state
        (1.9, (2, 10))
    """
    problem = as_problem(mdp, discount)
    if isinstance(optimum, Solution):
        horizon = optimum.horizon if horizon is None else horizon
        criterion = criterion or optimum.criterion
        target = optimum.target if target is None else target
        avoid = optimum.avoid if avoid is None else avoid
        minimise = optimum.minimise if minimise is None else minimise
        terminal_values = optimum.terminal_values if terminal_values is None else terminal_values
    elif optimum is not None and not (problem.solver and isinstance(optimum, Performance)):
        raise SettingError(_OTHER_MODEL)
    play = {"episodes": episodes, "steps": steps, "step_limit": step_limit, "seed": seed}
    aim: dict[str, Any] = {"horizon": horizon, "criterion": criterion or "total"}
    aim |= {"target": target, "avoid": avoid, "minimise": minimise or False}
    aim["terminal_values"] = terminal_values
    got = evaluate(problem, policy, **aim, **play, labels=labels)  # type: ignore[call-overload]
    if isinstance(got, Performance):
        return replace(got, optimal_value=_best_value(problem, policy, labels, got, optimum))

    if not isinstance(optimum, Solution):
        aim |= {"horizon": got.horizon, "target": got.target, "avoid": got.avoid}
        optimum = solve(got.mdp, **aim | {"terminal_values": got.terminal_values})
    elif not have_same_values(optimum.mdp, got.mdp):
        raise SettingError(_OTHER_MODEL)
    if str(got._criterion) != str(optimum._criterion):
        raise SettingError(f"optimum is for the {optimum._criterion}, not the {got._criterion}")
    if got.goal and optimum.goal and not all(map(np.array_equal, got.goal, optimum.goal)):
        raise SettingError("optimum is for another target, or other states to avoid")
    ours, theirs = (
        np.nan_to_num(np.array(each._criterion.final, float)) for each in (got, optimum)
    )
    if np.any(ours != theirs):
        raise SettingError("optimum is for other terminal_values")
    best = optimum.values.array
    gap = calls.from_start(got.mdp, got._criterion.shortfall(best, got.values.array))
    return Grade(got.value, calls.from_start(got.mdp, best), gap, got, optimum)


def _best_value(
    problem: Problem,
    policy: PolicyLike,
    labels: bool | None,
    got: Performance,
    optimum: Solution | Performance | None,
) -> float | None:
    """The optimum to set a played value beside, if one of the same quantity is to be had."""
    if problem.solver:
        return (optimum or problem.solver.solve()).value
    if got.mean_score is not None or not problem.has_table:
        return None
    try:
        model = problem.model(policy, labels)
        if isinstance(optimum, Solution) and not have_same_values(optimum.mdp, model):
            raise SettingError(_OTHER_MODEL)
        return (optimum or solve(model, horizon=horizon_of(policy))).value
    except ModelError:  # The table is not the whole story, or its total has no limit.
        return None
