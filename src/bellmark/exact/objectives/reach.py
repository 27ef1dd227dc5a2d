"""The chance of reaching a target. Rewards and the discount are ignored."""

from collections.abc import Callable

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.exact import backups
from bellmark.exact.answer import Answer, Bounds, Request, by_state
from bellmark.exact.chains import flow
from bellmark.exact.objectives.base import Goal, Losses, Play, leeway, weighted
from bellmark.exact.objectives.horizon import FiniteHorizon
from bellmark.exact.objectives.targets import Settled, Standing, Targeted
from bellmark.exact.objectives.total import Total
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import NONE, System
from bellmark.exact.total import optimum, topological
from bellmark.models.pairs import NO_PAIR


class Reach(Targeted):
    name = "reach"
    quantity = "chance"
    discounts = False

    def __str__(self) -> str:
        return "chance of reaching the target" + ", minimised" * self.goal.minimise

    def paid(self, system: System) -> System:
        return system.paying(np.zeros(len(system.reward)))._replace(discount=1.0)

    def optimise(self, system: System, request: Request) -> Answer:
        settled = self._settle(system)

        def solve() -> Answer:
            rest = settled.remainder(self.paid(system), (settled.values == 0).astype(np.int64), 2)
            # No loop is left when minimising: one who could stay in it would have the chance 0.
            ending: optimum.Ending = "certain" if self.goal.minimise else "required"
            return topological.optimise(_with_prize(rest, self.sign), request, ending)

        answer = settled.completed(system, solve, self.sign)
        return answer._replace(values=answer.values.clip(0, 1))

    def _settle(self, system: System) -> Settled:
        """Find where the chance is exactly 0 or 1 (Baier and Katoen, 2008, section 10.6)."""
        graph, target, running = Graph(system), self.goal.target, self.running(system)
        if self.goal.minimise:
            never, policy = graph.evading(target, running)
            sure = ~graph.reaching(never, running)
        else:
            never, sure, policy = graph.ensuring(target, running)
        is_open = ~(never | sure)
        return Settled(sure.astype(float), policy, is_open, is_open[graph.owner])

    def stakes(self, play: Play) -> Floats:
        return self.assess(play).values

    def losses(self, play: Play, values: Floats, best: Answer) -> Losses:
        """Each visit loses its regret. A cycle that is never left loses all that was to be had."""
        chain = self.paid(self.stopped(play).chain)
        arrivals, caught, visits = flow(chain, play.start)
        regret = self.shortfall(best.values, chain.by_state(self.back_up(chain, best.values)))
        regret[~chain.live | (regret <= leeway(best.values, 0.0, chain.precision()))] = 0
        lost = np.where(caught, self.shortfall(best.values, values), regret)
        return Losses(visits, weighted(arrivals, lost))


def _with_prize(rest: System, prize: float) -> System:
    """Let the last state but one pay the prize and end, so that no reward has to be rounded."""
    first_pair = rest.first_pair.copy()
    first_pair[-2:] += 1
    return System(
        first_pair,
        np.append(rest.first_outcome, rest.first_outcome[-1:] + 1),
        np.append(rest.next_state, np.uint32(rest.size - 1)),
        np.append(rest.probability, 1.0),
        np.append(rest.reward, prize),
        NONE,
        1.0,
    )


class BoundedReach(Reach):
    """The same within a number of steps: a total, in which the step to a target pays 1."""

    methods = FiniteHorizon.methods
    horizon: int

    def __init__(self, goal: Goal, horizon: int) -> None:
        super().__init__(goal)
        self.horizon, self._total = horizon, FiniteHorizon(Total(), horizon)

    def __str__(self) -> str:
        within = f"target within {self.horizon:,} step{'s' * (self.horizon > 1)}"
        return super().__str__().replace("target", within)

    def optimise(self, system: System, request: Request) -> Answer:
        running = self.running(system)
        found = self._total.optimise(self._rewarded(system.keeping(running)), request)
        first = system.first_choices
        number = np.append(np.flatnonzero(running), NO_PAIR)

        def restored(part: Standing) -> Standing:
            return part._replace(
                values=self._chances(part.values),
                policy=np.where(self.stops, first, number[part.policy]),
                error_bound=by_state(part.error_bound, ~self.stops),
            )

        history = tuple(map(restored, found.history))
        return restored(found)._replace(onward=self._chances(found.onward), history=history)

    def following(self, best: Answer) -> tuple[Floats, Bounds]:
        return best.onward, best.onward_bound

    def assess(self, play: Play) -> Answer:
        found = self._total.assess(self._as_total(play))
        return found._replace(values=self._chances(found.values))

    def values_by_step(self, play: Play) -> Callable[[int], Floats]:
        totals_at = self._total.values_by_step(self._as_total(play))
        return lambda step: self._chances(totals_at(step))

    def visits(self, play: Play) -> Floats:
        return self._total.visits(self.stopped(play))

    def losses(self, play: Play, values: Floats, best: Answer) -> Losses:
        return self._total.losses(self._as_total(play), values, best)

    def _as_total(self, play: Play) -> Play:
        play = self.stopped(play)
        return Play(self._rewarded(play.system), play.start, play.steps)

    def _rewarded(self, system: System) -> System:
        prize = self.sign * self.goal.target.astype(float)
        paid = prize[system.next_state]
        expected = backups.expected(system, prize)
        return system._replace(reward=expected, outcome_reward=paid, discount=1.0)

    def _chances(self, totals: Floats) -> Floats:
        return np.where(self.goal.target, 1.0, np.abs(totals).clip(max=1))
