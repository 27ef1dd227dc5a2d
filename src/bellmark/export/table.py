"""An MDP as a Gymnasium environment."""

import functools
import itertools

import gymnasium
import numpy as np

from bellmark.base.arrays import Floats
from bellmark.base.errors import ModelError
from bellmark.models.environment import Info, ProblemEnv
from bellmark.models.mdp import MDP

Outcome = tuple[float, int, float, bool]


class TableEnv(ProblemEnv):
    """Observations and actions are positions in `states` and `actions`.

    Gymnasium lets an agent take any action anywhere, so an illegal one is played as the state's
    first legal one. Unlike standing still or a made-up penalty, that changes no optimal value.
    """

    def __init__(self, mdp: MDP) -> None:
        if not len(mdp.pairs):
            raise ModelError("every state is terminal, so an environment would have no actions")
        super().__init__(mdp, mdp.pairs.actions)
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
        pairs, mask = self._mdp.pairs, np.zeros(len(self.actions), np.int8)
        mask.put(pairs.action[pairs.first[self.position] : pairs.first[self.position + 1]], 1)
        return self.position, {"state": self.states[self.position], "action_mask": mask}

    def _draw(self, thresholds: Floats) -> int:
        return int(thresholds.searchsorted(self.np_random.random() * thresholds[-1], "right"))

    def _pair(self, position: int, action: int) -> int:
        pair = self._mdp.pairs.find(position, self.actions[action])
        return self._mdp.pairs.of(position).start if pair is None else pair
