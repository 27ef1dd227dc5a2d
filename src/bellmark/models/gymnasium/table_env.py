"""An MDP as a Gymnasium environment."""

import functools
import itertools

import gymnasium
import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Floats
from bellmark.base.errors import ModelError
from bellmark.models.gymnasium.exporting import Info, ProblemEnv
from bellmark.models.gymnasium.numbering import mask_at
from bellmark.models.labels import Label
from bellmark.models.mdp import MDP

Outcome = tuple[float, int, float, bool]


class TableEnv(ProblemEnv):
    """Observations and actions are positions in `states` and `actions`.

    Gymnasium lets an agent take any action anywhere, so an illegal one is played as the state's
    first legal one. Unlike standing still or a made-up penalty, that changes no optimal value.
    """

    def __init__(self, mdp: MDP, render_mode: str | None = None, *, truncates: bool = True) -> None:
        if not len(mdp.pairs):
            raise ModelError("every state is terminal, so an environment would have no actions")
        super().__init__(mdp, mdp.pairs.actions, render_mode, truncates)
        self.states = mdp.states
        self.observation_space = gymnasium.spaces.Discrete(len(mdp.states))
        self.initial_state_distrib = mdp.start
        self.position = 0
        self._mdp = mdp
        self._start_thresholds = np.cumsum(mdp.start)

    @functools.cached_property
    def P(self) -> dict[int, dict[int, list[Outcome]]]:  # noqa: N802
        """The table in the form of Gymnasium's toy-text environments."""
        first, next_state, probability, *_ = transitions = self._mdp.transitions
        ends = self._mdp.pairs.terminal
        columns = probability, next_state, transitions.payments(), ends[next_state]
        outcomes = list(zip(*(column.tolist() for column in columns), strict=True))
        rows = [outcomes[begin:end] for begin, end in itertools.pairwise(first.tolist())]
        return {
            at: {
                action: [(1.0, at, 0.0, True)] if is_end else rows[self._pair(at, action)]
                for action in self._numbers
            }
            for at, is_end in enumerate(ends.tolist())
        }

    def action_mask(self, position: int) -> NDArray[np.int8]:
        """Which actions are legal at a position."""
        return mask_at(self._mdp.pairs, position)

    def _begin(self) -> None:
        self.position = self._draw(self._start_thresholds)

    def _advance(self, action: int) -> tuple[float, bool]:
        ends = self._mdp.pairs.terminal
        if ends[self.position]:
            return 0.0, True
        first, next_state, probability, reward, outcome_reward = self._mdp.transitions
        pair = self._pair(self.position, action)
        begin, end = first.item(pair), first.item(pair + 1)
        outcome = begin + self._draw(probability[begin:end].cumsum())
        self.position = next_state.item(outcome)
        paid = outcome_reward.item(outcome) if len(outcome_reward) else reward.item(pair)
        return paid, ends.item(self.position)

    def _report(self) -> tuple[int, Info]:
        self.state, mask = self.states[self.position], self.action_mask(self.position)
        if not self._steps and self._mdp.pairs.terminal[self.position]:
            mask[:] = 1  # An episode cannot end before its first step, so any action ends it.
        label = self.state if self._has_uniform_labels else _boxed(self.state)
        return self.position, {"state": label, "action_mask": mask}

    @functools.cached_property
    def _has_uniform_labels(self) -> bool:
        kinds = set(map(type, self.states))
        return len(kinds) == 1 and (kinds != {int} or max(map(abs, self.states)) < 2**63)

    def _draw(self, thresholds: Floats) -> int:
        return int(thresholds.searchsorted(self.np_random.random() * thresholds[-1], "right"))

    def _pair(self, position: int, action: int) -> int:
        pair = self._mdp.pairs.find(position, self.actions[action])
        return self._mdp.pairs.of(position).start if pair is None else pair


class _Int(int):
    pass


class _Float(float):
    pass


def _boxed(label: Label) -> Label:
    """An equal label that a vector environment holds as an object.

    Given a plain number, it makes an array of that type, which the other labels would not fit.
    """
    label = label.item() if isinstance(label, np.number) else label
    box = {int: _Int, float: _Float, bool: np.bool_}.get(type(label))
    return box(label) if box else label
