"""A small neural network as the Q function, with replay and a target network (Mnih, 2015)."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats, Indices
from bellmark.base.errors import SettingError
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.state import Saved, is_sound
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.representations.perceptron import (
    Adam,
    Layers,
    backward,
    forward,
    new_adam,
    random_layers,
)
from bellmark.learning.representations.representation import (
    UNBOUNDED,
    Observations,
    Representation,
    check_size,
    recent_rows,
    take_row,
)
from bellmark.learning.schedules import Rate
from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs

_STORED_STEP = np.dtype(
    [
        ("reward", np.float64),
        ("state", Index),
        ("pair", Index),
        ("next_state", Index),
        ("next_pair", Index),
    ]
)


@dataclass(frozen=True, repr=False)
class Network(Representation):
    """A perceptron from features to each action's Q value, trained by Adam on the squared error.

    Features are scaled to run from -1 to 1.

    Args:
        hidden: The size of each hidden layer.
        replay: How many recent steps to draw from. With 0, each step is learned from as it comes.
        batch: How many steps are drawn for each update.
        update_every: How many steps pass between updates.
        target_every: How many updates pass before the network that gives targets catches up.
            With 1, there is in effect none.
        features: ``features(observation)`` gives the numbers to use in its place.
        low: Each feature's lowest value, or one for all. By default, what the problem states,
            or where that is loose or missing, what the run sees.
        high: Each feature's highest value, likewise.
        keep_best: Spend about one step in twenty on trying the greedy policy, and return one that
            did well. Otherwise the last one is returned.

    Examples:
        >>> car, held = bm.problems.mountain_car(), bm.Network(hidden=[16], replay=200)
        >>> run = bm.learn(car, bm.QLearning(), representation=held, steps=500, seed=0)
        >>> run.policy.q((-0.5, 0.0)).shape
        (3,)
    """

    hidden: Sequence[int] = (64, 64)
    replay: int = 50_000
    batch: int = 32
    update_every: int = 2
    target_every: int = 100

    is_table: ClassVar[bool] = False
    has_cells: ClassVar[bool] = False
    step_size: ClassVar[Rate] = 1e-3

    def __post_init__(self) -> None:
        hidden = self.hidden if np.iterable(self.hidden) else [self.hidden]
        object.__setattr__(
            self, "hidden", tuple(settings.whole("a hidden size", n, 1, 4096) for n in hidden)
        )
        for name, least in ("replay", 0), ("batch", 1), ("update_every", 1), ("target_every", 1):
            object.__setattr__(self, name, settings.whole(name, getattr(self, name), least))

    def rows(self, observations: Observations, actions: Labels, reach: int) -> Pairs:
        if reach > 1:
            raise SettingError("a Network learns from single steps, not traces or longer returns")
        check_size(self, self.replay * len(observations.low))
        return recent_rows(self, 2 * self.replay + 3, actions)  # A step has two observations.

    def compile(self, observations: Observations, q: QTable, stream: Stream) -> Any:
        low, high = self.bounds(observations, finite=False)
        is_bounded = (low > -UNBOUNDED) & (high < UNBOUNDED)
        low, high = np.where(is_bounded, low, -1), np.where(is_bounded, high, 1)
        sizes = [len(low), *self.hidden, int(q.first[1])]
        layers = random_layers(sizes, np.random.default_rng(stream.words))
        layers[-1][-1] += q.values[0]
        return new_neural((low + high) / 2, 2 / (high - low), layers, q.end, np.zeros(1, Index))

    def around(self, rule: Any, agent: AgentState) -> Any:
        if self.replay and rule.looks_ahead():
            raise SettingError(
                "an on-policy learner cannot replay old steps; use Network(replay=0)"
            )
        steps = np.zeros(self.replay or 1, _STORED_STEP).view(np.recarray)
        batch, every = (self.batch, self.update_every) if self.replay else (1, 1)
        return Replay(rule, steps, batch, every, self.target_every)


@record
class Neural(NamedTuple):
    centre: Floats
    scale: Floats
    layers: Layers
    target_layers: Layers
    adam: Adam
    step_size: Floats  # One number: the latest that `adjust` was given.
    signals: Floats
    slopes: Floats
    inputs: Floats  # By row of the table and feature.
    latest: Indices

    def locate(self, q: QTable, observation: Any) -> Index:
        state = take_row(q, self.latest)
        for i in range(len(observation)):
            self.inputs[state, i] = (observation[i] - self.centre[i]) * self.scale[i]
        self.refresh(q, state)
        return state

    def refresh(self, q: QTable, state: Index) -> None:
        self.fill_row(q, state, self.layers)

    def see_ending(self, world: Any, env_state: Any) -> None:
        pass

    def adjust(self, q: QTable, state: Index, pair: Index, step_size: float, error: float) -> None:
        """Gather the gradient for the row last refreshed. `Replay` applies it."""
        action = pair - q.first[state]
        backward(self.layers, self.signals, self.slopes, self.adam.gradient, action, error)
        self.step_size[0] = step_size

    def fill_row(self, q: QTable, state: Index, layers: Layers) -> None:
        for i in range(self.inputs.shape[1]):
            self.signals[0, i] = self.inputs[state, i]
        forward(layers, self.signals)
        for pair in q.row(state):
            q.values[pair] = self.signals[-1, pair - q.first[state]]
        q.scan(state)

    def update_target(self) -> None:
        for depth in range(len(self.layers)):
            source, target = self.layers[depth].reshape(-1), self.target_layers[depth].reshape(-1)
            for i in range(len(source)):
                target[i] = source[i]

    def saved(self) -> Saved:
        return {
            "layers": self.layers,
            "target_layers": self.target_layers,
            "adam": self.adam,
            "step_size": self.step_size,
            "inputs": self.inputs,
            "latest": self.latest,
        }

    def is_sound(self, agent: AgentState | None) -> bool:
        is_real = self.adam.updates[0] >= 0 and all(s.min() >= 0 for s in self.adam.square)
        return bool(is_real and self.latest[0] < self.rows)

    @property
    def rows(self) -> int:
        return len(self.inputs)


def new_neural(
    centre: Floats, scale: Floats, layers: Layers, rows: int | Index, latest: Indices
) -> Neural:
    widest = max(len(centre), *(layer.shape[1] for layer in layers))
    return Neural(
        centre,
        scale,
        layers,
        copy.deepcopy(layers),
        new_adam(layers),
        step_size=np.zeros(1),
        signals=np.zeros((len(layers) + 1, widest)),
        slopes=np.zeros((len(layers) + 1, widest)),
        inputs=np.zeros((rows, len(centre))),
        latest=latest,
    )


@record
class Replay(NamedTuple):
    """Shows a rule batches of past steps, with each next state valued by the target network."""

    rule: Any
    steps: Any
    batch: int
    update_every: int
    target_every: int

    def looks_ahead(self) -> bool:
        return self.rule.looks_ahead()

    def update(self, agent: AgentState, step: Experience) -> None:
        network, taken = agent.representation, agent.clock.steps - agent.clock.unlearned + 1
        kept = self.steps[(taken - 1) % len(self.steps)]
        kept.state, kept.pair, kept.reward = step.state, step.pair, step.reward
        kept.next_state, kept.next_pair = step.next_state, step.next_pair
        if taken < self.batch or taken % self.update_every:
            return
        for _ in range(self.batch):
            old = self.steps[agent.stream.below(min(taken, len(self.steps)))]
            if old.next_state != agent.q.end:
                network.fill_row(agent.q, old.next_state, network.target_layers)
            network.refresh(agent.q, old.state)
            self.rule.update(
                agent,
                Experience(old.state, old.pair, old.reward, old.next_state, old.next_pair, True),
            )
        network.adam.ascend(network.layers, network.step_size[0])
        if network.adam.updates[0] % self.target_every == 0:
            network.update_target()

    def saved(self) -> Saved:
        s = self.steps
        before = {"state": s.state, "pair": s.pair, "reward": s.reward}
        after = {"next_state": s.next_state, "next_pair": s.next_pair}
        return {"inner": self.rule, "replay": before | after}

    def is_sound(self, agent: AgentState) -> bool:
        q, kept = agent.q, self.steps[: agent.clock.steps - agent.clock.unlearned]
        is_known = (kept.next_state <= q.end) & (kept.next_pair < len(q.values))
        return q.owns(kept.state, kept.pair) and is_known.all() and is_sound(self.rule, agent)
