"""Learned policies that answer to observations."""

import copy
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats, Indices
from bellmark.base.errors import ModelError
from bellmark.compile.jit import lean_kernel, record
from bellmark.compile.streams import Stream, new_stream
from bellmark.learning.engine.table import Index, QTable, best_pair
from bellmark.learning.representations.feature_map import (
    CompiledFeatureMap,
    FeatureMap,
    Info,
    InfoMask,
    Mask,
    legal_actions,
)
from bellmark.learning.softmax import ByPreference, by_preference, softmax
from bellmark.learning.world_model.actor import Actor
from bellmark.models.gymnasium.labeller import Labeller
from bellmark.models.labels import Label, Labels
from bellmark.models.pairs import Pairs
from bellmark.models.policies.policy import ObservingPolicy
from bellmark.models.policies.tabular import FixedPolicy, RandomPolicy


class EnvironmentPolicy(FixedPolicy, ObservingPolicy):
    """A policy that takes a discrete observation as its environment gives it, array or dict too.

    Where the run never came, it takes the first action. If it was learned under a mask, a call
    gives the best of the actions that are legal now; ``policy[state]``, and a call that lacks the
    info, go by the last mask that was seen there.
    """

    def __init__(
        self, pairs: Pairs, array: Counts, label: Labeller, mask: Mask = None, ranks: Any = None
    ) -> None:
        super().__init__(pairs, array)
        self.label, self.mask = label, mask
        self.ranks: Counts = ranks  # With a mask: by state and action. The highest is the best.

    def __getitem__(self, observation: Any) -> Label:
        label = self.label(observation)
        return super().__getitem__(label) if label in self.pairs.states else self.__missing__(label)

    def __missing__(self, label: Label) -> Label:
        return self.pairs.actions[0]

    def __contains__(self, observation: Any) -> bool:
        return self.label(observation) in self.pairs.states

    @property
    def reads_info(self) -> bool:
        return isinstance(self.mask, InfoMask)

    def preferring(self, states: Indices, actions: Indices) -> "EnvironmentPolicy":
        """A masked policy with these first choices, by position."""
        array, ranks = self.array.copy(), self.ranks.copy()
        array[states], ranks[states, actions] = self.pairs.first[states] + actions, ranks.shape[1]
        return EnvironmentPolicy(self.pairs, array, self.label, self.mask, ranks)

    def __call__(self, observation: Any, info: Info | None = None) -> Label:
        if self.mask is None or (self.reads_info and "action_mask" not in (info or {})):
            return self[observation]
        legal = legal_positions(self.mask, observation, info, self.ranks.shape[1])
        at = self.pairs.states.find(self.label(observation))
        return self.pairs.actions[legal[0 if at is None else self.ranks[at, legal].argmax()]]


class RandomEnvironmentPolicy(RandomPolicy, ObservingPolicy):
    """The same for a random policy. Where the run never came, all actions are as likely."""

    def __init__(
        self,
        pairs: Pairs,
        array: Floats,
        label: Labeller,
        mask: Mask = None,
        preferences: Any = None,
    ) -> None:
        super().__init__(pairs, array)
        self.label, self.mask = label, mask
        self.preferences: Floats = preferences  # With a mask: by state and action.

    def __getitem__(self, observation: Any) -> dict[Label, float]:
        label = self.label(observation)
        return super().__getitem__(label) if label in self.pairs.states else self.__missing__(label)

    def __missing__(self, label: Label) -> dict[Label, float]:
        return dict.fromkeys(self.pairs.actions, 1 / len(self.pairs.actions))

    def __contains__(self, observation: Any) -> bool:
        return self.label(observation) in self.pairs.states

    @property
    def reads_info(self) -> bool:
        return isinstance(self.mask, InfoMask)

    def __call__(self, observation: Any, info: Info | None = None) -> dict[Label, float]:
        if self.mask is None or (self.reads_info and "action_mask" not in (info or {})):
            return self[observation]
        legal = legal_positions(self.mask, observation, info, len(self.pairs.actions))
        at = self.pairs.states.find(self.label(observation))
        chances = softmax(np.zeros(len(legal)) if at is None else self.preferences[at, legal])
        return {self.pairs.actions[a]: p for a, p in zip(legal, chances, strict=True) if p}


def legal_positions(mask: Mask, observation: Any, info: Info | None, actions: int) -> list[int]:
    if not (legal := np.flatnonzero(legal_actions(mask, observation, info, actions)).tolist()):
        raise ModelError("the action mask allows no action, though the episode goes on")
    return legal


