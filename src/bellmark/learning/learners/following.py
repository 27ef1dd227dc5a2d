"""In place of exploration: do as a given policy says."""

from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.base.errors import ModelError
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.exploration import draw_weighted
from bellmark.models.gymnasium.numbering import source_of
from bellmark.models.pairs import Pairs


def chances_of(policy: Any, pairs: Pairs) -> Floats:
    """By pair, in proportion within each state. None takes every action as often."""
    from bellmark.models.gymnasium.readings import is_labelled
    from bellmark.models.policies.reading import tabulate

    if policy is None:
        return np.ones(len(pairs))
    source, remedy = source_of(pairs), "learn on the model itself, in its labels"
    if source is not None and is_labelled(policy, source, remedy=remedy):
        chances = np.zeros((len(pairs.states), len(pairs.actions)))
        chances[source.state, source.action] = tabulate(source, policy).chances
        chances[source.terminal, 0] = 1
        return chances.ravel()
    return tabulate(pairs, policy).chances


@record
class Following(NamedTuple):
    chances: Floats

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        pair = draw_weighted(q, state, self.chances[q.first[state] :], stream)
        if not (q.legal[pair] and self.chances[pair] > 0):
            raise ModelError("the run came to a state in which the policy names no legal action")
        return pair

    def saved(self) -> Saved:
        return {}  # The chances follow from the settings.


@record
class Advised(NamedTuple):
    """For a policy on observations. The world asks it, each time that it shows one."""

    action: Counts  # One number.

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        pair = Index(q.first[state] + self.action[0])
        if not q.legal[pair]:
            raise ModelError("the policy chose an action that the action mask forbids")
        return pair

    def saved(self) -> Saved:
        return {}
