"""The expected sum of discounted rewards."""

from collections.abc import Iterator

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.exact import backups
from bellmark.exact.answer import Answer, Request
from bellmark.exact.chains import elimination_budget
from bellmark.exact.linear.elimination import eliminate
from bellmark.exact.objectives.base import Play, Stage, Sum
from bellmark.exact.objectives.induction import induce
from bellmark.exact.structure.sharing import with_shared_rows
from bellmark.exact.system import System
from bellmark.exact.total import optimum
from bellmark.exact.total.search import Search

QUICK = 200_000  # Up to this many transitions, a failed try at elimination costs little.
HEAVY = 40  # From this many transitions a state, it pays to rule actions out one by one.


class Total(Sum):
    name = "total"
    quantity = "discounted return"
    needs_only_means = True

    def __str__(self) -> str:
        return "total reward"

    def optimise(self, system: System, request: Request) -> Answer:
        return optimum.optimise(system, request, policy=request.first_policy)

    def quick_values(self, play: Play) -> Floats | None:
        if len(play.chain.next_state) > QUICK:
            return None
        values = eliminate(play.chain, elimination_budget(play.chain))
        return values if values is not None and values.max() < np.inf else None

    def back_up(self, system: System, values: Floats) -> Floats:
        return backups.action_values(system, values)

    def quick_plan(self, system: System, final: Floats, horizon: int) -> Answer | None:
        is_heavy = len(system.next_state) > max(QUICK, HEAVY * system.size)
        return None if is_heavy else induce(system, final, horizon)

    def stages(self, system: System, final: Floats) -> Iterator[Stage]:
        search = Search(with_shared_rows(system))
        search.pack_policy()
        if final.any():
            search.values = final.copy()
            search.improve()
        while True:
            yield Stage(search.backed_up.copy(), search.policy.copy(), search.doubt)
            search.accept()
            search.improve()
