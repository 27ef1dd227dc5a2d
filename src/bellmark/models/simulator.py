"""Problems that can be played, but are too large to write down."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import ModelError
from bellmark.models.conveniences import Displayable
from bellmark.models.labels import Label, Labels
from bellmark.models.terms import Terms

if TYPE_CHECKING:
    from bellmark.models.problem import ExactSolver

MAX_ACTIONS = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Simulator(Displayable):
    """A problem given by two plain functions, which bellmark compiles.

    A state is a number, or a tuple, list or array of numbers that keeps its size. `rng` is a NumPy
    Generator, and must be the only source of chance.

    Args:
        reset: ``reset(rng)`` gives a first state.
        step: ``step(state, action, rng)`` gives ``(next_state, reward, terminated)``.
        actions: How many actions there are, or their names. `step` gets 0, 1, 2, ...
        discount: From 0 to 1.
        observe: ``observe(state)`` gives the numbers that a learner sees. By default, the state.
        score: ``score(state)`` gives the score of the game so far, if it has one.
        step_limit: Where episodes are cut off.
        parameters: If given, numbers that `reset` and `step` get as one last argument.
            Changing them needs no new compilation.
        bounds: The lowest and the highest observation, where known.
        recommended: Keywords that `learn` uses when given none: `learner` and `representation`.
        exact: An `ExactSolver`, for `solve`, `evaluate` and `grade` to use in place of rollouts.
        name: What to call the problem in results.
        terms: What to call its parts there.
        compiled: Pass False to run the functions as plain Python.

    Examples:
        >>> def step(place, action, rng):
        ...     place += 1 if rng.random() < 0.5 + 0.2 * action else -1
        ...     return place, float(place == 3), abs(place) == 3
        >>> walk = bm.Simulator(lambda rng: 0, step, actions=2, discount=1)
        >>> bm.evaluate(walk, lambda seen: 1).value > 0.8
        True
    """

    reset: Callable[..., Any]
    step: Callable[..., tuple[Any, float, bool]]
    _: KW_ONLY
    actions: int | Sequence[Label]
    discount: float
    observe: Callable[[Any], Any] | None = None
    score: Callable[[Any], float] | None = None
    step_limit: int | None = None
    parameters: Any = None
    bounds: tuple[Sequence[float], Sequence[float]] | None = None
    recommended: dict[str, Any] = field(default_factory=dict)
    exact: "ExactSolver | None" = None
    name: str = "simulator"
    terms: Terms = field(default_factory=Terms)
    compiled: bool = True

    def __post_init__(self) -> None:
        extra = ["parameters"] * len(self.arguments)
        _check_takes(self.reset, "reset", "rng", *extra)
        _check_takes(self.step, "step", "state", "action", "rng", *extra)
        for role in "observe", "score":
            if getattr(self, role) is not None:
                _check_takes(getattr(self, role), role, "state")
        object.__setattr__(self, "discount", settings.number("discount", self.discount, 0, 1))
        if self.step_limit is not None:
            object.__setattr__(self, "step_limit", settings.whole("step_limit", self.step_limit, 1))
        if self.bounds is not None:
            object.__setattr__(self, "bounds", tuple(self.bounds))
        names = self.action_names
        if not 0 < len(names) == len(set(names)):
            raise ModelError(f"a simulator needs one or more distinct actions, not {names!r}")

    @functools.cached_property
    def action_names(self) -> Labels:
        if isinstance(self.actions, Iterable) and not isinstance(self.actions, str):
            return Labels(list(self.actions))
        return Labels(range(settings.whole("actions", self.actions, 1, MAX_ACTIONS)))

    @property
    def arguments(self) -> tuple[Any, ...]:
        """What `reset` and `step` get after `rng`."""
        if self.parameters is None:
            return ()
        is_list = isinstance(self.parameters, list)  # Kernels cannot hold a list.
        return (np.array(self.parameters) if is_list else self.parameters,)

    def __repr__(self) -> str:
        actions = f"actions {self.action_names!r}"
        return f"Simulator({self.name!r}, {actions}, discount {self.discount:g})"


def _check_takes(function: Any, role: str, *arguments: str) -> None:
    try:
        with suppress(ValueError):  # Some built-in functions do not tell their signature.
            inspect.signature(function).bind(*arguments)
    except TypeError as error:
        call = f"{role}({', '.join(arguments)})"
        raise ModelError(f"a simulator's {role} must be a function {call}: {error}") from None
