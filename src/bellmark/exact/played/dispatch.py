"""What `solve`, `evaluate` and `grade` do when given a simulator or an environment."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar, overload

from bellmark.base import settings
from bellmark.base.errors import ModelError, SettingError
from bellmark.exact.played.matches import environment_match, simulator_match
from bellmark.exact.played.results import BestPlay, ExactScore, Performance
from bellmark.exact.played.rollouts import Effort, roll_out
from bellmark.models.controller import Controller
from bellmark.models.kinds import (
    ENVIRONMENT_DISCOUNT,
    is_environment,
    is_table_environment,
)
from bellmark.models.mdp import MDP
from bellmark.models.simulator import Simulator

P = ParamSpec("P")
R = TypeVar("R", covariant=True)


class ExactSolver(Protocol):
    """What a simulator may carry as `exact`."""

    def describes(self, simulator: Simulator) -> bool:
        """False if the simulator has been changed into another problem."""

    def solve(self) -> BestPlay: ...

    def evaluate(self, policy: Controller) -> ExactScore: ...


class Verb(Protocol[P, R]):
    @overload
    def __call__(self, *args: P.args, **keywords: P.kwargs) -> R: ...
    @overload
    def __call__(self, problem: Any, /, *args: Any, **keywords: Any) -> Any: ...


def also_played(played: Callable[..., Any]) -> Callable[[Callable[P, R]], Verb[P, R]]:
    """Extend a function of MDPs. For a simulator or an environment, `played` gets it first."""

    def extend(exact: Callable[..., Any]) -> Any:
        @functools.wraps(exact)
        def verb(mdp: Any, *args: Any, **keywords: Any) -> Any:
            if isinstance(mdp, Simulator) or is_environment(mdp):
                return played(exact, mdp, *args, **keywords)
            if (discount := keywords.pop("discount", None)) is not None and isinstance(mdp, MDP):
                mdp = dataclasses.replace(mdp, discount=discount)
            return exact(mdp, *args, **keywords)

        return verb

    return extend


def solve(exact: Callable[..., Any], problem: Any, *args: Any, **keywords: Any) -> Any:
    if not isinstance(problem, Simulator):
        discount = keywords.pop("discount", None)
        mdp = MDP.from_gymnasium(problem, discount=discount or 0)
        if discount is None:
            raise SettingError("an environment has no discount of its own; pass discount=")
        return exact(mdp, *args, **keywords)
    if not (solver := _solver(problem)):
        raise ModelError(
            f"{problem!r} can only be played, so there is no model to solve; learn on it with "
            "bm.learn and grade the policy with bm.grade, or estimate a model with bm.estimate"
        )
    _refuse_settings(dict(zip(("method", "tolerance"), args, strict=False)) | keywords)
    return solver.solve()


def evaluate(
    exact: Callable[..., Any],
    problem: Any,
    policy: Any,
    *,
    discount: float | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    step_limit: int | None = None,
    seed: int = 0,
    **keywords: Any,
) -> Any:
    """Exactly where that is possible, unless told how much to play."""
    effort = Effort(episodes, steps, step_limit, seed)
    if discount is None:
        discount = problem.discount if isinstance(problem, Simulator) else ENVIRONMENT_DISCOUNT
    discount = settings.number("discount", discount, 0, 1)
    if isinstance(problem, Simulator):
        _refuse_settings(keywords)
        match = simulator_match(problem, policy)
        if match.is_compiled and not effort.is_given and (solver := _solver(problem)):
            return solver.evaluate(match.player)
        return roll_out(match, discount, effort)
    note = ""
    if is_table_environment(problem) and not effort.is_given:
        try:
            mdp = MDP.from_gymnasium(problem, discount=discount)
        except ModelError as refusal:
            note = f"not exact, since {str(refusal).partition(';')[0]}"
        else:
            return exact(mdp, policy, **keywords)
    _refuse_settings(keywords)
    return roll_out(environment_match(problem, policy, note), discount, effort)


def grade(exact: Callable[..., Any], problem: Any, policy: Any, **keywords: Any) -> Any:
    solver = _solver(problem)
    optimum = keywords.pop("optimum", None) if solver else None
    result = evaluate(exact, problem, policy, **keywords)
    if solver and isinstance(result, Performance):
        return dataclasses.replace(result, optimal_value=(optimum or solver.solve()).value)
    return result


def _solver(problem: Any) -> ExactSolver | None:
    solver = problem.exact if isinstance(problem, Simulator) else None
    return solver if solver and solver.describes(problem) else None


def _refuse_settings(keywords: dict[str, Any]) -> None:
    for name, value in keywords.items():
        if value is not None and value not in ("auto", "total"):
            raise SettingError(f"{name}={value!r} does not apply to a problem that has no table")
