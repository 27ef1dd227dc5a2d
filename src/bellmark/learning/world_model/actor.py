"""What acts in the real world: a network on the latest observations, and bursts of random play."""

from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats, Indices
from bellmark.compile.jit import inlined, record, summing
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.representations.representation import take_row
from bellmark.learning.world_model.critic import WIDTH, Critic, preferences
from bellmark.learning.world_model.dense import Singles, f32
from bellmark.learning.world_model.scaling import FARTHEST, Scaling

ROWS = 2  # Of the table: for the observations before and after a step.
LONGEST_BURST = 100  # Steps.


class Weights(NamedTuple):
    """A critic and its scaling, folded into one network from observations to preferences."""

    centre: Floats
    spread: Floats
    first: Singles  # By input and unit, with the biases last.
    second: Singles  # By unit and input, likewise.
    last: Singles  # By action and input, likewise.
    level: Floats  # The offset and the unit of the values.
    memory: Counts  # One number: how many earlier observations it uses.

    def adopt(self, critic: Critic, scaling: Scaling) -> None:
        first, second, _ = critic.network.layers()
        self.centre[:], self.spread[:] = scaling.centre, scaling.spread
        self.first[:-1], self.first[-1] = scaling.whitening @ first[:-1], first[-1]
        self.second[:] = second.T
        self.last[:] = preferences(critic.network.output_layer(), critic.caution).T
        self.level[:], self.memory[:] = critic.level * scaling.reward_unit, scaling.memory

    def saved(self) -> Saved:
        return self._asdict()

    def is_sound(self, agent: object) -> bool:
        return bool(0 <= self.memory[0] < (len(self.first) - 1) // len(self.centre))


def new_weights(features: int, lags: int, actions: int) -> Weights:
    shapes = (features * lags + 1, WIDTH), (WIDTH, WIDTH + 1), (actions, WIDTH + 1)
    first, second, last = (np.zeros(shape, f32) for shape in shapes)
    centre, spread, memory = np.zeros(features), np.ones(features), np.zeros(1, np.int64)
    return Weights(centre, spread, first, second, last, np.zeros(2), memory)


@record
class Actor(NamedTuple):
    weights: Weights
    seen: Floats  # The latest observations, latest first. It is one more than a state can hold.
    is_fresh: Flags  # One: whether the next observation is an episode's first.
    latest: Indices
    signals: Singles

    def locate(self, q: QTable, observation: Any) -> Index:
        self.remember(observation)
        weights, hidden, deeper = self.weights, self.signals[0], self.signals[1]
        _first_layer(weights, self.seen, hidden)
        for j in range(WIDTH):
            deeper[j] = max(_weighed(weights.second[j], hidden), f32(0))
        state = take_row(q, self.latest)
        for action in range(len(weights.last)):
            value = weights.level[0] + weights.level[1] * _weighed(weights.last[action], deeper)
            q.values[q.first[state] + action] = value
        q.scan(state)
        return state

    def refresh(self, q: QTable, state: Index) -> None:
        pass

    def see_ending(self, world: Any, env_state: Any) -> None:
        world.report(env_state, self)

    def remember(self, observation: Any) -> None:
        """An episode's first observation also stands for those before it."""
        features, seen = len(observation), self.seen
        for i in range(len(seen) - 1, features - 1, -1):
            seen[i] = seen[i - features]
        for i in range(features):
            if abs(observation[i]) < 1e100:  # In place of an infinite one, the last value stands.
                seen[i] = observation[i]
        if self.is_fresh[0]:
            self.is_fresh[0] = False
            for i in range(features, len(seen)):
                seen[i] = seen[i - features]

    def forget(self) -> None:
        self.is_fresh[0] = True

    def saved(self) -> Saved:
        names = "weights", "seen", "is_fresh", "latest"
        return {name: getattr(self, name) for name in names}

    def is_sound(self, agent: object) -> bool:
        return self.weights.is_sound(agent) and bool(self.latest[0] < ROWS)


def new_actor(weights: Weights) -> Actor:
    seen, signals = (
        np.zeros(len(weights.first) - 1 + len(weights.centre)),
        np.zeros((2, WIDTH), f32),
    )
    return Actor(weights, seen, np.ones(1, np.bool_), np.zeros(1, Index), signals)


@inlined
def _first_layer(weights: Weights, seen: Floats, hidden: Singles) -> None:
    features = len(weights.centre)
    for j in range(WIDTH):
        hidden[j] = weights.first[-1, j]
    for lag in range(weights.memory[0] + 1):
        for i in range(features):
            place = (seen[lag * features + i] - weights.centre[i]) / weights.spread[i]
            value, row = (
                f32(min(max(place, -FARTHEST), FARTHEST)),
                weights.first[lag * features + i],
            )
            for j in range(WIDTH):
                hidden[j] += value * row[j]
    for j in range(WIDTH):
        hidden[j] = hidden[j] if hidden[j] > 0 else f32(0)


@summing
def _weighed(weights: Singles, signals: Singles) -> np.float32:
    total = f32(0)
    for i in range(WIDTH):
        total += weights[i] * signals[i]
    return f32(total + weights[WIDTH])


@record
class Bursts(NamedTuple):
    """Now and then, keep to one random action for a while (Dabney et al., 2021)."""

    rate: Floats  # One number: the chance that a burst begins.
    burst: Counts  # Its action, and the step at which it ends.

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        if self.rate[0] > 0:
            pair = Index(q.first[state] + self.burst[0])
            if clock.episode_began < clock.steps < self.burst[1] and q.legal[pair]:
                return pair
            self.burst[1] = 0
            if stream.uniform() < self.rate[0]:
                pair, length = q.random(state, stream), 1 / (stream.uniform() + 1 / LONGEST_BURST)
                self.burst[0], self.burst[1] = pair - q.first[state], clock.steps + int(length)
                return pair
        return q.greedy(state, stream)

    def saved(self) -> Saved:
        return self._asdict()

    def is_sound(self, agent: AgentState) -> bool:
        return bool(0 <= self.burst[0] < agent.q.first[1])
