"""A sum over a fixed number of steps, by backward induction."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.base.errors import SettingError
from bellmark.base.progress import Progress
from bellmark.exact.answer import Answer, Request, Snapshot
from bellmark.exact.criteria.base import Blame, Criterion, Play, Stage, Sum
from bellmark.exact.system import System, magnitude

MAX_HORIZON = 10_000_000
MAX_DECISIONS = 1_000_000_000  # Steps times states. A plan takes up to a byte or two for each.


class FiniteHorizon(Criterion):
    methods = ("auto", "value-iteration")
    horizon: int

    def __init__(self, endless: Sum, horizon: int) -> None:
        self._endless, self.name, self.horizon = endless, endless.name, horizon

    def __str__(self) -> str:
        return f"{self._endless} over {self.horizon:,} step{'s' * (self.horizon > 1)}"

    def optimise(self, system: System, request: Request) -> Answer:
        if self.horizon * system.size > MAX_DECISIONS:
            size = f"{self.horizon:,} steps of {system.size:,} states"
            raise SettingError(f"horizon: {size} are more than {MAX_DECISIONS:,} decisions")
        narrow = np.min_scalar_type(np.diff(system.first_pair).max())
        first = np.where(system.live, system.first_pair[:-1].astype(np.int64), -1)
        values, bound, history = np.zeros(system.size), 0.0, []
        plan: list[Any] = []
        with Progress("Solving") as progress:
            for done, stage in enumerate(self._stages(system), 1):
                onward, (values, policy, rounding) = values, stage
                bound = system.discount * bound + rounding
                choice = (policy - first).astype(narrow)
                plan.append(plan[-1] if plan and np.array_equal(choice, plan[-1]) else choice)
                if request.history:
                    history.append(Snapshot(values, policy, magnitude(values - onward), bound))
                progress.update(done / self.horizon)
        found = values, policy, bound, "backward induction", self.horizon, tuple(history)
        return Answer(*found, onward=onward, plan=plan[::-1])

    def action_values(self, system: System, best: Answer) -> Floats:
        return self._endless.back_up(system, best.onward)

    def assess(self, play: Play) -> Answer:
        values, bound = np.zeros(play.system.size), 0.0
        for chain in self._chains(play, backwards=True):
            later, values = values, chain.by_state(self._endless.back_up(chain, values))
            bound = chain.discount * bound + chain.rounding(magnitude(later) + magnitude(values))
        return Answer(values, np.empty(0, np.int64), bound, "backward induction")

    def visits(self, play: Play) -> Floats:
        here, visits = play.start, np.zeros(play.system.size)
        for chain in self._chains(play):
            visits += here * chain.live
            here = here * ~chain.live + chain.carry(here)
        return visits + here * ~play.system.live

    def blame(self, play: Play, values: Floats, best: Answer) -> Blame:
        got = later = np.zeros(play.system.size)
        steps, stages = [], self._stages(play.system)
        for chain, (ideal, *_) in zip(self._chains(play, backwards=True), stages, strict=True):
            realised = self._endless.realised(chain, got)
            regret = self._endless.regret(realised, ideal, later)
            got, later = chain.by_state(self._endless.back_up(chain, got)), ideal
            steps.append((realised, regret))
        here, blame = play.start, Blame(np.zeros(len(got)), np.zeros(len(got)))
        for chain, regret in reversed(steps):
            blame.visits[:] += here
            blame.losses[:] += here * regret
            here = chain.discount * chain.carry(here)
        return blame

    def _stages(self, system: System) -> Iterator[Stage]:
        return itertools.islice(self._endless.stages(system), self.horizon)

    def _chains(self, play: Play, *, backwards: bool = False) -> Iterator[System]:
        steps = range(self.horizon)[::-1] if backwards else range(self.horizon)
        before, chain = play.steps[0], play.chain
        with Progress("Evaluating") as progress:
            for done, step in enumerate(steps):
                if (behaviour := play.steps[min(step, len(play.steps) - 1)]) is not before:
                    before, chain = behaviour, behaviour.chain(play.system)
                yield chain
                progress.update(done / self.horizon)
