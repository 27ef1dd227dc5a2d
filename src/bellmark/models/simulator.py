"""Problems that can be played, but are too large to write down."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from bellmark.base import settings
from bellmark.base.errors import ModelError
from bellmark.models.labels import Label, Labels


@dataclass(frozen=True, eq=False)
class Simulator:
    """A problem given by two plain functions, which bellmark compiles.

    A state is a number or a tuple of numbers, and `rng` is a NumPy Generator.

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
        compiled: Pass False to run the functions as plain Python.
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
    recommended: dict[str, Any] = field(default_factory=dict, repr=False)
    compiled: bool = True

    def __post_init__(self) -> None:
        settings.number("discount", self.discount, 0, 1)
        if self.step_limit is not None:
            settings.whole("step_limit", self.step_limit, 1)
        if not self.action_names:
            raise ModelError("a simulator needs at least one action")

    @property
    def action_names(self) -> Labels:
        if isinstance(self.actions, Sequence):
            return Labels(list(self.actions))
        return Labels(range(settings.whole("actions", self.actions, 1)))
