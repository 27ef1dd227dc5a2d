"""What `solve`, `evaluate` and `grade` share: reading their settings, and wording their faults."""

import math
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.base.errors import ConvergenceWarning, ModelError, SettingError, keyword
from bellmark.evaluation.amounts import StateAmounts, final_values
from bellmark.evaluation.performance import Performance
from bellmark.exact.answer import Answer, EndlessError, Request, by_state, is_within, largest
from bellmark.exact.objectives.base import Criterion, Goal, Play
from bellmark.exact.objectives.catalogue import read_criterion
from bellmark.exact.objectives.soft import UnendingError
from bellmark.exact.objectives.targets import PostponedError
from bellmark.exact.system import magnitude
from bellmark.models.mdp import MDP
from bellmark.models.problem import Problem
from bellmark.models.sets import States, select
from bellmark.models.values import StateValues

P = TypeVar("P", bound=Performance)


def refuse_unless_usual(what: str, **given: tuple[object, object]) -> None:
    """Each keyword holds a setting and its default. No setting is dropped in silence."""
    for name, (value, usual) in given.items():
        if value is not None and (usual is None or value != usual):
            raise SettingError(f"{name}={value!r} does not apply to {what}")


def named(performance: P, problem: Problem) -> P:
    return replace(performance, terms=replace(problem.terms, source=problem.name))


def goal_for(mdp: MDP, target: States | None, avoid: States | None, minimise: bool) -> Goal | None:
    settings.one_of("minimise", minimise, (True, False))
    if target is None:
        if avoid is not None:
            advice = 'To stay clear of states, make them the target of "reach", and minimise'
            raise SettingError(f"avoid needs a target. {advice}")
        if minimise:
            raise SettingError("minimise needs a target. Without one, give costs a minus sign")
        return None
    wanted = select("target", target, mdp.states, mdp.sets).flags
    shunned = select("avoid", () if avoid is None else avoid, mdp.states, mdp.sets).flags
    if (both := wanted & shunned).any():
        state = mdp.states[int(np.argmax(both))]
        raise SettingError(f"state {state!r} is in both target and avoid; leave it out of one")
    return Goal(wanted, shunned, bool(minimise))


def criterion_for(
    mdp: MDP,
    criterion: str,
    horizon: int | None,
    goal: Goal | None,
    terminal_values: StateAmounts | None = None,
    temperature: float | None = None,
) -> Criterion:
    final = None if terminal_values is None else final_values(mdp.pairs, terminal_values)
    aim = read_criterion(criterion, horizon, goal, final, temperature)
    if mdp.doubt and not aim.discounts:  # Then no discount makes a missing probability harmless.
        mdp.doubt.check(1, "in the long run")
    if mdp.reading and aim.name == "average":
        mdp.reading.refuse_rowless(mdp.states, "so the average from there on would be 0")
    return aim


@contextmanager
def in_users_words(mdp: MDP, earner: str) -> Iterator[None]:
    """Name the state that a solver complains of. NumPy does not warn of infinities here."""
    try:
        with np.errstate(all="ignore"):
            yield
    except PostponedError as error:
        fault = "is unbounded" if error.unbounded else "is earned by no policy"
        cycle = f"state {mdp.states[int(error.states[0])]!r} lies on a cycle"
        cause = f"{cycle} where it always pays to put the target off"
        if not error.unbounded:
            cause += f". The discount rewards delay; try {keyword('discount', '1')}"
        raise ModelError(f"{earner} total until the target {fault}: {cause}") from None
    except UnendingError as error:
        fault = f"state {mdp.states[int(error.states[0])]!r} cannot end"
        advice = "use a discount below 1, or a horizon"
        raise ModelError(f"{fault}, so it has no undiscounted soft value; {advice}") from None
    except EndlessError as error:
        cycle = f"state {mdp.states[int(error.states[0])]!r} lies on a cycle"
        fault = (
            f"is unbounded: {cycle} that gains for ever"
            if error.unbounded
            else f"has no limit: {cycle} whose gains and losses cancel, and leaving is no better"
        )
        advice = "Use a discount below 1, a horizon, or " + keyword("criterion", '"average"')
        raise ModelError(f"{earner} total reward {fault}. {advice}") from None


def labelled_values(mdp: MDP, aim: Criterion, values: Floats) -> StateValues:
    return StateValues(mdp.pairs, values, mdp.has_costs and aim.quantity != "chance")


def from_start(mdp: MDP, values: Floats) -> float:
    """The mean over the start distribution, which ignores what lies outside it."""
    if math.isfinite(mean := np.einsum("i,i", mdp.start, values)):
        return float(mean)
    begins = mdp.start > 0
    return float((mdp.start[begins] * values[begins]).sum())


class Accuracy(NamedTuple):
    """How an answer's bounds compare with the tolerances, which may differ from state to state."""

    error_bound: float
    tolerance: float
    miss: str = ""  # The worst, if there is any.

    def warn(self, cause: str = "rounding allows no better") -> None:
        if self.miss:
            warnings.warn(f"{self.miss}: {cause}", ConvergenceWarning, stacklevel=_users_level())


def accuracy(
    mdp: MDP, request: Request, aim: Criterion, answer: Answer, play: Callable[[], Play]
) -> Accuracy:
    """Hold each state to its own tolerance. Stakes are measured only as closely as that needs."""
    if request.tolerance is not None and largest(answer.error_bound) <= request.tolerance:
        return Accuracy(largest(answer.error_bound), request.tolerance)
    bounds = by_state(answer.error_bound, ~mdp.pairs.terminal)
    stakes = np.maximum(_finite(np.abs(answer.values)), answer.stakes if len(answer.stakes) else 0)
    if request.tolerance is None and not is_within(bounds, request.tolerance_for(stakes)):
        stakes = np.maximum(stakes, _finite(aim.stakes(played := play())))
        if answer.iterations < request.max_iterations:
            # Such a value is exactly 0, but an action that ties with it is known only roughly.
            stakes[(stakes == 0) & (bounds > 0)] = magnitude(played.system.reward_sizes())
    tolerance = request.tolerance_for(stakes)
    if is_within(bounds, tolerance):
        return Accuracy(largest(bounds), largest(tolerance))
    at = int(np.argmax(np.where(bounds <= tolerance, -1, bounds)))
    allowed = request.tolerance_for(stakes[at])
    miss = missed(f"the value of state {mdp.states[at]!r}", bounds[at], allowed)
    return Accuracy(largest(bounds), largest(tolerance), miss)


def _users_level() -> int:
    """How many frames up a warning must point to leave this layer."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return next(n for n, f in enumerate(frames, 1) if f.f_globals.get("__package__") != __package__)


def missed(what: str, bound: float, tolerance: float) -> str:
    return f"{what} is proven only to within {bound:.2g}, not {tolerance:.2g}"


def _finite(amounts: Floats) -> Floats:
    return np.where(np.isfinite(amounts), amounts, 0)
