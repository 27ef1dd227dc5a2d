"""What lies ahead under a result's policy: where runs go, and how their returns are spread."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.base.errors import ConvergenceWarning, SettingError, keyword
from bellmark.base.interval import Interval
from bellmark.evaluation import calls
from bellmark.exact.chains import shares
from bellmark.exact.chains.moves import Moves, advanced
from bellmark.exact.objectives.base import Criterion, Play
from bellmark.exact.objectives.horizon import MAX_HORIZON
from bellmark.exact.objectives.total import Total
from bellmark.exact.risk.distribution import Distribution, tallied
from bellmark.exact.risk.process import Process
from bellmark.exact.risk.returns import distribution
from bellmark.exact.system import System
from bellmark.models.mdp import MDP
from bellmark.models.policies.reading import read_steps
from bellmark.models.policies.tabular import TabularPolicy
from bellmark.models.result import Result
from bellmark.models.values import StateValues


class Outlook(Result):
    """Each answer is computed when it is first asked for. Returns are rewards, as `value` is."""

    if TYPE_CHECKING:  # Each result has these as fields or as properties.

        @property
        def mdp(self) -> MDP: ...
        @property
        def horizon(self) -> int | None: ...
        @property
        def values(self) -> StateValues: ...
        @property
        def policy(self) -> TabularPolicy: ...
        @property
        def _criterion(self) -> Criterion: ...

    @functools.cached_property
    def stationary(self) -> StateValues:
        """Each state's share of all time, from the start. A run that ends stays where it did."""
        if len(self._run.steps) > 1:
            raise SettingError("a plan has no long run; occupancy(step) says where it leads")
        with np.errstate(all="ignore"):
            return StateValues(self.mdp.pairs, shares.stationary(self._run.chain, self.mdp.start))

    @functools.cached_property
    def visits(self) -> StateValues:
        """How often an episode is expected to be in each state, without discounting."""
        with np.errstate(all="ignore"):
            return StateValues(self.mdp.pairs, self._criterion.visits(self._play))

    @functools.cached_property
    def episode_length(self) -> float:
        """The expected number of steps; infinite if the policy may never end."""
        return float(self.visits.array[self._run.system.live].sum())

    def occupancy(self, step: int) -> StateValues:
        """Where a cohort is after some steps. Those who have ended stay where they did.

        Args:
            step: From 0, which is the start.

        Returns:
            Each state's chance.
        """
        is_plan = len(self._run.steps) > 1
        step = settings.whole("step", step, 0, len(self._run.steps) if is_plan else MAX_HORIZON)
        at, here = vars(self).get("_cohort", (math.inf, None))  # So a loop takes each step once.
        if at > step:
            at, here = 0, self.mdp.start
        while at < step:
            steps = 1 if is_plan else step - at
            at, here = at + steps, advanced(Moves.of(self._chain_at(at)), here, steps)
        vars(self)["_cohort"] = at, here
        return StateValues(self.mdp.pairs, here)

    def values_at(self, step: int) -> StateValues:
        """With a horizon, what is still to be earned from a step on, discounted to that step.

        Args:
            step: From 0, which gives `values`, to the horizon, which gives the terminal values.

        Returns:
            Each state's value.
        """
        values_at = self._values_by_step
        if (step := settings.whole("step", step, 0, self.horizon or 0)) == 0:
            return self.values
        is_unknown = np.isnan(self.values.array) & (step != self.horizon)
        return self._as_values(np.where(is_unknown, np.nan, values_at(step)))

    @functools.cached_property
    def bias(self) -> StateValues:
        """How much more than the average the policy earns in all. Its long-run mean is 0."""
        if self._criterion.name != "average":
            raise SettingError(f"a bias goes with {keyword('criterion', repr('average'))}")
        gains = self.values.array
        with np.errstate(all="ignore"):
            bias = shares.bias(self._run.chain, np.nan_to_num(gains))
        return self._as_values(np.where(np.isnan(gains), np.nan, bias))

    @functools.cached_property
    def std(self) -> float:
        """The standard deviation of the return from the start; infinite if it may be -inf."""
        if self._process is None:
            values, chances = self._distribution.values, self._distribution.chances
            return math.sqrt(chances @ (values - chances @ values) ** 2)
        with np.errstate(all="ignore"):
            return self._process.std

    def quantile(self, level: float) -> float:
        """The least return from the start that has at least this chance at or below it.

        Args:
            level: Above 0 and at most 1. With costs, -quantile(0.05) is passed once in 20 runs.

        Returns:
            The return. `quantile_interval` says how far off it may be.
        """
        return _estimate(self.quantile_interval(level), "quantile", level)

    def quantile_interval(self, level: float) -> Interval:
        """Where the true `quantile` lies: for certain, or with 95% confidence if simulated."""
        level = _level(level)
        return self._distribution.quantile(level)

    def tail_mean(self, level: float) -> float:
        """The mean of the lowest returns from the start: the conditional value at risk.

        Args:
            level: The share of all runs that they make up, above 0 and at most 1.

        Returns:
            The mean. `tail_mean_interval` says how far off it may be.
        """
        return _estimate(self.tail_mean_interval(level), "tail mean", level)

    def tail_mean_interval(self, level: float) -> Interval:
        """Where the true `tail_mean` lies: for certain, or with 95% confidence if simulated."""
        level = _level(level)
        return self._distribution.tail_mean(level, self.std)

    def _as_values(self, array: Floats) -> StateValues:
        return StateValues(self.mdp.pairs, array, self.values.as_costs)

    @functools.cached_property
    def _play(self) -> Play:
        steps = read_steps(self.mdp, self.policy, self.horizon)
        return Play(self._criterion.system(self.mdp), self.mdp.start, steps)

    @functools.cached_property
    def _run(self) -> Play:
        """The play, as far as the criterion lets it go."""
        return self._criterion.stopped(self._play)

    def _chain_at(self, step: int) -> System:
        policy, (before, chain) = self._run.policy_at(step), vars(self).get("_stage", (None, None))
        if policy is not before:
            chain = self._run.chain if step == 0 else self._run.system.under(policy)
            vars(self)["_stage"] = policy, chain
        return chain

    @functools.cached_property
    def _values_by_step(self) -> Callable[[int], Floats]:
        return self._criterion.values_by_step(self._play)

    @functools.cached_property
    def _process(self) -> Process | None:
        """None if the result is no sum of rewards."""
        aim, run, start = self._criterion, self._run, self.mdp.start
        if not aim.discounts:
            return None
        if self.horizon is not None:
            final = np.zeros(len(start)) if aim.final is None else aim.final
            if len(run.steps) > 1:
                return Process(self._chain_at, start, final, self.horizon)
            return Process.repeated(run.chain, start, final, self.horizon)
        values = self.values.array
        if aim.quantity != Total.quantity:  # These values are not the mean return.
            with calls.in_users_words(self.mdp, "the policy's"):
                values = Total().assess(run).values
        if aim.needs_only_means:  # The spread needs each reward.
            run = Play(System.of(self.mdp), start, run.steps)
        return Process.endless(run.chain, start, values)

    @functools.cached_property
    def _distribution(self) -> Distribution:
        if self._process is not None:
            with np.errstate(all="ignore"):
                return distribution(self._process)
        if self._criterion.goal:  # A run's return is 1 if it arrives, and otherwise 0.
            values, chances = np.array([0.0, 1]), np.array([1 - self.value, self.value])
        else:  # Each run comes to earn the average of the class that it settles in.
            values, chances = self.values.array, self.stationary.array
        doubt = self.error_bound or 0.0
        return Distribution(*tallied(values, chances), "enumeration", shift=doubt)

    def __getstate__(self) -> dict[str, object]:
        """What holds functions cannot be pickled, and is found again when it is needed."""
        local = "_process", "_values_by_step"
        return {name: part for name, part in vars(self).items() if name not in local}


def _level(level: float) -> float:
    if settings.number("level", level, 0, 1) == 0:
        advice = f"For the least return of all, use {keyword('criterion', repr('worst-case'))}"
        raise SettingError(f"level must be above 0. {advice}")
    return float(level)


def _estimate(found: Interval, what: str, level: float) -> float:
    if math.isfinite(found.value) and math.isinf(found.high - found.low):
        doubt = f"the {what} at {level:g} lies too far out to be bounded, and may be further"
        warnings.warn(doubt, ConvergenceWarning, stacklevel=3)
    return found.value
