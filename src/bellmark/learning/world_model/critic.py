"""Fitted Q iteration (Riedmiller, 2005), for each action's value and its risk of a bad ending.

A value is known only to within the network's own error, which hides any risk below about one in a
thousand. So the risk is also learned on its own, as log odds, and can settle what values cannot.
"""

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.compile.jit import kernel
from bellmark.learning.engine.state import Saved
from bellmark.learning.world_model import dense
from bellmark.learning.world_model.dense import Dense, Examples, Loss, Singles, chance, f32
from bellmark.learning.world_model.scaling import Scaling
from bellmark.learning.world_model.steps import Steps

WIDTH = 64
GAP = 0.5  # Advantage learning widens the lead of the best action (Bellemare et al., 2016).
PACE = 0.25  # At which the steady network follows, each sweep.
LEAST_RISK = 1e-7
LONGEST_HORIZON = 10_000  # Steps. It bounds values where there is no discount.


class Critic(NamedTuple):
    network: Dense  # Gives each action's value, less the offset and in the unit, and then its risk.
    level: Floats  # The offset and the unit, which follow the targets (van Hasselt et al., 2016).
    caution: Floats  # One number: the units of value to give up for e times lower odds.

    def saved(self) -> Saved:
        return self._asdict()


class Method(NamedTuple):
    trace_decay: float
    risk_share: float
    loss: Loss
    hazard: Callable[[Singles], Singles] | None = None  # A risk to add for entering each state.
    is_double: bool = False  # Pick each next action by the latest network (van Hasselt, 2010).


class Iteration:
    """Improves a critic in place. A steadier copy of its network gives the targets."""

    def __init__(self, critic: Critic, scaling: Scaling, discount: float, method: Method) -> None:
        self._network, self._level = critic.network, critic.level
        self._steady = copy.deepcopy(critic.network)
        self._scaling, self._discount, self._method = scaling, discount, method
        self._most = 0.0  # The size of the largest reward so far.

    def sweep(
        self, states: Singles, rows: Counts, steps: Steps, weights: Floats, step_sizes: Floats
    ) -> Singles:
        """Learn from steps that begin in these rows of the states. Give the outputs before."""
        inputs = self._scaling.inputs(states)
        outputs = dense.predict(self._network, inputs)
        lags = self._level[1] * _lags(outputs, rows, steps.actions)
        values, risks = self._targets(steps)
        offset, unit = self._follow(values, steps)

        targets, shares = np.zeros((2, len(states), 2, steps.action_count), f32)
        taken = 2 * steps.action_count * rows + steps.actions
        targets.put(taken, (values - GAP * lags - offset) / unit)
        targets.put(taken + steps.action_count, risks)
        shares.put(taken, weights)
        shares.put(taken + steps.action_count, self._method.risk_share * weights)
        examples = Examples(inputs, targets.reshape(outputs.shape), shares.reshape(outputs.shape))
        dense.fit(self._network, examples, step_sizes, self._method.loss)
        self._steady.weights[:] += PACE * (self._network.weights - self._steady.weights)
        return outputs

    def _targets(self, steps: Steps) -> tuple[Singles, Singles]:
        """An ending is bad if it pays less than going on usually does."""
        inputs, (offset, unit) = self._scaling.inputs(steps.next_states), self._level.tolist()
        valuing = dense.predict(self._steady, inputs)
        picking = dense.predict(self._network, inputs) if self._method.is_double else valuing
        next_values, next_risks = _best(picking, valuing, steps.legal)
        self._most = float(max(self._most, abs(steps.rewards).max(), abs(steps.last_rewards).max()))
        bound = self._most / max(1 - self._discount, 1 / LONGEST_HORIZON)
        next_values = (offset + unit * next_values).clip(-bound, bound)
        values = steps.rewards + self._discount * next_values
        values += steps.ending * (steps.last_rewards - values)
        if self._method.trace_decay:
            _trace(values, next_values, steps, self._discount * self._method.trace_decay)
        risks = self._discount * chance(next_risks) + LEAST_RISK
        if self._method.hazard:
            risks = np.minimum(risks + self._method.hazard(steps.next_states), 1)
        return values, risks + steps.ending * ((steps.last_rewards < offset) - risks)

    def _follow(self, targets: Singles, steps: Steps) -> tuple[float, float]:
        """Move the offset and the unit toward those of the targets, and keep the values."""
        offset, unit = self._level.tolist()
        spread = targets.std(dtype=float) + 0.1 * abs(steps.rewards).mean() + 1e-6
        self._level += (0.1 if unit else 1) * (np.array([targets.mean(), spread]) - self._level)
        new_offset, new_unit = self._level.tolist()
        for network in (self._network, self._steady) if unit else ():
            network.rescale(unit / new_unit, (offset - new_offset) / new_unit)
        return new_offset, new_unit


def new_critic(inputs: int, actions: int, rng: np.random.Generator) -> Critic:
    network = dense.new_dense([inputs, WIDTH, WIDTH, 2 * actions], rng)
    return Critic(network, np.zeros(2), np.zeros(1))


def preferences(outputs: Singles, caution: Floats | Singles) -> Singles:
    """What a policy goes by."""
    actions = outputs.shape[1] // 2
    return outputs[:, :actions] - caution.astype(f32) * outputs[:, actions:]


@kernel
def _best(picking: Singles, valuing: Singles, legal: Flags) -> tuple[Singles, Singles]:
    """For each row, the value of the best action and the risk of the safest."""
    count, actions = legal.shape
    values, risks = np.zeros(count, f32), np.zeros(count, f32)
    for row in range(count):
        highest, lowest = f32(-np.inf), f32(np.inf)
        for action in range(actions):
            if legal[row, action] and picking[row, action] > highest:
                highest, values[row] = picking[row, action], valuing[row, action]
            if legal[row, action] and picking[row, actions + action] < lowest:
                lowest, risks[row] = picking[row, actions + action], valuing[row, actions + action]
    return values, risks


@kernel
def _lags(outputs: Singles, rows: Counts, actions: Counts) -> Singles:
    """How far each action's value lies below the highest in its row."""
    lags = np.zeros(len(rows), f32)
    for step, row in enumerate(rows):
        for other in range(outputs.shape[1] // 2):
            lags[step] = max(lags[step], outputs[row, other] - outputs[row, actions[step]])
    return lags


@kernel
def _trace(targets: Singles, next_values: Singles, steps: Steps, decay: float) -> None:
    """Where a step follows from the one before, pass its error back (Peng and Williams, 1996)."""
    for step in range(len(targets) - 2, -1, -1):
        follows = steps.ending[step] == 0
        for i in range(steps.states.shape[1]):
            follows &= steps.next_states[step, i] == steps.states[step + 1, i]
        if follows:
            targets[step] += decay * (targets[step + 1] - next_values[step])
