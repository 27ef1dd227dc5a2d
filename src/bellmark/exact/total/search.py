"""Values and a policy on their way to the optimum, and the steps that methods are made of."""

import functools
import math

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.exact import backups
from bellmark.exact.chains import chain_values, elimination_budget
from bellmark.exact.elimination import eliminate
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import EPSILON, System, magnitude
from bellmark.exact.threads import Crew
from bellmark.models.policy import NO_PAIR


class Search:
    """A method moves `values` as it likes. Then `improve` measures how far off they still are.

    The system is discounted, or else every state can end and every endless policy loses for ever.
    """

    def __init__(self, system: System, policy: Counts | None = None) -> None:
        self.system = system
        self.policy = system.best_pairs(system.reward) if policy is None else policy.copy()
        self.values = np.zeros(system.size)
        self.backed_up = system.by_state(system.reward[self.policy[system.live]])
        self.low, self.high = float(self.backed_up.min()), float(self.backed_up.max())
        self.scale = 0.0  # The size of the values that were last improved on.
        self.precision = EPSILON * (int(system.row_lengths.max(initial=0)) + 4)
        self._ceiling, self._drift = system.reward.copy(), 0.0
        self._improved_on = np.zeros(system.size)
        self._crew = Crew(system)

    @property
    def residual(self) -> float:
        """The most that a backup would change any value."""
        return max(self.high, -self.low)

    @property
    def rounding(self) -> float:
        """The most by which rounding can have falsified a backup."""
        return self.precision * (self.scale + self.residual)

    @functools.cached_property
    def graph(self) -> Graph:
        return Graph(self.system)

    def improve(self) -> None:
        """Back up every state into `backed_up`, and make the policy greedy."""
        system, scale = self.system, magnitude(self.values)
        rise = system.discount * float((self.values - self._improved_on).max())
        self._drift += rise + 2 * self.precision * (self.scale + scale + abs(self._drift))
        self.scale, self._improved_on[:] = scale, self.values
        arguments = self.values, self._ceiling, self._drift, self.policy, self.backed_up
        self.low, self.high = self._crew.run(backups.improve, len(system.next_state), *arguments)

    def accept(self) -> None:
        """Take the backed-up values."""
        self.values, self.backed_up = self.backed_up, self.values

    def follow(self) -> float:
        """Back up the policy alone, and return the spread of the changes."""
        system = self.system
        work = len(system.next_state) * system.size / max(len(system.reward), 1)
        low, high = self._crew.run(backups.follow, work, self.policy, self.values, self.backed_up)
        self.accept()
        return high - low

    def evaluate_cheaply(self) -> bool:
        """Take the policy's exact values if elimination can afford them, and say whether it did."""
        chain = self.system.following(self.policy)
        values = eliminate(chain, elimination_budget(chain))
        if values is not None and not math.isfinite(values.sum()) and self._mend_policy():
            return self.evaluate_cheaply()
        if values is None or not math.isfinite(values.sum()):
            return False
        self.values = values
        return True

    def evaluate(self) -> None:
        """Take the policy's exact values, whatever it costs."""
        self._mend_policy()
        self.values = chain_values(self.system.following(self.policy))

    def _mend_policy(self) -> bool:
        """Where an undiscounted policy would never end, make it; say whether that was needed."""
        if self.system.discount < 1:
            return False
        ends = self.policy == NO_PAIR
        stuck = ~Graph(self.system.following(self.policy)).reaching(ends)
        if stuck.any():
            self.policy[stuck] = self.graph.heading_for(~stuck)[stuck]
        return bool(stuck.any())

    def estimate(self) -> tuple[Floats, float]:
        """The best guess at the optimal values, and what discounting alone proves of its error.

        Each further backup changes a value by between `low` and `high`, discounted once more
        (MacQueen, 1966). Where the two agree in sign, their midpoint is added up in advance.
        """
        discount = self.system.discount
        if discount == 1:
            return self.backed_up.copy(), math.inf
        middle = (self.low + self.high) / 2 if self.low > 0 or self.high < 0 else 0.0
        shift = middle * discount / (1 - discount)
        spread = discount * max(self.high - middle, middle - self.low)
        doubt = self.rounding + self._reward_error + 4 * EPSILON * abs(shift)
        return self.backed_up + shift, (spread + doubt) / (1 - discount) * (1 + 8 * EPSILON)

    @functools.cached_property
    def _reward_error(self) -> float:
        paid = self.system.outcome_reward
        largest = max(paid.max(), -paid.min()) if len(paid) else 0.0
        return self.system.reward_error + self.precision * float(largest)