@record
class GreedyPolicy(NamedTuple):
    """Picks the best action for a row of the table."""

    representation: Any
    q: QTable
    trust_untried: bool

    def action(self, state: Index) -> Any:
        return best_pair(self.q, state, self.trust_untried) - self.q.first[state]

    def ranks(self, states: int, actions: int) -> Counts:
        """The order in which `action` prefers each state's actions, whichever are legal."""
        values, visits = (
            a[: states * actions].reshape(-1, actions) for a in (self.q.values, self.q.visits)
        )
        earliness = np.broadcast_to(-np.arange(actions), values.shape)
        order = np.lexsort((earliness, visits, values, self.trust_untried | (visits > 0)))
        return order.argsort().astype(np.min_scalar_type(actions))


@dataclass(frozen=True, eq=False, repr=False)
class ObservationPolicy(ObservingPolicy):
    """Call it with an observation to get an action. Do not share one between threads.

    If it was learned with ``action_mask=True``, pass the environment's info too. If it has a
    `memory`, call it once for each step, and call `reset` before each episode.
    """

    feature_map: FeatureMap
    greedy: GreedyPolicy
    first_action: int = 0
    actions: Labels | None = None  # An environment's.
    example: tuple[float, ...] | None = None  # A compiled simulator's observation.

    @property
    def mask(self) -> Mask:
        return self.feature_map.action_mask

    @functools.cached_property
    def compiled(self) -> "CompiledPolicy | None":
        """The same policy for kernels, if it was learned on a compiled simulator."""
        if self.example is None:
            return None
        # Code that was not saved says so here, and not from within Numba.
        self.feature_map.see(self.example)
        self.feature_map.legal(self.example)
        return CompiledPolicy(self.feature_map.compile(self.example), self._chooser)

    @property
    def _chooser(self) -> "GreedyPolicy | SoftmaxPolicy":
        return self.greedy

    @property
    def memory(self) -> int:
        """How many earlier observations it goes by, besides the one that it is called with."""
        held = self.greedy.representation
        return int(held.weights.memory[0]) if isinstance(held, Actor) else 0

    @property
    def fresh_flag(self) -> Flags | None:
        return self.greedy.representation.is_fresh if self.memory else None

    def __call__(self, observation: Any, info: Info | None = None) -> Label:
        legal = self.feature_map.legal(observation, info)
        features = self.feature_map.see(observation)
        return self.first_action + _greedy_action(self.greedy, features, legal)[1]

    def q(self, observation: Any) -> Floats:
        """Each action's Q value."""
        features, every = self.feature_map.see(observation), np.ones(self.feature_map.actions, bool)
        greedy = copy.deepcopy(self.greedy) if self.memory else self.greedy  # It leaves no trace.
        row = greedy.q.row(Index(_greedy_action(greedy, features, every)[0]))
        return greedy.q.values[row.start : row.stop].copy()

    def __repr__(self) -> str:
        sizes = f"{self.feature_map.size} features, {self.feature_map.actions} actions"
        return f"{type(self).__name__}({sizes})"


class RandomObservationPolicy(ObservationPolicy):
    """Call it with an observation to get ``{action: probability}``. `q` gives the preferences."""

    is_random = True

    def __call__(self, observation: Any, info: Info | None = None) -> dict[int, float]:
        legal = legal_positions(self.mask, observation, info, self.feature_map.actions)
        chances = softmax(self.q(observation)[legal])
        return {self.first_action + a: p for a, p in zip(legal, chances, strict=True) if p}

    def seed(self, seed: int) -> None:
        self._chooser.stream.words[:] = new_stream(np.random.SeedSequence([seed, 1])).words

    @functools.cached_property
    def _chooser(self) -> "SoftmaxPolicy":
        held, q, _ = self.greedy
        return SoftmaxPolicy(held, q, by_preference(q), new_stream(np.random.SeedSequence(0)))


@record
class SoftmaxPolicy(NamedTuple):
    """Draws an action for a row of the table."""

    representation: Any
    q: QTable
    softmax: ByPreference
    stream: Stream

    def action(self, state: Index) -> Any:
        return np.int64(self.softmax.draw(self.q, state, self.stream)) - self.q.first[state]


@record
class CompiledPolicy(NamedTuple):
    feature_map: CompiledFeatureMap
    chooser: GreedyPolicy | SoftmaxPolicy

    def act(self, observation: Any) -> int:
        held, q = self.chooser.representation, self.chooser.q
        return self.chooser.action(self.feature_map.locate(observation, held, q))


@lean_kernel
def _greedy_action(greedy: GreedyPolicy, features: Floats, legal: Flags) -> tuple[Index, int]:
    state = greedy.representation.locate(greedy.q, features)
    greedy.q.allow(state, legal)
    return state, greedy.action(state)
