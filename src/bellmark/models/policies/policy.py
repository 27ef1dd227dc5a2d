"""The family of policies."""

from collections.abc import Sequence
from typing import Any

from bellmark.base.arrays import Flags
from bellmark.models.conveniences import Saveable
from bellmark.models.labels import Label


class Policy(Saveable):
    """A way to choose actions: call it with a state or an observation.

    Solvers and learners return these, and `evaluate` and `grade` take any of them.

    - A `FixedPolicy` has one action for each state, and is also a mapping: ``policy[state]``.
    - A `RandomPolicy` gives ``{action: probability}`` in the same ways.
    - A `Plan` depends on the step: ``plan(state, step)``.
    - A policy on observations gives an action's number: ``policy(observation)``, or
      ``{number: probability}`` if it is random.

    Examples:
        >>> policy = bm.solve(bm.problems.egg_drop(floors=100)).policy
        >>> policy((2, 100)), policy[1, 5]
        (13, 1)
    """

    assumptions: Sequence[str] = ()  # What `read_policy` assumed, or left out.

    def __call__(self, state: Any) -> Label:
        raise NotImplementedError


class ObservingPolicy(Policy):
    """Takes an observation, and perhaps an environment's info, and gives an action's number."""

    is_random = False  # Whether its compiled form draws its actions.

    def seed(self, seed: int) -> None:
        """Fix any random stream of its own. Play calls this first."""

    @property
    def fresh_flag(self) -> Flags | None:
        """If it remembers observations, the one flag to raise when an episode begins."""
        return None

    def reset(self) -> None:
        """Forget earlier observations, if it remembers any."""
        if self.fresh_flag is not None:
            self.fresh_flag[0] = True
