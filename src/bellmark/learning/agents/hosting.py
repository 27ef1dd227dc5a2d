"""The parts that stand for an agent in the compiled loop, and the Python that they call."""

import ctypes
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.base.errors import ModelError, SettingError
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.agents.agent import Agent, Step
from bellmark.learning.agents.memory import Memory
from bellmark.learning.agents.showing import Show
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.callbacks import Failures, unless_failed
from bellmark.learning.engine.clock import Clock, new_clock
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index, QTable, new_table
from bellmark.learning.learner import Learner
from bellmark.learning.representations.grid import Grid
from bellmark.learning.representations.representation import Representation
from bellmark.models.labels import Label
from bellmark.models.pairs import Pairs
from bellmark.models.problem import GOES_ON, TERMINATED, TRUNCATED

BEGINS = -1  # In place of an ending: the state is an episode's first.
_Callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


@dataclass(frozen=True, repr=False)
class Hosted(Learner):
    """An agent, as the engine sees it. Its table only counts visits and knows what is legal."""

    given: Agent = field(kw_only=False)

    plans_result: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if getattr(self.given.act, "__func__", None) is Agent.act:
            raise SettingError(f"{type(self.given).__name__} needs a method act(state, actions)")

    def adapted(self, representation: Representation) -> Representation:
        if not isinstance(representation, Grid):
            raise SettingError(
                f"an Agent keeps its own values, so it takes a Grid or no representation, "
                f"and not {representation!r}"
            )
        return replace(representation, keep_best=False)

    def agent(self, spec: TaskSpec, pairs: Pairs, stream: Stream) -> AgentState:
        q = new_table(pairs, 0.0, random_ties=False)
        cells = spec.representation.compile(spec.observations, q, stream).cells
        watching = Watching(cells, np.zeros(1, Index))
        return AgentState(q, watching, None, None, spec.discount, new_clock(), stream)

    def rule(self, spec: TaskSpec, agent: AgentState) -> "Relay":
        return Relay(None, np.zeros(2, np.int64), np.zeros(1))

    def __repr__(self) -> str:
        return repr(self.given)


@record
class Watching(NamedTuple):
    """Finds an observation's row, also for the one that comes with a termination."""

    cells: Any
    last_row: Indices  # One number.

    def locate(self, q: QTable, observation: Any) -> Index:
        return self.cells.cell(observation)

    def refresh(self, q: QTable, state: Index) -> None:
        pass

    def see_ending(self, world: Any, env_state: Any) -> None:
        world.report(env_state, self)

    def remember(self, observation: Any) -> None:
        self.last_row[0] = self.cells.cell(observation)

    def saved(self) -> Saved:
        return {}


@record
class Relay(NamedTuple):
    """Both the rule and the exploration. One call tells the agent a step and gets its next action.

    An argument costs a callback as much as the call itself, so only the row is one.
    """

    call: Any
    notes: Counts  # How the step ended, and the next action's place in its row.
    reward: Floats  # One number.

    def looks_ahead(self) -> bool:
        return False

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        if clock.steps == clock.episode_began:
            self.tell(state, BEGINS)
        return Index(q.first[state] + self.notes[1])

    def update(self, agent: AgentState, step: Experience) -> None:
        self.reward[0] = step.reward
        if step.next_state == agent.q.end:
            self.tell(agent.representation.last_row[0], TERMINATED)
        else:
            self.tell(step.next_state, TRUNCATED if step.is_last else GOES_ON)

    def tell(self, row: Index, ending: int) -> None:
        self.notes[0] = ending
        self.notes[1] = unless_failed(self.call(int(row)))

    def saved(self) -> Saved:
        return {}


def connected(relay: Relay, memory: Memory, show: Show, failures: Failures) -> Relay:
    """The relay, calling this memory's agent."""
    agent, rng, latest, _ = memory
    notes, reward, name = relay.notes.data, relay.reward.data, type(agent).__name__
    new = tuple.__new__  # It skips the named tuple's own constructor, which is Python.

    def serve(row: int) -> int:  # Called at every step, so it avoids what it can.
        step = state = answer = place = None
        try:
            ending = notes[0]
            state, menu = show(row)
            if ending != BEGINS:
                has_ended = ending == TERMINATED
                actions = () if has_ended else menu.actions
                was, action = latest
                step = new(
                    Step, (was, action, reward[0], state, actions, has_ended, ending == TRUNCATED)
                )
                agent.update(step)
                if ending:
                    return 0
                step = None
            answer = agent.act(state, menu.actions)
            try:
                place = menu.places[answer]
            except (KeyError, TypeError):
                place = -1
            if place < 0:
                chances = menu.chances(answer, f"{name}.act", state)
                answer = _drawn(chances, rng)
                place = menu.places[answer]
            latest[0], latest[1] = state, answer
            return place
        except BaseException as failure:
            call = f"{name}.update, given {step}" if step else f"{name}.act, in state {state!r}"
            is_ours = place is not None and isinstance(failure, ModelError)
            return failures.hold(failure, "" if is_ours else f"This came up in {call}.")

    return relay._replace(call=_Callback(serve))


def _drawn(chances: dict[Label, float], rng: np.random.Generator) -> Label:
    left = rng.random() if len(chances) > 1 else 0.0
    for action, chance in chances.items():
        if (left := left - chance) < 0:
            return action
    return action
