"""An MDP as a Gymnasium environment."""

import functools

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
        return {
            position: {action: self._outcomes(position, action) for action in self._numbers}
            for position in range(len(self.states))
        }

    def _begin(self) -> None:
        self.position = self._draw(self._start_thresholds)

    def _advance(self, action: int) -> tuple[float, bool]:
        if self._mdp.pairs.terminal[self.position]:
            return 0.0, True
        pair = self._pair(self.position, action)
        first, _, probability, _, _ = self._mdp.transitions
        drawn = self._draw(probability[first[pair] : first[pair + 1]].cumsum())
        _, self.position, reward, terminated = self._outcome(pair, int(first[pair]) + drawn)
        return reward, terminated

    def _report(self) -> tuple[int, Info]:
        pairs, mask = self._mdp.pairs, np.zeros(len(self.actions), np.int8)
        mask[pairs.action[pairs.first[self.position] : pairs.first[self.position + 1]]] = 1
        return self.position, {"state": self.states[self.position], "action_mask": mask}

    def _draw(self, thresholds: Floats) -> int:
        return int(thresholds.searchsorted(self.np_random.random() * thresholds[-1], "right"))

    def _pair(self, position: int, action: int) -> int:
        legal = self._mdp.pairs.of(position)
        # With no match, argmax gives the first.
        return legal[(self._mdp.pairs.action[legal.start : legal.stop] == action).argmax()]

    def _outcomes(self, position: int, action: int) -> list[Outcome]:
        if self._mdp.pairs.terminal[position]:
            return [(1.0, position, 0.0, True)]
        pair, first = self._pair(position, action), self._mdp.transitions.first
        return [self._outcome(pair, outcome) for outcome in range(first[pair], first[pair + 1])]

    def _outcome(self, pair: int, outcome: int) -> Outcome:
        _, next_state, probability, reward, outcome_reward = self._mdp.transitions
        after = int(next_state[outcome])
        paid = outcome_reward[outcome] if len(outcome_reward) else reward[pair]
        return (
            float(probability[outcome]),
            after,
            float(paid),
            bool(self._mdp.pairs.terminal[after]),
        )
