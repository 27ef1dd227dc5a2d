"""What a `WorldModel` has found out about its problem."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.learning.world_model.actor import Weights
from bellmark.learning.world_model.coach import DREAMER, Knowledge
from bellmark.learning.world_model.replay import Reservoir
from bellmark.learning.world_model.scaling import FARTHEST
from bellmark.models.summary import Summarised

SAMPLE = 2000  # States.


@dataclass(frozen=True, eq=False, repr=False)
class Insight(Summarised):
    """What the learner found out.

    Attributes:
        importance: By feature, its share of the value that the policy would lose, by its own
            estimate, if one feature at a time were shuffled.
        accuracy: By feature, and then for the reward, the share of a step's variation that the
            model predicts on steps that it was not fitted to. NaN if there is no model.
        memory: How many earlier observations the policy uses.
        from_model: Whether the policy was trained in the model, and not on real steps alone.
    """

    importance: Floats
    accuracy: Floats
    memory: int
    from_model: bool

    def _facts(self) -> dict[str, Any]:
        return {
            "importance": ", ".join(f"{share:.0%}" for share in self.importance),
            "accuracy": ", ".join(f"{share:.0%}" for share in self.accuracy).replace("nan%", "?"),
            "memory": self.memory,
            "trained": "in the model" if self.from_model else "on real steps",
        }


def insight_of(known: Knowledge, steps: Reservoir) -> Insight:
    weights, features = known.kept, len(known.kept.centre)
    rng, lags = np.random.default_rng(0), int(weights.memory[0]) + 1
    rows = rng.permutation(steps.size)[: SAMPLE * 16 // max(features, 16)]
    seen = steps.observations[rows, features : features * (lags + 1)].reshape(-1, lags, features)
    states = ((seen - weights.centre) / weights.spread).clip(-FARTHEST, FARTHEST)
    liking, losses = _preferences(weights, states), np.zeros(features)
    for feature in range(features):
        shuffled = states.copy()
        shuffled[..., feature] = np.roll(states[..., feature], 1, axis=0)
        taken = _preferences(weights, shuffled).argmax(axis=1)
        losses[feature] = (liking.max(axis=1) - liking[np.arange(len(rows)), taken]).sum()
    from_model = known.has_model and bool(known.agenda.kept == DREAMER)
    return Insight(losses / (losses.sum() or 1), known.accuracy.copy(), lags - 1, from_model)


def _preferences(weights: Weights, states: Floats) -> Floats:
    signals = states.reshape(len(states), states.shape[1] * states.shape[2])
    signals = signals @ weights.first[: signals.shape[1]] + weights.first[-1]
    for layer in weights.second, weights.last:
        signals = np.maximum(signals, 0) @ layer[:, :-1].T + layer[:, -1]
    return signals
