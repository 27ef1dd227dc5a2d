"""Learned policies that answer to observations."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats, Indices
from bellmark.base.errors import ModelError
from bellmark.compile.jit import lean_kernel, record
from bellmark.learning.engine.table import Index, Table, best_pair
from bellmark.learning.representations.feature_map import (
    CompiledLens,
    Info,
    InfoMask,
    Lens,
    Mask,
    legal_actions,
)
from bellmark.models.gymnasium.labeller import Labeller
from bellmark.models.labels import Label, Labels
from bellmark.models.pairs import Pairs
from bellmark.models.policies.policy import ObservingPolicy
from bellmark.models.policies.tabular import FixedPolicy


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
        legal = np.flatnonzero(legal_actions(self.mask, observation, info, self.ranks.shape[1]))
        if not len(legal):
            raise ModelError("the action mask allows no action, though the episode goes on")
        at = self.pairs.states.find(self.label(observation))
        return self.pairs.actions[legal[0 if at is None else self.ranks[at, legal].argmax()]]


@record
class Judge(NamedTuple):
    """Picks the best action for a row of the table."""

    representation: Any
    q: Table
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

    If it was learned with ``action_mask=True``, pass the environment's info too.
    """

    lens: Lens
    judge: Judge
    first_action: int = 0
    actions: Labels | None = None  # An environment's.
    example: tuple[float, ...] | None = None  # A compiled simulator's observation.

    @property
    def mask(self) -> Mask:
        return self.lens.action_mask

    @functools.cached_property
    def compiled(self) -> "Controller | None":
        """The same policy for kernels, if it was learned on a compiled simulator."""
        if self.example is None:
            return None
        self.lens.see(self.example)  # Code that was not saved says so here, and not in Numba.
        self.lens.legal(self.example)
        return Controller(self.lens.compile(self.example), self.judge)

    def __call__(self, observation: Any, info: Info | None = None) -> int:
        legal = self.lens.legal(observation, info)
        return self.first_action + _consult(self.judge, self.lens.see(observation), legal)[1]

    def q(self, observation: Any) -> Floats:
        """Each action's Q value."""
        every = np.ones(self.lens.actions, np.bool_)
        row = self.judge.q.row(Index(_consult(self.judge, self.lens.see(observation), every)[0]))
        return self.judge.q.values[row.start : row.stop].copy()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.lens.size} features, {self.lens.actions} actions)"


@record
class Controller(NamedTuple):
    lens: CompiledLens
    judge: Judge

    def act(self, observation: Any) -> int:
        judge = self.judge
        return judge.action(self.lens.locate(observation, judge.representation, judge.q))


@lean_kernel
def _consult(judge: Judge, features: Floats, legal: Flags) -> tuple[Index, int]:
    state = judge.representation.locate(judge.q, features)
    judge.q.allow(state, legal)
    return state, judge.action(state)
