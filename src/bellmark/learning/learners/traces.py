"""Which pairs get the credit for a temporal-difference error."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.branching import rarely
from bellmark.compile.jit import record
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index
from bellmark.learning.learner import ValueLearner
from bellmark.learning.representations.tiles import TileCoded

# The step size is the latest that the pair was given, or else 0.
_TRACE = np.dtype([("state", Index), ("pair", Index), ("visits", np.int64), ("step_size", float)])


@dataclass(frozen=True, kw_only=True, repr=False)
class TraceLearner(ValueLearner):
    """A learner that can pass its errors back along eligibility traces.

    Args:
        trace_decay: Lambda, from 0 (no traces) to 1.
        traces: On a repeated visit, an "accumulating" trace gains 1 and a "replacing" one is 1.
        trace_cutoff: A trace is dropped when it falls to this. 0 keeps all.
    """

    trace_decay: float = 0.0
    traces: str = "accumulating"
    trace_cutoff: float = 1e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.number("trace_decay", self.trace_decay, 0, 1)
        settings.one_of("traces", self.traces, ("accumulating", "replacing"))
        settings.number("trace_cutoff", self.trace_cutoff, 0, 1)

    def reach(self, spec: TaskSpec) -> int:
        decay = spec.discount * self.trace_decay
        if decay == 0:
            return 1
        if decay == 1 or self.trace_cutoff == 0:
            return spec.step_limit
        return min(math.ceil(math.log(self.trace_cutoff, decay)) + 1, spec.step_limit)

    def credit(self, spec: TaskSpec, agent: AgentState) -> Any:
        if self.trace_decay == 0:
            return LastStep()
        decay, cutoff = spec.discount * self.trace_decay, float(self.trace_cutoff)
        if self.traces == "replacing" and isinstance(agent.representation, TileCoded):
            weights, size = agent.representation.weights, np.zeros(1, np.int64)
            live = np.zeros((weights.size, 2), Index)
            return TileTraces(np.zeros(weights.shape), live, size, decay, cutoff)
        pairs = len(agent.q.values)
        return Traces(
            eligibility=np.zeros(pairs),
            live=np.zeros(pairs, _TRACE).view(np.recarray),
            size=np.zeros(1, np.int64),
            decay=decay,
            cutoff=cutoff,
            accumulate=self.traces == "accumulating",
        )


@record
class LastStep(NamedTuple):
    """No traces: the pair just taken gets it all."""

    unused: bool = False

    def assign(self, agent: AgentState, step: Experience, error: float) -> None:
        agent.correct(step.state, step.pair, error, agent.q.visits[step.pair])

    def scale(self, ratio: float) -> None:
        pass

    def forget_unless_greedy(self, agent: AgentState, step: Experience) -> None:
        pass


@record
class Traces(NamedTuple):
    """Eligibility by pair, with a list of the live pairs so that a step costs only that many."""

    eligibility: Floats
    live: Any
    size: Counts  # One number: how many are live.
    decay: float
    cutoff: float
    accumulate: bool

    def assign(self, agent: AgentState, step: Experience, error: float) -> None:
        self.mark(agent, step)
        decay, kept = 0.0 if step.is_last else self.decay, Index(0)
        for at in range(Index(self.size[0])):
            trace = self.live[at]
            state, pair, visits, step_size = trace.state, trace.pair, trace.visits, trace.step_size
            if rarely(step_size == 0) or not agent.step_size.is_timeless():
                step_size = agent.step_size.now(agent.clock, agent.q, state, visits)
            eligibility = self.eligibility[pair]
            agent.representation.adjust(agent.q, state, pair, step_size, error * eligibility)
            if eligibility * decay > self.cutoff:
                self.eligibility[pair] = eligibility * decay
                self.place(kept, state, pair, visits, step_size)
                kept = Index(kept + 1)
            else:
                self.eligibility[pair] = 0.0
        self.size[0] = kept

    def mark(self, agent: AgentState, step: Experience) -> None:
        at, visits = self.size[0], agent.q.visits[step.pair]
        if self.eligibility[step.pair] == 0:
            self.size[0] += 1
        else:
            at -= 1
            while self.live[at].pair != step.pair:
                at -= 1
        step_size = agent.step_size.now(agent.clock, agent.q, step.state, visits)
        self.place(Index(at), step.state, step.pair, visits, step_size)
        self.eligibility[step.pair] = 1.0 + (
            self.eligibility[step.pair] if self.accumulate else 0.0
        )

    def scale(self, ratio: float) -> None:
        if ratio == 0:
            self.forget()
        for at in range(self.size[0]):
            pair = self.live[at].pair
            self.eligibility[pair] = max(self.eligibility[pair] * ratio, 1e-300)  # Still live.

    def place(self, at: Index, state: Index, pair: Index, visits: int, step_size: float) -> None:
        trace = self.live[at]
        trace.state, trace.pair, trace.visits, trace.step_size = state, pair, visits, step_size

    def forget_unless_greedy(self, agent: AgentState, step: Experience) -> None:
        if agent.q.values[step.pair] < agent.q.best_value(step.state):
            self.forget()

    def forget(self) -> None:
        for at in range(self.size[0]):
            self.eligibility[self.live[at].pair] = 0.0
        self.size[0] = 0

    def saved(self) -> Saved:
        live = {"state": self.live.state, "pair": self.live.pair, "visits": self.live.visits}
        return {"eligibility": self.eligibility, "live": live, "size": self.size}

    def is_sound(self, agent: AgentState) -> bool:
        live = self.live[: self.size[0]]
        return (
            len(live) == self.size[0]
            and agent.q.owns(live.state, live.pair)
            and np.array_equal(np.sort(live.pair), np.flatnonzero(self.eligibility))
        )


@record
class TileTraces(NamedTuple):
    """Replacing traces by weight, since two observations may share only some of their tiles."""

    eligibility: Floats  # By tile and action.
    live: Indices  # The tile and the action of each.
    size: Counts  # One number: how many are live.
    decay: float
    cutoff: float

    def assign(self, agent: AgentState, step: Experience, error: float) -> None:
        tiles, q = agent.representation, agent.q
        self.mark(tiles.active[step.state], Index(step.pair - q.first[step.state]))
        share = agent.step_size.now(agent.clock, q, step.state, 0) * error / len(tiles.shifts)
        decay, kept = 0.0 if step.is_last else self.decay, Index(0)
        for at in range(Index(self.size[0])):
            tile, action = self.live[at, 0], self.live[at, 1]
            eligibility = self.eligibility[tile, action]
            tiles.weights[tile, action] += share * eligibility
            lasts = eligibility * decay > self.cutoff
            self.eligibility[tile, action] = eligibility * decay * lasts
            self.live[kept, 0], self.live[kept, 1] = tile, action
            kept = Index(kept + lasts)
        self.size[0] = kept

    def mark(self, active: Indices, action: Index) -> None:
        for tile in active:
            if self.eligibility[tile, action] == 0:
                self.live[self.size[0], 0], self.live[self.size[0], 1] = tile, action
                self.size[0] += 1
            self.eligibility[tile, action] = 1.0

    def forget_unless_greedy(self, agent: AgentState, step: Experience) -> None:
        if agent.q.values[step.pair] < agent.q.best_value(step.state):
            self.forget()

    def forget(self) -> None:
        for at in range(self.size[0]):
            self.eligibility[self.live[at, 0], self.live[at, 1]] = 0.0
        self.size[0] = 0

    def saved(self) -> Saved:
        return {"eligibility": self.eligibility, "live": self.live, "size": self.size}

    def is_sound(self, agent: AgentState) -> bool:
        live = self.live[: self.size[0]].tolist()
        return len(live) == self.size[0] and sorted(live) == np.argwhere(self.eligibility).tolist()
