"""The expected sum of discounted rewards."""

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.exact import backups
from bellmark.exact.answer import Answer, Request
from bellmark.exact.chains import elimination_budget, flow
from bellmark.exact.criteria.base import Blame, Criterion, Play, shortfall, weighted
from bellmark.exact.elimination import eliminate
from bellmark.exact.system import System
from bellmark.exact.total import optimum

QUICK = 200_000  # Up to this many transitions, a failed try at elimination costs little.


class Total(Criterion):
    name = "total"

    def __str__(self) -> str:
        return "total reward"

    def optimise(self, system: System, request: Request) -> Answer:
        return optimum.optimise(system, request)

    def action_values(self, system: System, best: Answer) -> Floats:
        return backups.action_values(system, best.values)

    def quick_values(self, play: Play) -> Floats | None:
        if len(play.chain.next_state) > QUICK:
            return None
        values = eliminate(play.chain, elimination_budget(play.chain))
        return values if values is not None and values.max() < np.inf else None

    def blame(self, play: Play, values: Floats, best: Answer) -> Blame:
        return blame_chain(play.chain, play.start, values, best.values)


def blame_chain(chain: System, start: Floats, values: Floats, best: Floats) -> Blame:
    """Each visit loses what one step of the policy falls short of the optimum.

    Where the chain is caught for ever, all that was still to be had is lost on arrival.
    """
    arrivals, caught, visits = flow(chain, start)
    regret = shortfall(best, chain.by_state(backups.action_values(chain, best)))
    losses = weighted(arrivals, np.where(caught, shortfall(best, values), regret))
    return Blame(visits, losses)
