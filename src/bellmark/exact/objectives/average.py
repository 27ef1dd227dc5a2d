"""The long-run reward a step, for periodic and multichain models too. The discount is ignored.

Sooner or later every policy ends, or stays in one end component. Within one, all states have the
same best gain. What remains is to choose where to stay, which is a total-reward problem.
"""

import numpy as np

from bellmark.base.arrays import Flags, Floats
from bellmark.exact import backups
from bellmark.exact.answer import Answer, Request, Snapshot
from bellmark.exact.chains import flow, long_run_shares
from bellmark.exact.objectives.base import Criterion, Losses, Play, leeway, shortfall
from bellmark.exact.objectives.gains import best_gains
from bellmark.exact.structure.graph import Graph
from bellmark.exact.structure.quotient import Quotient
from bellmark.exact.system import System
from bellmark.exact.total import optimum

BIAS_SHARE = 1e-10  # The bias has no proven bound; it is trusted to this share of a step's terms.


class Average(Criterion):
    name = "average"
    quantity = "average reward"
    promise = "expects {} a step"
    discounts = False

    def __str__(self) -> str:
        return "average reward a step"

    def optimise(self, system: System, request: Request) -> Answer:
        graph = Graph(system := system._replace(discount=1.0))
        inside, label = graph.end_components(np.ones(len(system.reward), np.bool_))
        history = []
        for count, found in enumerate(best_gains(system.keeping(inside), label, request), 1):
            staying = np.append(np.flatnonzero(inside), -1)[found.policy]
            history += [Snapshot(found.gain, staying, found.error.max(), np.inf)] * request.history
            if count == request.max_iterations:
                break

        quotient = Quotient(graph, inside, label, ~inside, stops=inside)
        gain, error = (np.where(inside, each[graph.owner], 0) for each in found[:2])
        where = optimum.optimise(
            quotient.merged(system.paying(gain, error)), Request(tolerance=0.0)
        )
        values, policy = where.values[label], quotient.policy(where.policy, staying)
        bound = np.broadcast_to(where.error_bound, where.values.shape)[label]
        method = "discounted corrections to the bias in each end component"
        return Answer(values, policy, bound, method, count, tuple(history), onward=found.bias)

    def action_values(self, system: System, best: Answer) -> Floats:
        """The gain that follows a pair; less what it loses in bias, where it is best to stay."""
        stays, earned, _ = _staying(system := system._replace(discount=1.0), best)
        return np.where(stays, earned, backups.expected(system, best.values))

    def optimal_pairs(self, system: System, best: Answer) -> Flags:
        stays, _, keeps_gain = _staying(system := system._replace(discount=1.0), best)
        doubt = leeway(best.values, best.error_bound, system.precision())
        least = (best.values - 2 * doubt)[system.owners()]
        return np.where(stays, keeps_gain, backups.expected(system, best.values + doubt) >= least)

    def losses(self, play: Play, values: Floats, best: Answer) -> Losses:
        """A passing state loses gain by where it leads; a recurrent one, by what it earns."""
        chain = play.chain._replace(discount=1.0)
        arrivals, caught, _ = flow(chain, play.start)
        visits = np.where(caught, long_run_shares(chain, arrivals), arrivals)
        earned = chain.by_state(backups.advantages(chain, best.onward)[0])
        onward = chain.by_state(backups.expected(chain, best.values))
        return Losses(visits, visits * shortfall(best.values, np.where(caught, earned, onward)))


def _staying(system: System, best: Answer) -> tuple[Flags, Floats, Flags]:
    """The pairs inside end components that are best stayed in, what each pair earns with its
    change in bias, and whether that is the whole gain."""
    graph, precision = Graph(system), system.precision()
    inside, _ = graph.end_components(np.ones(len(system.reward), np.bool_))
    earned, doubt = backups.advantages(system, best.onward)
    coarseness = precision * np.abs(best.onward)
    doubt = doubt * (1 + BIAS_SHARE / precision) + coarseness[graph.owner] * graph.moves
    least = best.values - 2 * leeway(best.values, best.error_bound, precision)
    keeps_gain = inside & (earned + doubt >= least[graph.owner])
    return inside & graph.states_of(keeps_gain)[graph.owner], earned, keeps_gain
