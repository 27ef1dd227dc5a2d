"""A sum over a fixed number of steps, by backward induction."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError, SettingError
from bellmark.base.progress import Progress
from bellmark.exact import backups
from bellmark.exact.answer import Answer, Request, Snapshot, by_state, is_within
from bellmark.exact.chains.moves import Moves, reachable
from bellmark.exact.objectives.base import Criterion, Losses, Play, Stage, Sum
from bellmark.exact.system import EPSILON, System, magnitude
from bellmark.models.result import Quantity

T = TypeVar("T")

MAX_HORIZON = 10_000_000
MAX_DECISIONS = 1_000_000_000  # Steps times states. A plan takes up to a byte or two for each.
KEPT = 1_000_000  # Values by step that are worth holding all at once.


class FiniteHorizon(Criterion):
    methods = ("auto", "value-iteration")
    horizon: int

    def __init__(self, endless: Sum, horizon: int, final: Floats | None = None) -> None:
        self._endless, self.name, self.horizon, self.final = endless, endless.name, horizon, final

    @property
    def quantity(self) -> Quantity:  # type: ignore[override]
        return self._endless.quantity

    def __str__(self) -> str:
        return f"{self._endless} over {self.horizon:,} step{'s' * (self.horizon > 1)}"

    def optimise(self, system: System, request: Request) -> Answer:
        self._check_size(system)
        final = self._final(system)
        answer = None if request.history else self._endless.quick_plan(system, final, self.horizon)
        answer = answer or self._stage_by_stage(system, request)
        if not np.isfinite(answer.values).all():
            raise ModelError("the values are too large for floating point; scale the rewards")
        bound = by_state(answer.error_bound, system.live)
        if is_within(bound, request.tolerance_for(np.abs(answer.values))):
            return answer
        if self.name == "total":
            answer = self._localised(system, answer, request)
            if is_within(answer.error_bound, request.tolerance_for(answer.stakes)):
                return answer
        first = system.first_choices
        chains = _systems(answer.plan[::-1], lambda choice: system.following(first + choice))
        return self._proven(system, answer, itertools.repeat(system, self.horizon), chains)

    def _localised(self, system: System, answer: Answer, request: Request) -> Answer:
        """Where a value is small, its terms seldom are; or else so is all that it leads to."""
        stakes = backups.stakes(system, answer.policy, answer.onward)
        bound = by_state(answer.error_bound, system.live)
        if (is_wide := bound > request.tolerance_for(stakes)).any():
            own = reachable(Moves.of(system), is_wide)
            most = magnitude(system.reward_sizes()[own[system.owners()]])
            scale = magnitude(self._final(system)[own]) + (self.horizon + 1) * most
            precision = system.precision() + backups.tie(system.discount)
            bound[own] = np.minimum(bound[own], 2 * self.horizon * precision * scale)
        return answer._replace(error_bound=bound, onward_bound=bound, stakes=stakes)

    def _stage_by_stage(self, system: System, request: Request) -> Answer:
        narrow = np.min_scalar_type(np.diff(system.first_pair).max())
        first = system.first_choices
        values, bound, history = self._final(system), 0.0, []
        plan: list[Any] = []
        with Progress("Solving") as progress:
            for done, stage in enumerate(self._stages(system), 1):
                onward, (values, policy, rounding) = values, stage
                earlier, bound = bound, system.discount * bound + rounding
                choice = (policy - first).astype(narrow)
                plan.append(plan[-1] if plan and np.array_equal(choice, plan[-1]) else choice)
                if request.history:
                    history.append(Snapshot(values, policy, magnitude(values - onward), bound))
                progress.update(done / self.horizon)
        found = values, policy, bound, "backward induction", self.horizon, tuple(history)
        return Answer(*found, onward=onward, plan=plan[::-1], onward_bound=earlier)

    def action_values(self, system: System, best: Answer) -> Floats:
        return self._endless.back_up(system, best.onward)

    def optimal_pairs(self, system: System, best: Answer) -> Flags:
        return self._endless.contenders(system, best, best.onward, best.onward_bound)

    def quick_values(self, play: Play) -> Floats:
        return self._induce(self._final(play.system), self._chains(play, backwards=True))[0]

    def assess(self, play: Play) -> Answer:
        chains = [self._chains(play, backwards=True) for _ in range(3)]
        values, onward = self._induce(self._final(play.system), chains.pop())
        answer = Answer(values, np.empty(0, np.int64), math.inf, "backward induction")
        return self._proven(play.system, answer._replace(onward=onward), *chains)

    def stakes(self, play: Play) -> Floats:
        losing = FiniteHorizon(self._endless, self.horizon, -np.abs(self._final(play.system)))
        return Criterion.stakes(losing, play)

    def values_by_step(self, play: Play) -> Callable[[int], Floats]:
        """Only the values between stretches of steps are kept, and those of the last one asked."""
        length = max(math.isqrt(self.horizon), KEPT // play.system.size)
        after = {(self.horizon - 1) // length: self._final(play.system)}

        @functools.lru_cache(1)
        def stretch(number: int) -> list[Floats]:
            steps = range(number * length, min((number + 1) * length, self.horizon))[::-1]
            found = [after[number]]
            for chain in _systems(map(play.policy_at, steps), play.system.under):
                found.append(chain.by_state(self._endless.back_up(chain, found[-1])))
            after[number - 1] = found[-1]
            return found[::-1]

        def values_at(step: int) -> Floats:
            wanted = min(step, self.horizon - 1) // length
            for number in range(min(after), wanted, -1):
                stretch(number)
            return stretch(wanted)[step - wanted * length]

        return values_at

    def visits(self, play: Play) -> Floats:
        here, visits = play.start, np.zeros(play.system.size)
        for chain in self._chains(play):
            visits += here * chain.live
            here = here * ~chain.live + chain.carry(here)
        return visits + here * ~play.system.live

    def losses(self, play: Play, values: Floats, best: Answer) -> Losses:
        got = later = self._final(play.system)
        steps, stages = [], self._stages(play.system)
        for chain, (ideal, *_) in zip(self._chains(play, backwards=True), stages, strict=True):
            realised = self._endless.realised(chain, got)
            regret = self._endless.regret(realised, ideal, later)
            got, later = chain.by_state(self._endless.back_up(chain, got)), ideal
            steps.append((realised, regret))
        here, shares = play.start, Losses(np.zeros(len(got)), np.zeros(len(got)))
        for chain, regret in reversed(steps):
            shares.visits[:] += here
            shares.losses[:] += here * regret
            here = chain.discount * chain.carry(here)
        return shares

    def _final(self, system: System) -> Floats:
        return np.zeros(system.size) if self.final is None else self.final

    def _stages(self, system: System) -> Iterator[Stage]:
        return itertools.islice(self._endless.stages(system, self._final(system)), self.horizon)

    def _chains(self, play: Play, *, backwards: bool = False) -> Iterator[System]:
        self._check_size(play.system)
        steps = range(self.horizon)[::-1] if backwards else range(self.horizon)
        with Progress("Evaluating") as progress:
            for done, chain in enumerate(_systems(map(play.policy_at, steps), play.system.under)):
                yield chain
                progress.update(done / self.horizon)

    def _check_size(self, system: System) -> None:
        if self.horizon * system.size > MAX_DECISIONS:
            size = f"{self.horizon:,} steps of {system.size:,} states"
            raise SettingError(f"horizon: {size} are more than {MAX_DECISIONS:,} decisions")

    def _proven(
        self, system: System, answer: Answer, offered: Iterable[System], taken: Iterable[System]
    ) -> Answer:
        """Bound each state's error, by rounding the best up and the policy's own values down."""
        found, final = np.array([answer.values, answer.onward]), self._final(system)
        # A policy that chooses at random runs all of a state's rows together.
        precision = system.precision(int(np.diff(system.first_outcome[system.first_pair]).max()))
        paid = system.outcome_reward if len(system.outcome_reward) else system.reward
        is_positive = min(paid.min(initial=0), final.min()) >= 0
        if is_positive or max(paid.max(initial=0), final.max()) <= 0:
            # Each step's rounding is then a share of the value itself.
            bounds = math.expm1(self.horizon * precision) * np.abs(found)
        else:
            high = self._induce(final, offered, precision)
            low = self._induce(final, taken, -precision)
            bounds = np.maximum(high - found, found - low) * (1 + 2 * EPSILON)
        bound = np.minimum(answer.error_bound, bounds[0])
        return answer._replace(error_bound=bound, onward_bound=bounds[1])

    def _induce(
        self, final: Floats, steps: Iterable[System], lean: float = 0.0
    ) -> tuple[Floats, Floats]:
        """The first two steps' best values, with every term raised by a share of its size."""
        values = onward = final
        for system in _systems(steps, lambda s: self._endless.nudged(s, lean) if lean else s):
            onward = values
            q = self._endless.back_up(system, values + lean * np.abs(values) if lean else values)
            values = system.by_state(q[system.best_pairs(q)[system.live]] if lean else q)
        return values, onward


def _systems(steps: Iterable[T], build: Callable[[T], System]) -> Iterator[System]:
    """Build a system for each step, but only once for a run of steps that are one object."""
    before = None
    for step in steps:
        if step is not before:
            before, system = step, build(step)
        yield system
