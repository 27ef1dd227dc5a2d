"""What the learners of a random policy share (Sutton and Barto, 2018, chapter 13).

The table holds preferences, and the policy is their softmax. A critic learns each state's value,
in a second copy of the representation. A step moves the preferences of its state by

    step size * (target - value) * gradient of ln chance(action).

Like most implementations, and unlike the book, these do not weight a step by discount**time.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Counts, Floats
from bellmark.base.errors import SettingError
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.clock import new_clock
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index, QTable, new_table
from bellmark.learning.learner import Learner
from bellmark.learning.learners.critics import ActorAndCritic, on_policy, value_table
from bellmark.learning.representations.network import Network
from bellmark.learning.representations.representation import (
    Representation,
)
from bellmark.learning.schedules import Power, Rate, check_rate, compile_rate, counts_visits
from bellmark.learning.softmax import by_preference
from bellmark.models.labels import Label
from bellmark.models.pairs import NO_PAIR, Pairs

TABLE_STEP, TILES_STEP, NETWORK_STEP, NETWORK_VALUE_STEP = Power(0.5, 0.15, 100), 0.05, 3e-4, 3e-3
FORGETTING = 30  # The advantages' mean square covers about the last 1/30 of the steps.


@dataclass(frozen=True, kw_only=True, repr=False)
class PolicyGradient(Learner):
    """A learner that climbs the gradient of a softmax policy's value.

    Args:
        step_size: For the preferences. By default, errors are measured by their own recent size.
        value_step_size: For the critic.
        initial_policy: Where the policy starts, the same in every state.
    """

    step_size: Rate | None = None
    value_step_size: Rate | None = None
    initial_policy: Mapping[Label, float] | None = None

    is_random: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "step_size", "value_step_size":
            if getattr(self, name) is not None:
                check_rate(name, getattr(self, name))

    def check(self, spec: TaskSpec) -> None:
        if spec.representation.is_table:
            return
        need = f"needs a table or a Grid, not {spec.representation.title}"
        if self.initial_policy is not None:
            raise SettingError(f"initial_policy {need}")
        if counts_visits(self.step_size) or counts_visits(self.value_step_size):
            raise SettingError(f"a step size that counts visits {need}")

    def adapted(self, representation: Representation) -> Representation:
        return on_policy(representation)

    def agent(self, spec: TaskSpec, pairs: Pairs, stream: Stream) -> AgentState:
        held, values = spec.representation, value_table(len(pairs.states), 0.0)
        preferences = new_table(pairs, self._initial_preferences(pairs), random_ties=False)
        actor, critic = (held.compile(spec.observations, q, stream) for q in (preferences, values))
        usual = TABLE_STEP if held.is_table else TILES_STEP if held.has_cells else NETWORK_STEP
        return AgentState(
            preferences,
            ActorAndCritic(actor, critic, values),
            by_preference(preferences),
            compile_rate(usual if self.step_size is None else self.step_size),
            spec.discount,
            new_clock(),
            stream,
        )

    def gradient(self, spec: TaskSpec, agent: AgentState, baseline: bool = True) -> "Gradient":
        held = spec.representation
        usual = held.step_size if held.has_cells else NETWORK_VALUE_STEP
        return Gradient(
            agent.representation.values,
            compile_rate(usual if self.value_step_size is None else self.value_step_size),
            baseline=baseline,
            is_relative=self.step_size is None,
            variance=np.zeros(1),
            updates=np.zeros(1, np.int64),
            batches=InBatches(held.batch) if isinstance(held, Network) else AtOnce(),
        )

    def _initial_preferences(self, pairs: Pairs) -> Floats | float:
        if (given := self.initial_policy) is None:
            return 0.0
        if not (isinstance(given, Mapping) and set(given) == set(pairs.actions)):
            raise SettingError(
                f"initial_policy needs a chance for each action of {pairs.actions!r}"
            )
        chances = [settings.positive("an initial chance", given[each]) for each in pairs.actions]
        return np.log(chances)[pairs.action]

    def held(self, agent: AgentState, rule: Any) -> Any:
        return agent.representation.actor

    def state_values(self, q: QTable, rule: Any, chosen: Counts) -> Floats:
        return np.where(chosen == NO_PAIR, 0.0, rule.gradient.values.values[: len(chosen)])


@record
class Gradient(NamedTuple):
    values: QTable  # The critic's.
    value_step_size: Any
    baseline: bool
    is_relative: bool
    variance: Floats  # One number: the recent advantages' mean square.
    updates: Counts  # One number.
    batches: Any

    def ascend(self, agent: AgentState, state: Index, pair: Index, target: float) -> None:
        """Learn that taking this pair in this state was followed by this return."""
        q, values, both, softmax = agent.q, self.values, agent.representation, agent.exploration
        both.refresh(q, state)
        visits, error = values.visits[state], target - values.values[state]
        step_size = self.value_step_size.now(agent.clock, values, state, visits)
        both.critic.adjust(values, state, state, step_size, error)
        values.visits[state] += 1

        advantage = error if self.baseline else target
        if self.is_relative:
            advantage = self.scaled(advantage)
        step_size = agent.step_size.now(agent.clock, values, state, visits)
        softmax.weigh(q, state)
        for each in q.row(state):
            slope = (each == pair) - softmax.chances[each - q.first[state]]
            both.actor.adjust(q, state, Index(each), step_size, advantage * slope)
        self.updates[0] += 1
        self.batches.apply(both, self.updates[0])

    def scaled(self, advantage: float) -> float:
        """In units of the root mean square of recent ones."""
        weight = FORGETTING / (FORGETTING + self.updates[0])
        self.variance[0] += weight * (advantage * advantage - self.variance[0])
        return advantage / math.sqrt(self.variance[0]) if self.variance[0] else 0.0

    def saved(self) -> Saved:
        return {"variance": self.variance, "updates": self.updates}

    def is_sound(self, agent: AgentState) -> bool:
        return bool(self.variance[0] >= 0 and self.updates[0] >= 0)


@record
class AtOnce(NamedTuple):
    """A table and tiles change as they are adjusted."""

    unused: bool = False

    def apply(self, both: ActorAndCritic, updates: int) -> None:
        pass


@record
class InBatches(NamedTuple):
    """A network only gathers its gradient."""

    size: int

    def apply(self, both: ActorAndCritic, updates: int) -> None:
        if updates % self.size == 0:
            both.actor.adam.ascend(both.actor.layers, both.actor.step_size[0])
            both.critic.adam.ascend(both.critic.layers, both.critic.step_size[0])
