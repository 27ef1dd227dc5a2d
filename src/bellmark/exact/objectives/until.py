"""The expected sum of rewards until a target. A run that never reaches one is worth -inf."""

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.exact.answer import Answer, EndlessError, Request
from bellmark.exact.chains import flow
from bellmark.exact.objectives.base import Losses, Play, leeway, weighted
from bellmark.exact.objectives.targets import Settled, Targeted
from bellmark.exact.objectives.total import Total
from bellmark.exact.structure.components import recurrent_classes
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import System
from bellmark.exact.total import topological
from bellmark.exact.total.certificate import certify
from bellmark.models.pairs import NO_PAIR


class Until(Targeted):
    name = "total"
    quantity = "discounted return"

    def __str__(self) -> str:
        return "total reward until the target" + ", minimised" * self.goal.minimise

    def optimise(self, system: System, request: Request) -> Answer:
        settled = self._settle(system)

        def solve() -> Answer:
            rest = settled.remainder(system, np.zeros(system.size, np.int64), 1)
            if self.goal.minimise:
                turned = rest._replace(reward=-rest.reward, outcome_reward=-rest.outcome_reward)
                return topological.optimise(turned, request, "certain")
            answer = topological.optimise(rest, request, "required")
            return answer if rest.discount == 1 else _arriving(rest, answer, request)

        return settled.completed(system, solve, self.sign)

    def _settle(self, system: System) -> Settled:
        """Find where the target is missed: by choice when minimising, and else by necessity."""
        graph, target, running = Graph(system), self.goal.target, self.running(system)
        if self.goal.minimise:
            never, policy = graph.evading(target, running)
            if (missed := never).any():
                walk = graph.heading_for(never, running)
                missed, policy = never | (walk != NO_PAIR), np.where(never, policy, walk)
            pairs = running & ~missed[graph.owner]
        else:
            pairs, policy = graph.safe_pairs(target, running), np.full(system.size, NO_PAIR)
            missed = ~(target | graph.states_of(pairs))
        return Settled(np.where(missed, -np.inf, 0.0), policy, ~(missed | target), pairs)

    def losses(self, play: Play, values: Floats, best: Answer) -> Losses:
        """Each visit loses its regret, which is infinite where it decides a miss."""
        gaps, chain = self.shortfall(best.values, values), self.stopped(play).chain
        chain = chain.keeping(~(np.isinf(values) & np.isinf(best.values))[chain.live])
        if np.isinf(gaps[play.start > 0]).any():
            chain = chain._replace(discount=1.0)  # No discount softens a miss.
        arrivals, caught, visits = flow(chain, play.start)
        regret = self.shortfall(best.values, chain.by_state(self.back_up(chain, best.values)))
        regret[~chain.live | (regret <= leeway(best.values, 0.0, chain.precision()))] = 0
        if self.goal.minimise:  # An action may keep a miss within reach, and yet never lead to it.
            departs = np.append(play.steps[0].chances, 1)[best.policy] < 1
            regret[chain.live & np.isinf(gaps) & departs] = np.inf
        return Losses(visits, weighted(arrivals, np.where(caught, gaps, regret)))


def _arriving(system: System, answer: Answer, request: Request) -> Answer:
    """Make a discounted optimum's policy end, by actions that tie with its own."""
    chain = system.following(answer.policy)
    if not (cycling := recurrent_classes(chain)[0]).any():
        return answer
    stuck, ties = Graph(chain).reaching(cycling), Total().optimal_pairs(system, answer)
    graph = Graph(system)
    _, arrives, walk = graph.ensuring(~stuck, ties)
    if not arrives.all():
        raise EndlessError(np.flatnonzero(cycling & ~arrives), unbounded=False)
    policy = np.where(stuck, walk, answer.policy)
    enough = request.tolerance_for(np.abs(answer.values))
    bound = certify(system, answer.values, policy, enough)
    return answer._replace(policy=policy, error_bound=bound)
