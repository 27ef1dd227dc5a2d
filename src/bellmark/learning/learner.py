"""What all learners share. A learner is a record of settings that builds its compiled parts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.base.errors import SettingError
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.clock import new_clock
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Arrays
from bellmark.learning.engine.table import QTable, new_table
from bellmark.learning.exploration import EpsilonGreedy, Exploration
from bellmark.learning.representations.representation import Representation
from bellmark.learning.schedules import Rate, check_rate, compile_rate, counts_visits
from bellmark.models.labels import Label
from bellmark.models.pairs import Pairs
from bellmark.models.values import ActionValues

if TYPE_CHECKING:
    from bellmark.learning.policies import GreedyPolicy
    from bellmark.learning.world_model.insight import Insight
    from bellmark.models.policies.reading import PolicyLike

NEVER = 2**62


@dataclass(frozen=True, kw_only=True, repr=False)
class Learner(settings.Settings):
    """The base of every learner: a frozen record of settings, which any number of runs can share.

    Args:
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> learner = bm.QLearning(discount=0.9)
        >>> isinstance(learner, bm.Learner), learner
        (True, QLearning(discount=0.9))
    """

    discount: float | None = None

    state_version: ClassVar[int] = 1  # Raise it when the saved arrays change meaning.
    criterion: ClassVar[str] = "total"
    needs_table: ClassVar[bool] = False
    seeks_policy: ClassVar[bool] = True  # Whether its greedy policy is what the run is for.
    is_random: ClassVar[bool] = False  # Whether its policy is the softmax of its table's values.
    approximates_models: ClassVar[bool] = False  # Whether it takes a representation on an MDP.
    plans_result: ClassVar[bool] = False  # Whether `learned` computes Q values of its own.

    def __post_init__(self) -> None:
        if self.discount is not None:
            settings.number("discount", self.discount, 0, 1)

    def agent(self, spec: TaskSpec, pairs: Pairs, stream: Stream) -> AgentState:
        raise NotImplementedError

    def rule(self, spec: TaskSpec, agent: AgentState) -> Any:
        """A record with the methods ``update(agent, step)`` and ``looks_ahead()``."""
        raise NotImplementedError

    def check(self, spec: TaskSpec) -> None:
        """Refuse a task that makes no sense with these settings."""
        if self.needs_table and not spec.representation.is_table:
            name = type(self).__name__
            raise SettingError(f"{name} needs a table or a Grid, not {spec.representation!r}")

    def adapted(self, representation: Representation) -> Representation:
        """The representation in the form that this learner needs."""
        return representation

    def step_limit(self, spec: TaskSpec) -> int:
        """Where to cut off episodes if the problem does not say, so that every one ends."""
        return max(10_000, 10 * spec.state_count)

    def reach(self, spec: TaskSpec) -> int:
        """How many steps back an update can go."""
        return 1

    def next_pause(self, agent: AgentState, rule: Any) -> int:
        """The step at which the loop should stop for `pause`."""
        return NEVER

    def next_pause_episode(self, agent: AgentState, rule: Any) -> int:
        """The count of episodes at which it should stop too."""
        return NEVER

    def pause(self, agent: AgentState, rule: Any) -> Any:
        """Do work that the compiled loop cannot, and give the rule to go on with."""
        return rule

    def with_room_for(self, rule: Any, arrays: Arrays) -> Any:
        """A new rule, with any arrays that grow during a run as long as these saved ones."""
        return rule

    def learned(self, agent: AgentState, rule: Any) -> QTable:
        """The Q values to report and to take the policy from. Asking changes nothing."""
        return agent.q

    def held(self, agent: AgentState, rule: Any) -> Any:
        """The representation that goes with those."""
        return agent.representation

    def insight(self, rule: Any) -> "Insight | None":
        return None

    def state_values(self, q: QTable, rule: Any, chosen: Counts) -> Floats:
        """What each state is worth, given its chosen pair."""
        return q.values.take(chosen)  # NO_PAIR finds the end's 0.

    def predictor(self, agent: AgentState) -> "GreedyPolicy | None":
        """State values that are held by observation, as the Q values of a lone action."""
        return None

    @property
    def follows(self) -> "PolicyLike | None":
        """A policy that must be asked about each observation."""
        return None

    def predicts(self, pairs: Pairs, legal: Flags) -> "PolicyLike | None":
        """The policy whose values it learns, as a mask leaves it, if that is not the best one."""
        return None

    @property
    def reports_own_table(self) -> bool:
        """Whether its policy and its values can be read straight from the table that it acts on."""
        return not self.plans_result and type(self).state_values is Learner.state_values

    @property
    def starts_informed(self) -> bool:
        """Whether the Q values of untried actions mean something."""
        return False


@dataclass(frozen=True, kw_only=True, repr=False)
class ValueLearner(Learner):
    """A learner that moves Q values towards targets.

    Args:
        step_size: A number or a schedule; above 1 is legal. By default, what suits the
            representation: ``Power(0.6)`` for a table.
        exploration: How actions are picked while learning.
        initial_value: Where Q starts: a number, ``function(state, action)``, or the `q` of a
            solution or another run.
        ties: Which of several greedy actions to take: "random" or "first".
    """

    step_size: Rate | None = None
    exploration: Exploration = EpsilonGreedy(0.1)
    initial_value: float | Callable[[Label, Label], float] | Mapping[Label, Any] = 0.0
    ties: str = "random"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.step_size is not None:
            check_rate("step_size", self.step_size)
        if not isinstance(self.exploration, Exploration):
            example = "such as EpsilonGreedy(0.1)"
            raise SettingError(f"exploration must be a rule {example}, not {self.exploration!r}")
        if not self.starts_informed:
            settings.number("initial_value", self.initial_value)
        settings.one_of("ties", self.ties, ("random", "first"))

    def check(self, spec: TaskSpec) -> None:
        super().check(spec)
        if self.starts_informed and not spec.lists_states:
            raise SettingError("an initial_value by state needs states that can be listed")
        needs = {
            "a step_size that counts visits": counts_visits(self.step_size),
            f"exploration={self.exploration!r}": self.exploration.counts_visits(),
            "an initial_value by state": self.starts_informed,
        }
        for setting, is_used in needs.items():
            if is_used and not spec.representation.is_table:
                raise SettingError(
                    f"{setting} needs a table or a Grid, not {spec.representation!r}"
                )

    def agent(self, spec: TaskSpec, pairs: Pairs, stream: Stream) -> AgentState:
        q = new_table(pairs, self._initial_values(pairs), random_ties=self.ties == "random")
        usual = self.default_step_size(spec.representation)
        return AgentState(
            q,
            spec.representation.compile(spec.observations, q, stream),
            self.exploration.compile(pairs, q.values),
            compile_rate(usual if self.step_size is None else self.step_size),
            spec.discount,
            new_clock(),
            stream,
        )

    def default_step_size(self, representation: Representation) -> Rate:
        return representation.step_size

    @property
    def starts_informed(self) -> bool:
        return callable(self.initial_value) or isinstance(self.initial_value, Mapping)

    def _initial_values(self, pairs: Pairs) -> Floats | float:
        given = self.initial_value
        if isinstance(given, ActionValues) and given.pairs is pairs:
            values = given.array
        elif isinstance(given, Mapping) or callable(given):
            look_up = given if callable(given) else lambda state, action: given[state][action]
            labelled = zip(pairs.state.tolist(), pairs.action.tolist(), strict=True)
            try:
                values = np.array(
                    [look_up(pairs.states[s], pairs.actions[a]) for s, a in labelled], float
                )
            except KeyError as missing:
                raise SettingError(f"initial_value lacks an entry: {missing}") from None
        else:
            return given
        if not (finite := np.isfinite(values)).all():
            pair = int(np.argmin(finite))
            raise SettingError(f"initial_value is {values[pair]} for {pairs.describe(pair)}")
        return values
