"""The model of the world: what a state and an action lead to, and whether that ends the episode."""

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.learning.world_model.dense import Singles, f32
from bellmark.learning.world_model.dynamics import fit_dynamics, sample
from bellmark.learning.world_model.endings import Endings
from bellmark.learning.world_model.steps import Steps

MARGIN = 0.1  # Of each feature's range: how far an imagined state may lie outside it.
WORTH_REMEMBERING = 0.2  # The share of an outcome's variation that an observation has to explain.
MOST_JUDGED = 12_000  # Steps.


class World:
    def __init__(self, real: Steps, endings: Endings, experience: int) -> None:
        """`real` is a sample of this many steps of `experience`."""
        self.experience = experience
        self.real, self.endings, self.scaling = real, endings, endings.scaling
        self.tried = np.unique(real.actions)  # No other action can be imagined.
        outcomes = real.outcomes(features := self.scaling.features)
        self.dynamics = fit_dynamics(real.states, real.actions, outcomes, real.action_count)
        outcomes[:, :features] = real.next_states[:, :features]
        low, high = outcomes.min(axis=0), outcomes.max(axis=0)
        margin = np.append(MARGIN * (high - low)[:-1], f32(0))
        self._bounds = low - margin, high + margin

    def imagine(self, states: Singles, actions: Counts, draws: Floats) -> Steps:
        """A step from each state. Equal draws, from 0 to 1, give equal noise."""
        outcomes, sources = sample(self.dynamics, states, actions, draws, *self._bounds)
        after = np.hstack([outcomes[:, :-1], states[:, : -self.scaling.features]])
        ending, last_rewards = self.endings.predict(after, actions)
        legal = self.real.legal.take(sources, axis=0)
        return Steps(states, actions, after, legal, ending, outcomes[:, -1].copy(), last_rewards)


def needed_memory(real: Steps, features: int, rng: np.random.Generator) -> tuple[int, Floats]:
    """How many earlier observations help to predict, and each outcome's accuracy with them."""
    steps = real.at(rng.permutation(real.size)[:MOST_JUDGED])
    memory, missed = 0, _unexplained(steps, features, features)
    for width in range(2 * features, real.states.shape[1] + 1, features):
        still_missed = _unexplained(steps, features, width)
        if not (missed - still_missed > WORTH_REMEMBERING).any():
            break
        memory, missed = memory + 1, still_missed
    counts = np.bincount(steps.actions, minlength=len(missed)) * ~np.isnan(missed[:, 0])
    with np.errstate(invalid="ignore"):
        return memory, 1 - counts @ np.nan_to_num(missed) / counts.sum()


def _unexplained(steps: Steps, features: int, width: int) -> Floats:
    """By action and outcome, the share of variation that trees on this much state leave over.

    They are fitted to half of the steps, and judged on the rest by their absolute errors. It is NaN
    where there are too few to tell.
    """
    outcomes, half = steps.outcomes(features), steps.size // 2
    states, actions = steps.states[:, :width].copy(), steps.actions
    dynamics = fit_dynamics(states[:half], actions[:half], outcomes[:half], steps.action_count)
    errors = abs(outcomes - dynamics.predict(states, actions))
    shares = np.full((steps.action_count, features + 1), np.nan)
    for action in range(steps.action_count):
        if len(own := half + np.flatnonzero(actions[half:] == action)) >= 10 * width:
            variation = abs(outcomes[own] - outcomes[own].mean(axis=0)).mean(axis=0) + 1e-4
            shares[action] = np.minimum(errors[own] / variation, 1).mean(axis=0)
    return shares
