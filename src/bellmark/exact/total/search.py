"""Values and a policy on their way to the optimum, and the steps that methods are made of."""

import functools
import math

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import lean_kernel
from bellmark.exact import backups
from bellmark.exact.chains import elimination_budget
from bellmark.exact.linear.elimination import eliminate
from bellmark.exact.linear.solver import SparseSolver
from bellmark.exact.structure.graph import Graph, idle_states
from bellmark.exact.system import EPSILON, System, magnitude, signed, widened
from bellmark.exact.threads import Pass, SharedPass
from bellmark.exact.total import packing
from bellmark.models.pairs import NO_PAIR

NOISE = 1000  # A residual within this many roundings may never shrink again.


class Search:
    """A method moves `values` as it likes. Then `improve` measures how far off they still are.

    The system is discounted, or else every state can end and every endless policy loses for ever.
    The search begins as if values of 0 had just been improved on.
    """

    def __init__(
        self, system: System, policy: Counts | None = None, solver: SparseSolver | None = None
    ) -> None:
        self.system = system
        self.policy = system.best_pairs(system.reward) if policy is None else policy.copy()
        self.values, self.backed_up = np.zeros(system.size), np.zeros(system.size)
        self.low, self.high, longest_row = _begin(system, self.policy, self.backed_up)
        self.scale = 0.0  # The size of the values that were last improved on.
        self.aim = 0.0  # A spread from `low` to `high` that would be small enough.
        self.precision = system.precision(longest_row) + backups.tie(system.discount)
        self.sparse_solver = solver or SparseSolver(system)
        self._improved_on, self._drift = np.zeros(system.size), 0.0
        self._reward_error = magnitude(system.reward_error) + self.precision * system.cancellation()
        self._follow: Pass = backups.follow
        self._threads = SharedPass(system)

    @property
    def residual(self) -> float:
        """The most that a backup would change any value."""
        return max(self.high, -self.low)

    @property
    def rounding(self) -> float:
        """The most by which rounding can have falsified a backup."""
        return self.precision * (self.scale + self.residual)

    @property
    def doubt(self) -> float:
        """The same, with the rounding that went into the rewards."""
        return self.rounding + self._reward_error

    @functools.cached_property
    def graph(self) -> Graph:
        return Graph(self.system)

    @functools.cached_property
    def _ceiling(self) -> Floats:
        return self.system.reward.copy()

    @functools.cached_property
    def _candidates(self) -> Indices:
        return np.empty((2, len(self.system.reward)), np.uint32)

    def improve(self) -> None:
        """Back up every state into `backed_up`, and make the policy greedy."""
        before, (self.scale, rise) = self.scale, _catch_up(self.values, self._improved_on)
        self._drift += self.system.discount * rise
        self._drift += 2 * self.precision * (before + self.scale + abs(self._drift))
        arguments = self.system, self.policy, self.values, self.backed_up
        if len(self.system.row):
            onward = np.empty(len(self.system.first_outcome) - 1)
            backups.expect_rows(self.system, self.values, onward)
            self.low, self.high = self._threads.run(backups.improve_by_rows, *arguments, onward)
            return
        self._threads.run(self._follow, *arguments, is_policy_alone=True)
        pruning = self._ceiling, self._drift, self._candidates
        self.low, self.high = self._threads.run(backups.improve_policy, *arguments, *pruning)

    def accept(self) -> None:
        """Take the backed-up values."""
        self.values, self.backed_up = self.backed_up, self.values

    def pack_policy(self) -> None:
        """Expect to follow the policy many times."""
        self._follow = packing.follower(self.system)

    def unpack_policy(self) -> None:
        self._follow = backups.follow

    def follow(self) -> float:
        """Back up the policy alone, and return the spread of the changes."""
        arguments = self.system, self.policy, self.values, self.backed_up
        low, high = self._threads.run(self._follow, *arguments, is_policy_alone=True)
        self.accept()
        return high - low

    def evaluate_cheaply(self) -> bool:
        """Take the policy's exact values if elimination can afford them, and say whether it did."""
        chain = self.system.following(self.policy)
        if (values := eliminate(chain, elimination_budget(chain))) is None:
            return False
        if not math.isfinite(values.sum()):
            return (self._mend_policy() or self._hasten(values)) and self.evaluate_cheaply()
        self.values = values
        return True

    def evaluate(self) -> None:
        """Take the policy's exact values, whatever it costs."""
        if self.sparse_solver.is_used or not self.evaluate_cheaply():
            self._mend_policy()
            values = self.sparse_solver.solve(self.system.following(self.policy), self.values)
            if not math.isfinite(values.sum()) and self._hasten(values):
                values = self.sparse_solver.solve(self.system.following(self.policy), self.values)
            self.values = values

    def evaluate_roughly(self, share: float) -> None:
        """Move towards the policy's values, until only this share of the residual is left."""
        self._mend_policy()
        chain = self.system.following(self.policy)
        self.values = self.sparse_solver.improve(chain, self.values, share)

    def clear_idle_states(self) -> bool:
        """Give the value 0 where the policy is never paid again, and say if that changed any.

        Iteration would only come nearer and nearer to it.
        """
        acting = np.flatnonzero(self.policy != NO_PAIR)
        unpaid = acting[self.system.reward[self.policy[acting]] == 0]
        if not (self.values[unpaid].any() or self.backed_up[unpaid].any()):
            return False
        idle = idle_states(self.system.following(self.policy))
        has_changed = bool(self.values[idle].any() or self.backed_up[idle].any())
        self.values[idle] = self.backed_up[idle] = 0
        return has_changed

    def _mend_policy(self) -> bool:
        """Where an undiscounted policy would never end, make it; say whether that was needed."""
        if self.system.discount < 1:
            return False
        stuck = ~Graph(self.system.following(self.policy)).reaching(self.policy == NO_PAIR)
        if stuck.any():
            self.policy[stuck] = self.graph.heading_for(~stuck)[stuck]
        return bool(stuck.any())

    def _hasten(self, values: Floats) -> bool:
        """Head for an end if the policy loses too much to count, and say if that is a change."""
        if self.system.discount < 1 or (values == np.inf).any():
            return False
        before, self.policy = self.policy, self.graph.heading_for(~self.system.live)
        return not np.array_equal(before, self.policy)

    def estimate(self) -> tuple[Floats, float, float]:
        """The best guess at the optimal values, what discounting proves of its error, and its size.

        Each further backup changes a value by between `low` and `high`, discounted once more
        (MacQueen, 1966). Where the two agree in sign, their midpoint is added up in advance.
        """
        discount = self.system.discount
        if discount == 1:
            return self.backed_up.copy(), math.inf, self.scale
        middle = (self.low + self.high) / 2 if self.low > 0 or self.high < 0 else 0.0
        shift = middle * discount / (1 - discount)
        spread = discount * max(self.high - middle, middle - self.low)
        doubt = self.doubt + self.precision * abs(shift)
        bound = (spread + doubt) / (1 - discount) * (1 + 8 * EPSILON)
        return self.backed_up + shift, bound, self.scale + self.residual + abs(shift)


@lean_kernel
def _begin(system: System, policy: Counts, rewards: Floats) -> tuple[float, float, int]:
    """Fill in the policy's rewards. Return their range, and the length of the longest row."""
    low, high, longest = np.inf, -np.inf, 0
    for state in range(len(policy)):
        rewards[state] = system.reward[policy[state]] if policy[state] != NO_PAIR else 0.0
        low, high = widened(low, high, rewards[state])
    for row in range(len(system.first_outcome) - 1):
        longest = max(longest, signed(system.first_outcome[row + 1] - system.first_outcome[row]))
    return low, high, longest


@lean_kernel
def _catch_up(values: Floats, earlier: Floats) -> tuple[float, float]:
    """Copy the values over earlier ones. Return their magnitude, and the greatest rise."""
    scale, rise = 0.0, -np.inf
    for state in range(len(values)):
        value = values[state]
        scale = max(scale, abs(value)) if value == value else np.inf
        rise, earlier[state] = max(rise, value - earlier[state]), value
    return scale, rise
