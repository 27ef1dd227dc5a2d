"""The class that users derive their agents from."""

import inspect
import reprlib
from typing import Any, NamedTuple, Self

import numpy as np

from bellmark.models.labels import Label


class Step(NamedTuple):
    """What an `Agent` is told of each step."""

    state: Label
    action: Label
    reward: float
    next_state: Label
    next_actions: tuple[Label, ...]  # Empty after a termination.
    terminated: bool  # Nothing follows, so the next state is worth 0.
    truncated: bool  # The episode was cut off here, and the next state keeps its worth.


class Agent:
    """A learner of your own, in plain Python. Derive from this, and define at least `act`.

    Pass an instance wherever a learner goes. Each run works on a fresh copy, which ends up as
    `run.agent`. States and actions are the problem's own labels. A study's grid can vary the
    arguments of your ``__init__``, and your attributes.

    Examples:
        >>> class Stubborn(bm.Agent):
        ...     def act(self, state, actions):
        ...         return actions[0]
        >>> run = bm.learn(bm.problems.egg_drop(floors=10), Stubborn(), steps=100, seed=0)
        >>> round(run.grade.gap, 6)
        1.9
    """

    def __new__(cls, *arguments: object, **keywords: object) -> Self:
        if (arguments or keywords) and cls.__init__ is object.__init__:
            raise TypeError(f"{cls.__name__}() takes no arguments")
        agent = super().__new__(cls)
        vars(agent)["_made_with"] = arguments, keywords
        return agent

    def begin(self, rng: np.random.Generator) -> None:
        """Set up, once, before the run's first step.

        Args:
            rng: Seeded from the run's seed. Keep it, and draw from it.
        """

    def act(self, state: Label, actions: tuple[Label, ...]) -> Label:
        """Choose while learning.

        Args:
            state: Where the agent is. From a simulator, a tuple of the numbers observed.
            actions: Those that are legal there.

        Returns:
            One of them, or ``{action: probability}`` to have one drawn.
        """
        raise NotImplementedError

    def update(self, step: Step) -> None:
        """Learn from the step that was just taken.

        Args:
            step: Its `state`, `action`, `reward`, `next_state` and `next_actions`, and whether it
                `terminated` the episode or `truncated` it.
        """

    def policy(self, state: Label, actions: tuple[Label, ...]) -> Label:
        """Choose for grading. It is asked of a copy, so it cannot disturb the run.

        By default `act` is graded, by how often it gives each action when asked many times.

        Args:
            state: Any state, also one that the run never came to.
            actions: Those that are legal there.

        Returns:
            One of them, or ``{action: probability}``.
        """
        return self.act(state, actions)

    def __repr__(self) -> str:
        shown = (
            f"{name}={getattr(value, '__name__', None) or reprlib.repr(value)}"
            for name, value in arguments_of(self).items()
        )
        return f"{type(self).__name__}({', '.join(shown)})"


def parameters_of(agent: Agent) -> inspect.Signature:
    is_own = type(agent).__init__ is not object.__init__
    return inspect.signature(agent.__init__) if is_own else inspect.Signature()  # type: ignore[misc]


def arguments_of(agent: Agent) -> dict[str, Any]:
    """What it was made with, by name."""
    arguments, keywords = vars(agent).get("_made_with", ((), {}))
    named = parameters_of(agent).bind_partial(*arguments).arguments if arguments else {}
    return named | keywords
