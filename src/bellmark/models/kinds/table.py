"""A model as a problem."""

import dataclasses
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from bellmark.base.arrays import Counts, Flags, Index, Indices
from bellmark.base.errors import ModelError
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream, new_stream
from bellmark.models.alias import alias_slots, draw
from bellmark.models.mdp import MDP
from bellmark.models.policies.reading import PolicyLike, horizon_of, read_steps
from bellmark.models.policies.tabular import NO_PAIR, FixedPolicy, TabularPolicy
from bellmark.models.problem import Problem, Sampler

if TYPE_CHECKING:
    from bellmark.models.gymnasium.exporting import ProblemEnv

NEGLIGIBLE = 1e-10  # By default, play stops where discounting has left this share of a reward.

TimedState = tuple[int, int]  # A state's position, and the episode's steps so far.


class TableProblem(Problem):
    source: MDP

    @classmethod
    def of(cls, mdp: MDP, discount: float | None) -> Self:
        own = mdp.discount
        if discount is not None and discount != own:
            mdp = dataclasses.replace(mdp, discount=discount)
        size = len(mdp.states)
        return cls(
            source=mdp,
            discount=mdp.discount,
            own_discount=own,
            step_limit=mdp.step_limit,
            name=mdp.terms.source or f"a model of {size:,} state{'s' * (size != 1)}",
            terms=mdp.terms,
            options={},
            recommended={},
            is_compiled=True,
            has_table=True,
        )

    def model(self, policy: PolicyLike | None = None, labels: bool | None = None) -> MDP:
        return self.source

    @property
    def own_model(self) -> MDP:
        return self.source

    def exported(self, render_mode: str | None = None, *, truncates: bool = True) -> "ProblemEnv":
        from bellmark.models.gymnasium.table_env import TableEnv

        return TableEnv(self.source, render_mode, truncates=truncates)

    def sampler(self, policy: PolicyLike, labels: bool | None = None) -> Sampler:
        mdp, horizon = self.source, horizon_of(policy)
        stream = new_stream(np.random.SeedSequence(0))
        controller, taken = _controller(mdp, policy, horizon, stream)

        @contextmanager
        def seeded(seed: int) -> Iterator[None]:
            stream.words[:] = new_stream(np.random.SeedSequence(seed)).words
            try:
                yield
            except _NoActionError:
                state = mdp.states[controller.last_state.item()]
                fault = f"the policy has no action for state {state!r}, which it reaches"
                raise ModelError(fault) from None

        limit = horizon or self.step_limit
        if limit is None and self.discount < 1:
            limit = math.ceil(math.log(NEGLIGIBLE) / math.log(max(self.discount, NEGLIGIBLE)))
        dynamics = _dynamics(mdp, taken, stream)
        sampler = Sampler(dynamics, controller, True, seeded, step_limit=limit, hard_limit=horizon)
        return sampler._replace(pairs=taken)


class _NoActionError(Exception):
    pass


@record
class TableDynamics(NamedTuple):
    """Has the methods of `Dynamics`. An action is -1 in a terminal state, and otherwise a pair.

    Only the pairs that the policy takes are numbered, so that more of them fit in the cache.
    """

    starts: Any  # Alias slots.
    outcomes: Any
    first: Indices
    ends: Flags
    stream: Stream

    def reset(self, rng: np.random.Generator) -> TimedState:
        state, _ = draw(self.starts, Index(0), Index(len(self.starts)), self.stream)
        return np.int64(state), 0  # type: ignore[return-value]

    def step(
        self, at: TimedState, pair: int, rng: np.random.Generator
    ) -> tuple[TimedState, float, bool]:
        if pair < 0:
            return at, 0.0, True
        first = self.first[pair]
        state, reward = draw(self.outcomes, first, Index(self.first[pair + 1] - first), self.stream)
        return (np.int64(state), at[1] + 1), reward, self.ends[state]  # type: ignore[return-value]

    def observe(self, at: TimedState) -> TimedState:
        return at

    def score(self, at: TimedState) -> float:
        return 0.0


@record
class TableController(NamedTuple):
    choices: Any  # Alias slots, whose "next state" is a pair.
    sure: Indices  # The pairs in the order of the slots. A state with only one reads it here.
    first: Indices  # By distinct policy, and then by state.
    offset: Counts  # Where each step's policy begins in `first`. The last holds from then on.
    terminal: Flags
    last_state: Counts  # One number, for the message if there is no action.
    stream: Stream

    def act(self, observation: Any) -> int:
        state, step = observation
        row = self.offset[min(step, len(self.offset) - 1)] + state
        first, size = self.first[row], Index(self.first[row + 1] - self.first[row])
        if size == 1:
            return np.int64(self.sure[first])  # type: ignore[return-value]
        if size == 0 and not self.terminal[state]:
            self.last_state[0] = state
            raise _NoActionError
        return np.int64(draw(self.choices, first, size, self.stream)[0]) if size else -1  # type: ignore[return-value]


def _dynamics(mdp: MDP, taken: Counts, stream: Stream) -> TableDynamics:
    rows = mdp.transitions
    lengths = rows.first[taken + 1] - rows.first[taken]
    first = np.append(0, np.cumsum(lengths, dtype=np.int64))
    own = np.arange(first[-1]) + np.repeat(rows.first[taken] - first[:-1], lengths)
    is_certain = not len(rows.outcome_reward)
    paid = rows.reward[taken].repeat(lengths) if is_certain else rows.outcome_reward[own]
    first = first.astype(Index)
    begins = np.flatnonzero(mdp.start).astype(Index)
    starts = alias_slots(
        np.array([0, len(begins)], Index), mdp.start[begins], begins, np.zeros(len(begins))
    )
    outcomes = alias_slots(first, rows.probability[own], rows.next_state[own], paid)
    return TableDynamics(starts, outcomes, first, rows.ends(mdp.pairs), stream)


def _controller(
    mdp: MDP, policy: PolicyLike, horizon: int | None, stream: Stream
) -> tuple[TableController, Counts]:
    """With the pairs that its actions stand for."""
    steps, size = read_steps(mdp, policy, horizon), len(mdp.states)
    distinct = {id(each): each for each in steps}
    taken = list(map(_taken, distinct.values()))
    counts = [np.bincount(mdp.pairs.state[pairs], minlength=size).astype(Index) for pairs in taken]
    first = np.concatenate([[0], *counts], dtype=Index, casting="unsafe").cumsum(dtype=Index)
    is_used = np.zeros(len(mdp.pairs), np.bool_)
    is_used[listed := np.concatenate(taken)] = True
    pairs = (is_used.cumsum() - 1).astype(Index)[listed]
    # Where every choice is sure, no slot is ever read.
    slotted = len(pairs) if any(count.max() > 1 for count in counts) else 0
    chances = [
        each.chances[own] for each, own in zip(distinct.values(), taken, strict=True) if slotted
    ]
    rows = first if slotted else first[:1]
    choices = alias_slots(rows, np.concatenate([[], *chances]), pairs[:slotted], np.zeros(slotted))
    place = {key: size * at for at, key in enumerate(distinct)}
    offset = np.array([place[id(each)] for each in steps])
    parts = choices, pairs, first, offset, mdp.pairs.terminal, np.zeros(1, int), stream
    return TableController(*parts), np.flatnonzero(is_used)


def _taken(policy: TabularPolicy) -> Indices:
    """The pairs that have a chance, in order."""
    is_fixed = isinstance(policy, FixedPolicy)
    pairs = policy.array[policy.array != NO_PAIR] if is_fixed else np.flatnonzero(policy.array)
    return pairs.astype(Index)
