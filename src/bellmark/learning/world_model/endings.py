"""Whether a step ends the episode, and what it then pays, from its action and where it leads."""

from dataclasses import dataclass

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.learning.world_model import dense
from bellmark.learning.world_model.dense import BATCH, Dense, Examples, Loss, Singles, chance, f32
from bellmark.learning.world_model.scaling import Scaling
from bellmark.learning.world_model.steps import Steps, draw

WIDTH = 32
STEP_SIZE = 5e-3
ACTION_SIZE = 0.3  # Small, as the state usually tells enough.
MISTAKES, ANY, LAST = 0.6, 0.25, 0.15  # The shares of a batch.


@dataclass(frozen=True)
class Endings:
    network: Dense  # Takes the action and then the next state. Gives the reward and the log odds.
    scaling: Scaling
    last: Steps  # Real ones that ended an episode.

    def predict(self, next_states: Singles, actions: Counts) -> tuple[Singles, Singles]:
        """The chances and the rewards."""
        if not self.last.size:
            return np.zeros(len(actions), f32), np.zeros(len(actions), f32)
        outputs = dense.predict(self.network, self._inputs(next_states, actions))
        low, span = self.last.rewards.min(), np.ptp(self.last.rewards)
        return chance(outputs[:, 1]), low + span * outputs[:, 0].clip(0, 1)

    def learn(self, real: Steps, rate: float, batches: int, rng: np.random.Generator) -> None:
        """`rate` is the share of all real steps that ended an episode.

        The steps that it gets wrong are drawn most, and weighted so that the chances stay true.
        """
        if not self.last.size:
            return
        steps = real.at(np.flatnonzero(real.ending == 0)).joined(self.last)
        inputs, ended = self._inputs(steps.next_states, steps.actions), steps.ending
        endings = ended / self.last.size
        weights = rate * endings + (1 - rate) * (1 - ended) / max(steps.size - self.last.size, 1)
        rewards = (steps.rewards - self.last.rewards.min()) / (np.ptp(self.last.rewards) or 1)
        targets = np.column_stack([rewards, ended])
        for step_sizes in np.array_split(np.linspace(STEP_SIZE, STEP_SIZE / 25, batches), 4):
            wrong: Floats = weights * abs(chance(dense.predict(self.network, inputs)[:, 1]) - ended)
            wrong += 1e-3 * rate * weights
            odds = MISTAKES * wrong / wrong.sum() + ANY * weights + LAST * endings
            rows = draw(odds, len(step_sizes) * BATCH, rng)
            shares = np.column_stack([LAST * endings[rows], weights[rows] / (10 * wrong.sum())])
            shares = (shares / odds[rows, None]).astype(f32)
            examples = Examples(inputs[rows], targets[rows], shares)
            dense.fit(self.network, examples, step_sizes, Loss())

    def _inputs(self, next_states: Singles, actions: Counts) -> Singles:
        count = self.last.action_count
        inputs = np.zeros((len(actions), count + self.scaling.width), f32)
        inputs[np.arange(len(actions)), actions] = ACTION_SIZE
        inputs[:, count:] = self.scaling.inputs(next_states)
        return inputs


def new_ending_network(inputs: int, actions: int, rng: np.random.Generator) -> Dense:
    return dense.new_dense([actions + inputs, WIDTH, WIDTH, 2], rng)
