"""State values beside an agent's Q values: in a table of their own, or in a representation."""

import itertools
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import kernel, record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.spec import Approximation
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index, QTable, new_table
from bellmark.learning.representations.feature_map import FeatureMap
from bellmark.learning.representations.network import Network, Neural
from bellmark.learning.representations.representation import (
    Observations,
    Representation,
    check_size,
    full_rows,
    recent_rows,
)
from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs


def value_table(states: int, initial: float) -> QTable:
    """One pair for each state."""
    return new_table(full_rows(Labels(range(states)), Labels([None])), initial, random_ties=False)


def on_policy(representation: Representation) -> Representation:
    if not isinstance(representation, Network):
        return representation
    return OnPolicyNetwork(**{f.name: getattr(representation, f.name) for f in fields(Network)})


def self_updating(representation: Representation, held: Any) -> Any:
    """Its compiled form, such that to adjust it is to change it."""
    if isinstance(representation, Network):
        return Online(held, representation.update_every, np.zeros(1, np.int64))
    return held


def approximation(representation: Representation, pairs: Pairs) -> Approximation:
    states = list(itertools.compress(pairs.states, ~pairs.terminal))
    feature_map = FeatureMap.fitted(representation.features, None, states[0], 1)
    features = np.full((len(pairs.states), feature_map.size), np.nan)
    features[~pairs.terminal] = list(map(feature_map.see, states))
    return Approximation(representation, features)


def over_states(
    approximation: Approximation, initial: float, stream: Stream
) -> tuple[QTable, Any, Indices]:
    """A table and its compiled representation, and the row there of each of a model's states."""
    representation, features = approximation
    low, high = np.nanmin(features, axis=0), np.nanmax(features, axis=0)
    observations = Observations(low, np.where(low < high, high, low + np.maximum(abs(low), 1)))
    check_size(representation, cells := representation.cell_count(observations))
    values = value_table(cells or len(features), initial)
    held = representation.compile(observations, values, stream)
    return values, held, _rows(held, values, np.where(np.isnan(features), low, features))


@kernel
def _rows(held: Any, values: QTable, features: Floats) -> Indices:
    """Where weights are shared, each state takes a row, and keeps it."""
    rows = np.full(len(features) + 1, values.end)
    for state in range(len(features)):
        rows[state] = held.locate(values, features[state])
    return rows


@kernel
def refreshed(held: Any, values: QTable, rows: Indices) -> Floats:
    """The values of these rows."""
    found = np.empty(len(rows))
    for at in range(len(rows)):
        held.refresh(values, rows[at])
        found[at] = values.values[rows[at]]
    return found


@record
class ActorAndCritic(NamedTuple):
    """Two representations that see the same observations, and so agree on each one's row."""

    actor: Any
    critic: Any
    values: QTable  # The critic's, with one pair for each state.

    def locate(self, q: QTable, observation: Any) -> Index:
        self.critic.locate(self.values, observation)
        return self.actor.locate(q, observation)

    def refresh(self, q: QTable, state: Index) -> None:
        self.critic.refresh(self.values, state)
        self.actor.refresh(q, state)

    def see_ending(self, world: Any, env_state: Any) -> None:
        pass

    def saved(self) -> Saved:
        return {"actor": self.actor, "critic": self.critic, "values": self.values}


@record
class Online(NamedTuple):
    """A network that follows its gradient after every few errors."""

    network: Neural
    update_every: int
    errors: Counts  # One number.

    def refresh(self, q: QTable, state: Index) -> None:
        self.network.refresh(q, state)

    def adjust(self, q: QTable, state: Index, pair: Index, step_size: float, error: float) -> None:
        self.network.refresh(q, state)
        self.network.adjust(q, state, pair, step_size, error)
        self.errors[0] += 1
        if self.errors[0] % self.update_every == 0:
            self.network.adam.ascend(self.network.layers, step_size)

    def saved(self) -> Saved:
        return {"network": self.network, "errors": self.errors}


@dataclass(frozen=True, repr=False)
class OnPolicyNetwork(Network):
    """Learns from each step once, with no replay and no target network."""

    @property
    def title(self) -> str:
        return "Network"

    def rows(self, observations: Observations, actions: Labels, reach: int) -> Pairs:
        return recent_rows(self, reach + 2, actions)

    def around(self, rule: Any, agent: AgentState) -> Any:
        return rule
