"""The learner itself. The loop only acts and records; all learning happens in its pauses."""

import copy
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.clock import new_clock
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Arrays, Saved
from bellmark.learning.engine.table import new_table
from bellmark.learning.learner import Learner
from bellmark.learning.representations.representation import (
    Observations,
    Representation,
    recent_rows,
)
from bellmark.learning.schedules import compile_rate
from bellmark.learning.world_model.actor import ROWS, Actor, Bursts, new_actor, new_weights
from bellmark.learning.world_model.coach import Coach, Knowledge, lags_for, new_knowledge
from bellmark.learning.world_model.insight import Insight, insight_of
from bellmark.learning.world_model.replay import Reservoir, new_reservoirs
from bellmark.models.labels import Labels
from bellmark.models.pairs import Pairs

MOST_FEATURES = MOST_ACTIONS = 1024
HIGHEST_DISCOUNT = 0.995  # Unless the learner is given its own. Values settle slowly beyond it.


@dataclass(frozen=True, repr=False)
class Unprepared(Representation):
    """Observations as they come, for a learner that finds its own way to hold values."""

    is_table: ClassVar[bool] = False
    is_managed: ClassVar[bool] = False

    def rows(self, observations: Observations, actions: Labels, reach: int) -> Pairs:
        return recent_rows(self, ROWS, actions)

    @property
    def title(self) -> str:
        return "WorldModel"


@dataclass(frozen=True, kw_only=True, repr=False)
class WorldModel(Learner):
    """The learner for vectors of numbers that needs no tuning, no bounds and no representation.

    It learns a model of the world from its own steps and practises in it, so it spends seconds of
    computing to save real steps. Where the model misleads, it learns from real steps alone. It
    returns the latest policy that did well when it was tried.

    Args:
        effort: How much to practise, as a multiple of the usual. The time taken follows it.
        discount: Learn with this discount and not the problem's, by which it is still graded.
            Otherwise it learns with at most 0.995.

    Examples:
        >>> pole = bm.problems.cart_pole(step_limit=50)
        >>> run = bm.learn(pole, bm.WorldModel(effort=0.2), steps=1000, seed=0)
        >>> run.performance.mean_return > 40, run.insight.memory
        (True, 0)
    """

    effort: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.number("effort", settings.positive("effort", self.effort), high=1000)

    def check(self, spec: TaskSpec) -> None:
        if not isinstance(spec.representation, Unprepared):
            raise SettingError(
                f"WorldModel takes vectors of numbers as they are, not {spec.representation!r}"
            )
        settings.whole("the number of features", len(spec.observations.low), 1, MOST_FEATURES)

    def agent(self, spec: TaskSpec, pairs: Pairs, stream: Stream) -> AgentState:
        features = len(spec.observations.low)
        actions = settings.whole("the number of actions", len(pairs.actions), 1, MOST_ACTIONS)
        return AgentState(
            new_table(pairs, 0.0, random_ties=True),
            new_actor(new_weights(features, lags_for(features), actions)),
            Bursts(np.ones(1), np.zeros(2, np.int64)),
            compile_rate(1),
            min(spec.discount, HIGHEST_DISCOUNT) if self.discount is None else spec.discount,
            new_clock(),
            stream,
        )

    def rule(self, spec: TaskSpec, agent: AgentState) -> "Recorder":
        actor, actions = agent.representation, int(agent.q.first[1])
        known = new_knowledge(len(spec.observations.low), actions, agent)
        return Recorder(*new_reservoirs(len(actor.seen), actions), actor, known)

    def next_pause(self, agent: AgentState, rule: Any) -> int:
        agenda, due = rule.known.agenda, rule.known.stretch.due_at[0]
        return int(agent.clock.steps if agenda.sweeps_left else min(due, agenda.practise_at))

    def next_pause_episode(self, agent: AgentState, rule: Any) -> int:
        return int(rule.known.stretch.due_at[1])

    def pause(self, agent: AgentState, rule: Any) -> Any:
        Coach(rule.known, rule.steps, rule.endings, agent, self.effort).work()
        return rule

    def with_room_for(self, rule: Any, arrays: Arrays) -> Any:
        for name in "steps", "endings":
            getattr(rule, name).offered[:] = arrays[f"rule.{name}.offered"]
        return rule

    def held(self, agent: AgentState, rule: Any) -> Actor:
        return new_actor(copy.deepcopy(rule.known.kept))

    def insight(self, rule: Any) -> Insight:
        return insight_of(rule.known, rule.steps)


@record
class Recorder(NamedTuple):
    steps: Reservoir
    endings: Reservoir
    actor: Actor
    known: Knowledge

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        q, seen, stream = agent.q, self.actor.seen, agent.stream
        action, ended = step.pair - q.first[step.state], step.next_state == q.end
        legal = q.legal[q.first[step.next_state] :]
        self.steps.offer(seen, action, step.reward, ended, legal, stream)
        if ended:
            self.endings.offer(seen, action, step.reward, ended, legal, stream)
        if step.is_last:
            self.actor.forget()

    def saved(self) -> Saved:
        return {"steps": self.steps, "endings": self.endings, "known": self.known}
