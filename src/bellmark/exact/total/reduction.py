"""Rid an undiscounted system of its free loops and traps, which no iteration can cope with.

What is left is a shortest path problem in Bertsekas and Tsitsiklis's sense: every state can end,
and any policy that does not loses for ever. Its Bellman equation has one solution.
"""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats, Indices
from bellmark.exact.answer import Answer, Bounds, EndlessError, Snapshot
from bellmark.exact.backups import advantages, expected
from bellmark.exact.chains import chain_values
from bellmark.exact.structure.components import recurrent_classes
from bellmark.exact.structure.graph import Graph
from bellmark.exact.structure.quotient import Quotient, Stopping
from bellmark.exact.system import EPSILON, NONE, System
from bellmark.exact.total.certificate import certify
from bellmark.models.pairs import NO_PAIR


class Loops(NamedTuple):
    """The end components in which a policy can go round for ever and break even."""

    inside: Flags  # Their pairs.
    label: Indices
    height: Floats  # What is collected on the way from each of their states to a common level.
    height_error: Floats


class Reduction:
    """The reduced `system`, and the way back from its values and policies.

    With `must_end`, only the policies that end compete, so none rests or swings for ever.
    """

    def __init__(self, system: System, *, must_end: bool = False) -> None:
        graph, self._must_end = Graph(system), must_end
        free, label = graph.end_components(system.reward == 0)
        self._loops = loops = _even_loops(graph, Loops(free, label, *np.zeros((2, system.size))))
        self._swinging = graph.states_of(loops.inside & (system.reward != 0))
        rests = free & (not must_end)
        ends = ~system.live | graph.states_of(rests)
        safe = graph.safe_pairs(ends)
        self._doomed = ~ends & ~graph.states_of(safe)
        self._refuse_swings(self._doomed)

        self.system, self._quotient = system, _quotient(graph, loops, safe, rests)
        if self._quotient:
            self.system = self._quotient.merged(_levelled(graph, loops, rests))

    def restored(self, answer: Answer) -> Answer:
        """The answer for the full system, once it is plain that no swinging loop competes."""
        if self._quotient is None:
            return answer
        values, policy, bound = self._expanded(answer.values, answer.policy, answer.error_bound)
        self._refuse_swings((values <= bound) & (bound < np.inf))
        history = []
        for past in answer.history:
            earlier, choices, known = self._expanded(past.values, past.policy, past.error_bound)
            history.append(Snapshot(earlier, choices, past.residual, known))
        stakes = answer.stakes[self._quotient.group] if len(answer.stakes) else NONE
        return Answer(
            values, policy, bound, answer.method, answer.iterations, tuple(history), stakes=stakes
        )

    def _expanded(
        self, values: Floats, policy: Counts, bound: Bounds
    ) -> tuple[Floats, Counts, Floats]:
        assert self._quotient is not None
        group, loops = self._quotient.group, self._loops
        bound = np.broadcast_to(bound, values.shape)[group] + loops.height_error
        values = values[group] + loops.height
        bound = np.where(self._doomed, 0, bound + EPSILON * np.abs(values) * self._swinging)
        return np.where(self._doomed, -np.inf, values), self._quotient.policy(policy), bound

    def _refuse_swings(self, tempted: Flags) -> None:
        """Going round until just before a state worth 0 or less is no worse than leaving."""
        if not self._must_end and (states := np.flatnonzero(self._swinging & tempted)).size:
            raise EndlessError(states, unbounded=False)


def _quotient(graph: Graph, loops: Loops, safe: Flags, rests: Flags) -> Quotient | Stopping | None:
    absorbing = ~graph.states_of(graph.moves | ~rests)
    if not (safe.all() and absorbing[graph.owner[loops.inside]].all()):
        return Quotient(graph, loops.inside, loops.label, safe, stops=rests)
    return Stopping(graph.system.size, rests) if rests.any() else None


def _even_loops(graph: Graph, free: Loops) -> Loops:
    """Add the loops whose gains and losses cancel to those that pay nothing at all."""
    system = graph.system
    if not (system.reward > 0).any():
        return free
    inside, _ = graph.end_components(np.ones(len(system.reward), np.bool_))
    if not (system.reward[inside] > 0).any():
        return free
    height, error, level = _most_collectable(graph, inside)
    even, label = graph.end_components(free.inside | level)
    swinging = np.isin(label, label[graph.owner[even & ~free.inside]])
    return (
        Loops(even, label, height * swinging, np.where(swinging, error, 0))
        if swinging.any()
        else free
    )


def _most_collectable(graph: Graph, inside: Flags) -> tuple[Floats, Floats, Flags]:
    """The best total within end components for one who may stop at will.

    This is policy iteration from stopping at once. A true improvement can close a cycle only
    if that cycle gains. Also returns the totals' error, and the pairs that lose nothing.
    """
    system = graph.system
    policy, (height, error) = np.full(system.size, NO_PAIR), np.zeros((2, system.size))
    while True:
        advantage, doubt = advantages(system, height)
        doubt += np.where(graph.moves, error[graph.owner] + expected(system, error), 0)
        sure_gain = np.where(inside, advantage - doubt, -np.inf)
        best = system.best_pairs(sure_gain)
        if not (better := system.live & (sure_gain[best] > 0)).any():
            return height, error, inside & (advantage + doubt >= 0)
        policy[better] = best[better]
        chain = system.following(policy)
        if (cycling := recurrent_classes(chain)[0]).any():
            raise EndlessError(np.flatnonzero(cycling), unbounded=True)
        height = chain_values(chain)
        error[:] = certify(chain, height, chain.first_choices, enough=0)


def _levelled(graph: Graph, loops: Loops, stops: Flags) -> System:
    """Count rewards from each loop's common level, so that moving within it is free."""
    if not loops.height.any():
        return graph.system
    system, error = graph.system, loops.height_error
    reward, doubt = advantages(system, loops.height)
    doubt += error[graph.owner] + expected(system, error)
    return system.paying(np.where(stops, -loops.height[graph.owner], reward), doubt)
