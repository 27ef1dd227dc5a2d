"""What every criterion can do."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.exact.answer import Answer, Request
from bellmark.exact.behaviour import Behaviour
from bellmark.exact.chains import flow
from bellmark.exact.system import System


@dataclass(frozen=True, eq=False)
class Play:
    """A policy at work in a system."""

    system: System
    start: Floats
    steps: Sequence[Behaviour]  # One for each step of a horizon, or one for all steps.

    @functools.cached_property
    def chain(self) -> System:
        """The chain of the first step."""
        return self.steps[0].chain(self.system)


class Blame(NamedTuple):
    visits: Floats
    losses: Floats  # They add up to the gap.


class Criterion(ABC):
    name: str
    horizon: int | None = None

    @abstractmethod
    def optimise(self, system: System, request: Request) -> Answer:
        """The best values, and a policy that earns them."""

    @abstractmethod
    def action_values(self, system: System, best: Answer) -> Floats:
        """What each pair is worth to one who acts optimally afterwards."""

    @abstractmethod
    def blame(self, play: Play, values: Floats, best: Answer) -> Blame:
        """Share out among the states what a policy with these values loses from the start."""

    def assess(self, play: Play) -> Answer:
        """A policy's values: the optimum of a system that offers no other choice."""
        return self.optimise(play.chain, Request())

    def quick_values(self, play: Play) -> Floats | None:
        """The same without a proof, where they can be had exactly but for rounding."""
        return None

    def visits(self, play: Play) -> Floats:
        """The expected number of times that the policy is in each state, undiscounted."""
        return flow(play.chain._replace(discount=1.0), play.start).visits


def shortfall(best: Floats, got: Floats) -> Floats:
    """How much less was got: never negative, and nothing if both are -inf."""
    return np.subtract(best, got, out=np.zeros(len(best)), where=best > got)


def weighted(weights: Floats, amounts: Floats) -> Floats:
    """Products in which a weight of 0 cancels even an infinity."""
    return np.multiply(weights, amounts, out=np.zeros(len(weights)), where=weights > 0)
