"""The long-run reward a step, for periodic and multichain models too. The discount is ignored.

Sooner or later every policy ends, or stays in one end component. Within one, all states have the
same best gain. What remains is to choose where to stay, which is a total-reward problem.
"""

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats, Indices
from bellmark.exact import backups
from bellmark.exact.answer import Answer, Request, Snapshot
from bellmark.exact.chains import flow, long_run_shares
from bellmark.exact.objectives.base import Criterion, Losses, Play, leeway, shortfall
from bellmark.exact.objectives.gains import best_gains
from bellmark.exact.structure.graph import Graph
from bellmark.exact.structure.quotient import Quotient
from bellmark.exact.structure.sharing import with_shared_rows
from bellmark.exact.system import System, group_maxima
from bellmark.exact.total import optimum
from bellmark.models.pairs import NO_PAIR

BIAS_SHARE = 1e-10  # The bias has no proven bound; it is trusted to this share of a step's terms.


class Average(Criterion):
    name = "average"
    quantity = "average reward"
    promise = "expects {} a step"
    discounts = False
    needs_only_means = True

    def __str__(self) -> str:
        return "average reward a step"

    def optimise(self, system: System, request: Request) -> Answer:
        graph = Graph(system := with_shared_rows(system._replace(discount=1.0)))
        inside, label = graph.end_components(np.ones(len(system.reward), np.bool_))
        stops = _worth_staying(graph, inside, label)
        history, pairs = [], np.append(np.flatnonzero(stops), NO_PAIR)
        for count, found in enumerate(best_gains(system.keeping(stops), label, request), 1):
            staying = pairs[found.policy]
            history += [Snapshot(found.gain, staying, found.error.max(), np.inf)] * request.history
            if count == request.max_iterations:
                break

        values, bound, policy = found.gain, found.error, staying
        if not inside.all():
            quotient = Quotient(graph, inside, label, ~inside, stops)
            values, bound, where = _where_to_stay(graph, quotient, stops, values, bound)
            policy = quotient.policy(where, staying)
        return Answer(values, policy, bound, found.method, count, tuple(history), onward=found.bias)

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


def _worth_staying(graph: Graph, inside: Flags, label: Indices) -> Flags:
    """The inside pairs, less components whose best reward is below what leaving is sure to gain."""
    system = graph.system
    if inside.all():
        return inside
    best = np.full(system.size, -np.inf)
    np.maximum.at(best, graph.owner[inside], system.reward[inside])
    least, most = -group_maxima(-best, label), group_maxima(best, label)
    if not (least < most)[graph.states_of(~inside)].any():
        return inside
    quotient, doubt = Quotient(graph, inside, label, ~inside, inside), _rounding(system, inside)
    sure, bound, _ = _where_to_stay(graph, quotient, inside, least, group_maxima(doubt, label))
    return inside & ~(most + group_maxima(doubt, label) < sure - bound)[graph.owner]


def _rounding(system: System, pairs: Flags) -> Floats:
    """For each state, the most by which the reward of any of these pairs may be off."""
    doubt = np.zeros(system.size)
    each = backups.advantages(system, doubt)[1]
    np.maximum.at(doubt, system.owners()[pairs], each[pairs])
    return doubt


def _where_to_stay(
    graph: Graph, quotient: Quotient, stops: Flags, gain: Floats, error: Floats
) -> tuple[Floats, Floats, Counts]:
    """The best gain that each state can expect, its bound, and the quotient's policy."""
    paid = (np.where(stops, each[graph.owner], 0) for each in (gain, error))
    where = optimum.optimise(quotient.merged(graph.system.paying(*paid)), Request(tolerance=0.0))
    bound = np.broadcast_to(where.error_bound, where.values.shape)
    return where.values[quotient.group], bound[quotient.group], where.policy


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
