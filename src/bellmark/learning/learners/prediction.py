"""Learning the values of a given policy: a control rule, run on states with one action each."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Counts, Floats
from bellmark.base.errors import ModelError, SettingError
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved, is_sound
from bellmark.learning.engine.table import Index, QTable, new_table
from bellmark.learning.exploration import Exploration, draw_weighted
from bellmark.learning.learner import Learner, ValueLearner
from bellmark.learning.learners.monte_carlo import MonteCarlo
from bellmark.learning.learners.sarsa import Sarsa
from bellmark.learning.representations.representation import Discrete, full_rows
from bellmark.learning.schedules import Rate
from bellmark.models.gymnasium.numbering import source_of
from bellmark.models.labels import Labels
from bellmark.models.pairs import NO_PAIR, Pairs
from bellmark.models.policies.tabular import RandomPolicy


@dataclass(frozen=True, kw_only=True, repr=False)
class Prediction(Learner):
    """Follow a policy, and learn its state values as `run.values`.

    The same steps also give its action values, `run.q`. So `run.policy` is one improvement on it.

    Args:
        policy: In any form that `evaluate` takes. By default, every legal action is as likely.
        step_size: A number or a schedule.
        initial_value: Where values start.
    """

    policy: Any = field(default=None, kw_only=False)
    step_size: Rate | None = None
    initial_value: float = 0.0

    needs_table: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.number("initial_value", self.initial_value)
        self._control()

    def check(self, spec: TaskSpec) -> None:
        if not (isinstance(spec.representation, Discrete) and spec.lists_states):
            raise SettingError(f"{type(self).__name__} needs a problem whose states can be listed")

    def agent(self, spec: TaskSpec, pairs: Pairs, stream: Stream) -> AgentState:
        return self._control().agent(spec, pairs, stream)

    def rule(self, spec: TaskSpec, agent: AgentState) -> "PredictionRule":
        states = full_rows(Labels(range(agent.q.end)), Labels([None]))
        critic = agent._replace(q=new_table(states, self.initial_value, random_ties=False))
        control = self._control()
        return PredictionRule(control.rule(spec, agent), control.rule(spec, critic), critic)

    def state_values(self, q: QTable, rule: Any, chosen: Counts) -> Floats:
        return np.where(chosen == NO_PAIR, 0.0, rule.critic.q.values[:-1])

    def predicts(self, pairs: Pairs) -> Any:
        return RandomPolicy.uniform(pairs) if self.policy is None else self.policy

    def _control(self) -> ValueLearner:
        raise NotImplementedError

    def _shared(self) -> dict[str, Any]:
        follow = _Follow(self.policy)
        return {
            "step_size": self.step_size,
            "initial_value": self.initial_value,
            "exploration": follow,
        }


@dataclass(frozen=True, kw_only=True, repr=False)
class TDPrediction(Prediction):
    """Learn a given policy's values by TD(lambda) (Sutton, 1988).

    The state values are `run.values`. The same steps give the action values, `run.q`, so
    `run.policy` is one improvement on the policy followed.

    Args:
        policy: In any form that `evaluate` takes. By default, every legal action is as likely.
        step_size: A number or a schedule. By default ``Power(0.6)``.
        initial_value: Where values start.
        trace_decay: Lambda, from 0 (no eligibility traces) to 1.
        traces: On a repeated visit, an "accumulating" trace gains 1 and a "replacing" one is 1.
        trace_cutoff: A trace is dropped when it falls to this. 0 keeps all.
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> best = bm.solve(maze).policy
        >>> run = bm.learn(maze, bm.TDPrediction(best), episodes=300, seed=0)
        >>> round(run.values[0, 0])
        -4
    """

    trace_decay: float = Sarsa.trace_decay
    traces: str = Sarsa.traces
    trace_cutoff: float = Sarsa.trace_cutoff

    def _control(self) -> ValueLearner:
        return Sarsa(
            trace_decay=self.trace_decay,
            traces=self.traces,
            trace_cutoff=self.trace_cutoff,
            **self._shared(),
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class MonteCarloPrediction(Prediction):
    """Learn a given policy's values by averaging the returns that follow each state.

    The state values are `run.values`. The same steps give the action values, `run.q`, so
    `run.policy` is one improvement on the policy followed.

    Args:
        policy: In any form that `evaluate` takes. By default, every legal action is as likely.
        step_size: A number or a schedule. By default ``Power(1)``.
        initial_value: Where values start.
        first_visit: Learn only from a state's first visit in each episode.
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> best = bm.solve(maze).policy
        >>> run = bm.learn(maze, bm.MonteCarloPrediction(best), episodes=300, seed=0)
        >>> round(run.values[0, 0])
        -4
    """

    first_visit: bool = True

    def _control(self) -> ValueLearner:
        return MonteCarlo(first_visit=self.first_visit, **self._shared())


@record
class PredictionRule(NamedTuple):
    by_pair: Any
    by_state: Any
    critic: AgentState  # Its table has one pair for each state.

    def looks_ahead(self) -> bool:
        return True

    def update(self, agent: AgentState, step: Experience) -> None:
        self.by_pair.update(agent, step)
        state, after = step.state, step.next_state
        self.by_state.update(
            self.critic, Experience(state, state, step.reward, after, after, step.is_last)
        )
        self.critic.q.visits[state] += 1

    def saved(self) -> Saved:
        return {"by_pair": self.by_pair, "by_state": self.by_state, "critic": self.critic.q}

    def is_sound(self, agent: AgentState) -> bool:
        return is_sound(self.by_pair, agent) and is_sound((self.critic, self.by_state), self.critic)


@dataclass(frozen=True, repr=False)
class _Follow(Exploration):
    policy: Any

    def compile(self, pairs: Pairs, initial: Floats) -> "Following":
        from bellmark.models.gymnasium.readings import is_labelled
        from bellmark.models.policies.reading import tabulate

        if self.policy is None:
            return Following(np.ones(len(pairs)))
        source, remedy = source_of(pairs), "learn on the model itself, in its labels"
        if source is not None and is_labelled(self.policy, source, remedy=remedy):
            chances = np.zeros((len(pairs.states), len(pairs.actions)))
            chances[source.state, source.action] = tabulate(source, self.policy).chances
            chances[source.terminal, 0] = 1
            return Following(chances.ravel())
        return Following(tabulate(pairs, self.policy).chances)


@record
class Following(NamedTuple):
    chances: Floats

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        pair = draw_weighted(q, state, self.chances[q.first[state] :], stream)
        if not (q.legal[pair] and self.chances[pair] > 0):
            raise ModelError("the policy led to a state in which it names no legal action")
        return pair

    def saved(self) -> Saved:
        return {}  # The chances follow from the settings.
