"""What every criterion can do."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.base.errors import SettingError
from bellmark.exact.answer import Answer, Bounds, Request
from bellmark.exact.chains import flow
from bellmark.exact.system import System
from bellmark.exact.total.methods import METHODS
from bellmark.models.mdp import MDP
from bellmark.models.policies.tabular import TabularPolicy
from bellmark.models.result import Quantity


@dataclass(frozen=True, eq=False)
class Play:
    """A policy, with its system and the start distribution."""

    system: System
    start: Floats
    steps: Sequence[TabularPolicy]  # One for each step of a horizon, or one for all steps.

    @functools.cached_property
    def chain(self) -> System:
        """The chain of the first step."""
        return self.system.under(self.steps[0])

    def policy_at(self, step: int) -> TabularPolicy:
        return self.steps[min(step, len(self.steps) - 1)]


class Losses(NamedTuple):
    visits: Floats
    losses: Floats  # They add up to the gap.


class Goal(NamedTuple):
    """Where runs stop, and which way is better."""

    target: Flags
    avoid: Flags
    minimise: bool


class Criterion(ABC):
    """A meaning of "best". List a new one in `catalogue.CRITERIA`; `str` gives it in words."""

    name: str
    quantity: Quantity
    promise = "expects {}"  # How a headline states a value.
    horizon: int | None = None
    final: Floats | None = None  # What each state is worth at the horizon, if not 0.
    temperature: float | None = None
    goal: Goal | None = None
    discounts = True  # Whether the model's discount counts.
    methods: Sequence[str] = tuple(METHODS)
    needs_only_means = False  # Of each pair's rewards. Then pairs may share their rows.

    def system(self, mdp: MDP) -> System:
        return System.merged(mdp) if self.needs_only_means else System.of(mdp)

    @abstractmethod
    def optimise(self, system: System, request: Request) -> Answer:
        """The best values, and a policy that earns them."""

    @abstractmethod
    def action_values(self, system: System, best: Answer) -> Floats:
        """What each pair is worth to one who acts optimally afterwards."""

    @abstractmethod
    def optimal_pairs(self, system: System, best: Answer) -> Flags:
        """Which pairs are as good as their state's best, to within the error bounds."""

    @abstractmethod
    def losses(self, play: Play, values: Floats, best: Answer) -> Losses:
        """Share out among the states what a policy with these values loses from the start."""

    @property
    def sign(self) -> int:
        """What values are multiplied by to make more of them better."""
        return -1 if self.goal and self.goal.minimise else 1

    def shortfall(self, best: Floats, got: Floats) -> Floats:
        """How much worse was got."""
        return shortfall(best, got) if self.sign > 0 else shortfall(got, best)

    def stopped(self, play: Play) -> Play:
        """The play without the states' actions where the criterion stops a run."""
        return play

    def describe(self, discount: float) -> str:
        return f"{self}, discount {discount:.12g}" if self.discounts else str(self)

    def assess(self, play: Play) -> Answer:
        """A policy's values: the optimum of a system that offers no other choice."""
        return self.optimise(play.chain, Request())

    def quick_values(self, play: Play) -> Floats | None:
        """The same without a proof, where they can be had exactly but for rounding."""
        return None

    def stakes(self, play: Play) -> Floats:
        """Each state's value with every reward made positive. It scales the tolerance."""
        system = play.system
        paid = -np.abs(system.outcome_reward)
        losing = system._replace(reward=-system.reward_sizes(), outcome_reward=paid)
        return -self.assess(Play(losing, play.start, play.steps)).values

    def values_by_step(self, play: Play) -> Callable[[int], Floats]:
        """What a policy has still to earn from each step on."""
        raise SettingError(f"values depend on the step only with a horizon, not for the {self}")

    def visits(self, play: Play) -> Floats:
        """The expected number of times that the policy is in each state, undiscounted."""
        return flow(play.chain._replace(discount=1.0), play.start).visits


class Stage(NamedTuple):
    """One step of backward induction."""

    values: Floats
    policy: Counts
    rounding: float


class Sum(Criterion):
    """A criterion that adds up rewards, and so can also be cut off at a horizon."""

    @abstractmethod
    def back_up(self, system: System, values: Floats) -> Floats:
        """What each pair is worth if these values follow it."""

    @abstractmethod
    def stages(self, system: System, final: Floats) -> Iterator[Stage]:
        """The optimum with one step to go before these values, with two, and so on."""

    def quick_plan(self, system: System, final: Floats, horizon: int) -> Answer | None:
        """The last of so many stages with the plan to it, where there is a quicker way."""
        return None

    def realised(self, chain: System, values: Floats | None = None) -> System:
        """The chain with only the outcomes that this criterion assumes.

        That is for one step before `values` if they are given, and otherwise for all steps.
        """
        return chain

    def regret(self, chain: System, best: Floats, later: Floats) -> Floats:
        """What one step of a realised chain falls short of the optimum."""
        regret = shortfall(best, chain.by_state(self.back_up(chain, later)))
        # Rounding would add up to a loss over a billion visits.
        return np.where(regret > leeway(best, 0.0, chain.precision()), regret, 0)

    def action_values(self, system: System, best: Answer) -> Floats:
        return self.back_up(system, best.values)

    def optimal_pairs(self, system: System, best: Answer) -> Flags:
        return self.contenders(system, best, best.values, best.error_bound)

    def contenders(self, system: System, best: Answer, onward: Floats, bound: Bounds) -> Flags:
        """The pairs that may reach their state's value, if these values follow them."""
        precision = system.precision()
        most = self.back_up(system, onward + leeway(onward, bound, precision))
        least = best.values - 2 * leeway(best.values, best.error_bound, precision)
        return most >= least[system.owners()]

    def nudged(self, system: System, share: float) -> System:
        """The system with each reward raised by a share of its size."""
        return system.paying(system.reward + share * system.reward_sizes())

    def losses(self, play: Play, values: Floats, best: Answer) -> Losses:
        """Each visit loses its regret. Entering a cycle for good loses the state's whole gap."""
        chain = self.realised(play.chain)
        arrivals, caught, visits = flow(chain, play.start)
        regret = self.regret(chain, best.values, best.values)
        lost = np.where(caught, shortfall(best.values, values), regret)
        return Losses(visits, weighted(arrivals, lost))


def leeway(values: Floats, bound: Bounds, precision: float) -> Floats:
    """How far off values may be once a backup has rounded them. Infinite ones are exact."""
    return np.where(np.isfinite(values), bound + precision * np.abs(values), 0)


def shortfall(best: Floats, got: Floats) -> Floats:
    """How much less was got: never negative, and nothing if both are -inf."""
    return np.subtract(best, got, out=np.zeros(got.shape), where=best > got)


def weighted(weights: Floats, amounts: Floats) -> Floats:
    """Products in which a weight of 0 cancels even an infinity."""
    return np.multiply(weights, amounts, out=np.zeros(len(weights)), where=weights > 0)
