"""One interface to a model, a simulator and an environment, so that no caller tells them apart."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, TypeGuard

from bellmark.base import settings
from bellmark.base.arrays import Counts
from bellmark.base.errors import ModelError, NoModelError
from bellmark.models.labels import Label
from bellmark.models.mdp import MDP
from bellmark.models.simulator import Simulator
from bellmark.models.terms import Terms

if TYPE_CHECKING:
    import gymnasium

    from bellmark.evaluation.performance import ExactScore
    from bellmark.models.gymnasium.exporting import ProblemEnv
    from bellmark.models.policies.controller import Controller
    from bellmark.models.policies.reading import PolicyLike

Source: TypeAlias = "MDP | Simulator | gymnasium.Env[Any, Any]"

ENVIRONMENT_DISCOUNT = 0.99  # An environment has none of its own.
GOES_ON, TERMINATED, TRUNCATED = range(3)  # The first two are a simulator's False and True.


class ExactSolver(Protocol):
    """What a simulator may carry as `exact`."""

    def describes(self, simulator: Simulator) -> bool:
        """False if the simulator has been changed into another problem."""

    def solve(self) -> "ExactScore": ...

    def evaluate(self, policy: "Controller") -> "ExactScore": ...


class Sampler(NamedTuple):
    """A problem and a policy, in the fastest form that both allow, ready to be played."""

    dynamics: Any  # With the methods of `Dynamics`.
    controller: "Controller"
    is_compiled: bool
    seeded: Callable[[int], AbstractContextManager[None]]  # The context to play in.
    has_score: Callable[[], bool] = bool  # An environment shows this only in play.
    step_limit: int | None = None
    hard_limit: int | None = None  # One that cannot be raised.
    note: str = ""
    actions: Sequence[Label] = ()  # A simulator's names for the controller's numbers.
    pairs: Counts | None = None  # A table's pairs for them.
    label: Callable[[Any], Label] | None = None  # Of an observation that is not plain numbers.


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(ABC):
    """Made by `as_problem`, once at each entry point.

    Attributes:
        source: The user's own object. A model or a simulator holds the discount in force.
        own_discount: The one that it came with. An environment has none.
        options: The keywords that an environment was made with.
        recommended: Keywords for `learn`.
        is_compiled: Whether it is played without Python, and so keeps no state and needs no GIL.
        has_table: Whether `model` is worth trying.
        solver: Gives exact scores of a game that has no table.
    """

    source: Any
    discount: float
    own_discount: float | None
    step_limit: int | None
    name: str
    terms: Terms
    options: Mapping[str, Any]
    recommended: Mapping[str, Any]
    is_compiled: bool
    has_table: bool
    solver: ExactSolver | None = None

    def model(self, policy: "PolicyLike | None" = None, labels: bool | None = None) -> MDP:
        """The exact model, in the terms of this policy if one is given.

        Raises:
            NoModelError: If there is none, or it would not tell the whole story.
        """
        raise NoModelError(
            f"{self.source!r} can only be played, so there is no model to solve",
            "learn on it with bm.learn and grade the policy with bm.grade, or estimate a model "
            "with bm.estimate",
        )

    @property
    def own_model(self) -> MDP | None:
        """The model, if the problem is nothing else."""
        return None

    @property
    def reward_terms(self) -> Terms:
        """The `terms` for showing rewards and returns, and not a game's score."""
        return self.terms

    def named(self, name: str) -> Source:
        """The source, under this name if it has none of its own."""
        terms = replace(self.terms, source=name)
        return self.source if self.terms.source else replace(self.source, terms=terms)

    @abstractmethod
    def sampler(self, policy: "PolicyLike", labels: bool | None = None) -> Sampler:
        """`labels` says whether the policy gives actions' names or numbers, if that is unclear."""

    @abstractmethod
    def exported(self, render_mode: str | None = None, *, truncates: bool = True) -> "ProblemEnv":
        """The problem as a Gymnasium environment of our own."""


def as_problem(source: "Source | Problem", discount: float | None = None) -> Problem:
    """The only place that tells the kinds apart. `discount` replaces the problem's own."""
    if isinstance(source, Problem):
        return (
            source if discount in (None, source.discount) else as_problem(source.source, discount)
        )
    if discount is not None:
        discount = settings.number("discount", discount, 0, 1)
    if isinstance(source, MDP):
        from bellmark.models.kinds.table import TableProblem

        return TableProblem.of(source, discount)
    if isinstance(source, Simulator):
        from bellmark.models.kinds.simulator import SimulatorProblem

        return SimulatorProblem.of(source, discount)
    if is_environment(source):
        from bellmark.models.kinds.environment import EnvironmentProblem

        return EnvironmentProblem.of(source, discount)
    raise ModelError(
        f"expected an MDP, a Simulator or a Gymnasium environment, not {type(source).__name__} "
        f"{reprlib.repr(source)}; use bm.MDP.from_function, from_arrays or from_gymnasium"
    )


def is_problem(thing: object) -> TypeGuard["Source | Problem"]:
    return isinstance(thing, Problem | MDP | Simulator) or is_environment(thing)


def is_environment(thing: object) -> bool:
    """Whether it is meant as one. An `Adapter` says what is amiss if it is not Gymnasium's."""
    kind = type(thing)
    return hasattr(kind, "reset") and hasattr(kind, "step") and not isinstance(thing, Simulator)
