"""The long-run reward a step, for periodic and multichain models too. The discount is ignored.

Sooner or later every policy ends, or stays in one end component. Within one, all states have the
same best gain. What remains is to choose where to stay, which is a total-reward problem.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.exact import backups
from bellmark.exact.answer import Answer, Request, Snapshot
from bellmark.exact.chains import flow, long_run_shares
from bellmark.exact.criteria.base import Blame, Criterion, Play, shortfall
from bellmark.exact.structure.graph import Graph
from bellmark.exact.structure.merging import Merger
from bellmark.exact.system import EPSILON, System, group_maxima, magnitude
from bellmark.exact.total import optimum

FIRST_REACH, LONGEST_REACH = 30.0, 1e12  # 1 / (1 - discount), for the corrections.
ACCURACY = 1e-3  # What share of the uncertainty in the gains one correction may leave.


class Gains(NamedTuple):
    """The best gain of each state's end component, or 0 if it has none."""

    gain: Floats
    error: Floats
    bias: Floats
    policy: Counts


class Average(Criterion):
    name = "average"

    def __str__(self) -> str:
        return "average reward a step"

    def describe(self, discount: float) -> str:
        return str(self)

    def optimise(self, system: System, request: Request) -> Answer:
        graph = Graph(system := system._replace(discount=1.0))
        inside, label = graph.end_components(np.ones(len(system.reward), np.bool_))
        inner, history = system.keeping(inside), []
        for count, found in enumerate(_gains(inner, label, request), 1):
            staying = np.append(np.flatnonzero(inside), -1)[found.policy]
            error = magnitude(found.error)
            history += [Snapshot(found.gain, staying, error, np.inf)] * request.history
            tolerance = request.tolerance_for(found.gain)
            if error <= tolerance / 100 or count == request.max_iterations:
                break

        merger = Merger(graph, inside, label, ~inside, stops=inside)
        choice = merger.merged(system.paying(found.gain[graph.owner] * inside))
        where = optimum.optimise(choice, Request(tolerance=0.0))
        values, policy = where.values[label], merger.policy(where.policy, staying)
        # A gain's error counts only as far as staying might be best.
        overlooked = (found.gain + found.error - values).max(where=inner.live, initial=0)
        bound = overlooked + 2 * where.error_bound + EPSILON * magnitude(values)
        method = "discounted corrections to the bias in each end component"
        return Answer(values, policy, bound, method, count, tuple(history), onward=found.bias)

    def action_values(self, system: System, best: Answer) -> Floats:
        """The gain that follows a pair; less what it loses in bias, where it is best to stay."""
        graph = Graph(system := system._replace(discount=1.0))
        inside, _ = graph.end_components(np.ones(len(system.reward), np.bool_))
        earned = np.where(inside, backups.advantages(system, best.onward)[0], -np.inf)
        can_stay = graph.states_of(earned >= best.values[graph.owner] - 2 * best.error_bound)
        return np.where(
            inside & can_stay[graph.owner], earned, backups.expected(system, best.values)
        )

    def blame(self, play: Play, values: Floats, best: Answer) -> Blame:
        """A passing state loses gain by where it leads; a recurrent one, by what it earns."""
        chain = play.chain._replace(discount=1.0)
        arrivals, caught, _ = flow(chain, play.start)
        visits = np.where(caught, long_run_shares(chain, arrivals), arrivals)
        earned = chain.by_state(backups.advantages(chain, best.onward)[0])
        onward = chain.by_state(backups.expected(chain, best.values))
        return Blame(visits, visits * shortfall(best.values, np.where(caught, earned, onward)))


def _gains(system: System, label: Indices, request: Request) -> Iterator[Gains]:
    """Ever closer gains for a system that is nothing but end components.

    For any bias, a component's gain lies between the least and the most that its states earn
    (Odoni, 1969). What they earn unevenly is evened out by solving a discounted problem, which
    is blind to periods; its discount moves towards 1 whenever that helps too little.
    """
    bias, reach, before = np.zeros(system.size), FIRST_REACH, np.inf
    owner, live = system.owners(), system.live
    while True:
        earned, doubt = backups.advantages(system, bias)
        policy = system.best_pairs(earned)
        most = (earned + doubt)[system.best_pairs(earned + doubt)[live]]
        high = group_maxima(system.by_state(most), label)
        low = -group_maxima(system.by_state((doubt - earned)[policy[live]]), label)
        gain, spread = (high + low) / 2, magnitude(high - low) / 2
        yield Gains(gain, (high - low) / 2, bias, policy)

        is_rounding = spread <= 2 * magnitude(doubt[policy[live]])
        if is_rounding or (spread > before / 2 and reach == LONGEST_REACH):
            return
        if spread > before / 30:
            reach = min(reach * 100, LONGEST_REACH)
        uneven = system.paying(earned - gain[owner])._replace(discount=1 - 1 / reach)
        roughly = request._replace(tolerance=ACCURACY * spread * reach, history=False)
        bias, before = bias + optimum.optimise(uneven, roughly).values, spread
        bias -= group_maxima(bias, label)
