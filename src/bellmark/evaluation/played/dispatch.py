"""What `solve`, `evaluate` and `grade` do when given a simulator or an environment."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar, overload

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import ModelError, SettingError
from bellmark.evaluation.played.matches import environment_match, simulator_match
from bellmark.evaluation.played.results import BestPlay, ExactScore, Performance
from bellmark.evaluation.played.rollouts import Effort, roll_out
from bellmark.models.gymnasium.readings import is_labelled
from bellmark.models.kinds import (
    ENVIRONMENT_DISCOUNT,
    is_environment,
    is_table_environment,
)
from bellmark.models.mdp import MDP
from bellmark.models.policies.controller import Controller
from bellmark.models.simulator import Simulator

P = ParamSpec("P")
R = TypeVar("R", covariant=True)

_SCORE_HAS_NO_DISCOUNT = "discount= does not apply to the exact score of a game"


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
    if keywords.pop("discount", None) is not None:
        raise SettingError(_SCORE_HAS_NO_DISCOUNT)
    _refuse_settings(exact, problem, *args, **keywords)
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
    seed: int | None = None,
    labels: bool | None = None,
    **keywords: Any,
) -> Any:
    """Exactly where that is possible, unless told how much to play."""
    effort = Effort(episodes, steps, step_limit, 0 if seed is None else seed)
    settings.one_of("labels", labels, (None, True, False))
    if discount is None:
        discount = problem.discount if isinstance(problem, Simulator) else ENVIRONMENT_DISCOUNT
    discount = settings.number("discount", discount, 0, 1)
    if isinstance(problem, Simulator):
        _refuse_settings(exact, problem, policy, **keywords)
        match = simulator_match(problem, policy, labels)
        if match.is_compiled and not effort.is_given and (solver := _solver(problem)):
            _refuse_seed(seed)
            if discount != problem.discount:
                raise SettingError(f"{_SCORE_HAS_NO_DISCOUNT}; to play, pass episodes= too")
            return solver.evaluate(match.player)
        return roll_out(match, discount, effort)

    from bellmark.models.gymnasium.adapter import Adapter
    from bellmark.models.gymnasium.tables import stated_mask

    adapter, note = Adapter(problem), ""
    if adapter.exported is None and labels is not None:
        raise SettingError("labels= applies only to a simulator or an exported environment")
    if isinstance(adapter.exported, MDP) and labels is None:
        pairs, remedy = adapter.exported.pairs, "pass labels=True or labels=False"
        labels = is_labelled(policy, pairs, is_plain=adapter.is_plain, remedy=remedy)
    if is_table_environment(problem) and not effort.is_given:
        try:
            mdp = MDP.from_gymnasium(problem, discount=discount)
            if getattr(policy, "reads_info", False) and not stated_mask(adapter):
                raise ModelError("the table does not show the action mask")
        except ModelError as refusal:
            note = f"not exact, since {str(refusal).partition(';')[0]}"
        else:
            _refuse_seed(seed)
            if labels:
                mdp = dataclasses.replace(adapter.core.problem, discount=discount)
            return exact(mdp, policy, **keywords)
    _refuse_settings(exact, problem, policy, **keywords)
    return roll_out(environment_match(adapter, policy, labels, note), discount, effort)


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


def _refuse_settings(exact: Callable[..., Any], *args: Any, **keywords: Any) -> None:
    """Refuse every optional argument of `exact` that asks for more than its default."""
    signature = inspect.signature(exact)
    for name in keywords.keys() - signature.parameters.keys():
        raise SettingError(f"{exact.__name__} has no setting {name}= for this problem")
    for name, value in signature.bind(*args, **keywords).arguments.items():
        default = signature.parameters[name].default
        usual = "total" if name == "criterion" else default
        if not (default is signature.empty or value is None or np.array_equal(value, usual)):
            raise SettingError(f"{name}={value!r} does not apply to a problem that has no table")


def _refuse_seed(seed: int | None) -> None:
    if seed is not None:
        raise SettingError(
            "seed= does not apply, since this value is found exactly; to play, pass episodes= too"
        )
