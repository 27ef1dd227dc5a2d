"""Learning the values of a given policy: a control rule, run on states with one action each."""

import copy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Counts, Flags, Floats, Indices
from bellmark.base.errors import SettingError
from bellmark.compile.jit import inlined, record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved, is_sound
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.learner import Learner, ValueLearner
from bellmark.learning.learners import critics
from bellmark.learning.learners.following import Advised, Following, chances_of
from bellmark.learning.learners.monte_carlo import MonteCarlo
from bellmark.learning.learners.off_policy import (
    OffPolicyMonteCarloRule,
    OffPolicyTDRule,
    behaving,
    new_ratios,
)
from bellmark.learning.learners.sarsa import Sarsa
from bellmark.learning.learners.trajectory import new_trajectory
from bellmark.learning.policies import GreedyPolicy
from bellmark.learning.representations.representation import Discrete, Representation, Tabular
from bellmark.learning.schedules import Power, Rate, compile_rate
from bellmark.models.pairs import NO_PAIR, Pairs
from bellmark.models.policies.plan import AnyPlan
from bellmark.models.policies.tabular import RandomPolicy

SETTLING = 10_000  # Steps, after which the step size of shared weights begins to fall.


@dataclass(frozen=True, kw_only=True, repr=False)
class Prediction(Learner):
    """Learn a policy's state values.

    The state values are `run.values`, or with a representation ``run.predict(observation)``. The
    same steps give the action values, so `run.policy` is one improvement on the policy.

    Args:
        policy: As for `evaluate`, but not a plan. By default, every legal action is as likely.
        behaviour: Another policy to follow instead, or "uniform". It must sometimes take each
            action that `policy` takes. The values are still those of `policy`.
        importance_sampling: How to correct for the behaviour. "ordinary" scales by the ratio of
            the two policies' chances, and "weighted" by that over its mean, which varies less.
        step_size: A number or a schedule.
        initial_value: Where values start.
    """

    policy: Any = field(default=None, kw_only=False)
    behaviour: Any = None
    importance_sampling: str = "weighted"
    step_size: Rate | None = None
    initial_value: float = 0.0

    approximates_models: ClassVar[bool] = True
    step_size_factor: ClassVar[float] = 1  # Of the default for shared weights.

    def __post_init__(self) -> None:
        super().__post_init__()
        settings.number("initial_value", self.initial_value)
        settings.one_of("importance_sampling", self.importance_sampling, ("ordinary", "weighted"))
        if isinstance(self.behaviour, str) and self.behaviour != "uniform":
            raise SettingError(f"behaviour must be a policy or 'uniform', not {self.behaviour!r}")
        self._control()

    def adapted(self, representation: Representation) -> Representation:
        return replace(critics.on_policy(representation), keep_best=False)

    def check(self, spec: TaskSpec) -> None:
        if isinstance(self.policy, AnyPlan) or isinstance(self.behaviour, AnyPlan):
            raise SettingError(
                "a prediction needs one policy for all steps, and not a plan for a horizon; "
                "pass plan.at(step)"
            )
        held = spec.approximation.representation if spec.approximation else spec.representation
        if isinstance(held, Discrete) and not spec.lists_states:
            name = type(self).__name__
            raise SettingError(f"{name} needs states that can be listed, or a representation")
        if self.behaviour is not None and not isinstance(held, Discrete):
            raise SettingError(f"behaviour= needs a table of states, not {held.title}")
        self._control().check(spec._replace(representation=held))

    def default_step_size(self, held: Representation) -> Rate:
        """A policy's values stand still, so even shared weights come to rest."""
        usual = self._control().default_step_size(held)
        if isinstance(usual, float):
            return Power(0.6, usual * self.step_size_factor, SETTLING, over="steps")
        return usual

    def reach(self, spec: TaskSpec) -> int:
        return self._control().reach(spec)

    def agent(self, spec: TaskSpec, pairs: Pairs, stream: Stream) -> AgentState:
        agent = self._control().agent(spec, pairs, stream)
        if isinstance(spec.representation, Discrete):
            return agent._replace(exploration=self._following(pairs))
        values = critics.value_table(len(pairs.states), self.initial_value)
        held = spec.representation.compile(spec.observations, values, stream)
        is_advised = self.policy is not None
        return agent._replace(
            representation=critics.ActorAndCritic(agent.representation, held, values),
            exploration=Advised(np.zeros(1, np.int64)) if is_advised else self._following(pairs),
            step_size=self._step_size(spec.representation),
        )

    def rule(self, spec: TaskSpec, agent: AgentState) -> Any:
        actor, rows = agent, np.arange(agent.q.end + 1, dtype=Index)
        if spec.approximation:
            shared = spec.approximation.representation
            q, held, rows = critics.over_states(
                spec.approximation, self.initial_value, agent.stream
            )
            held = critics.self_updating(shared, held)
            critic = agent._replace(q=q, representation=held, step_size=self._step_size(shared))
        elif isinstance(both := agent.representation, critics.ActorAndCritic):
            own, held = (critics.self_updating(spec.representation, each) for each in both[:2])
            actor = agent._replace(representation=own)
            critic = agent._replace(q=both.values, representation=held)
        else:
            critic = agent._replace(q=critics.value_table(int(agent.q.end), self.initial_value))
        if self.behaviour is not None:
            return self._off_policy_rule(spec, agent, critic)
        by_pair, by_state = (self._control().rule(spec, each) for each in (actor, critic))
        return PredictionRule(by_pair, by_state, actor, critic, rows)

    def held(self, agent: AgentState, rule: Any) -> Any:
        return getattr(agent.representation, "actor", agent.representation)

    def state_values(self, q: QTable, rule: Any, chosen: Counts) -> Floats:
        held, values = rule.critic.representation, rule.critic.q
        rows = getattr(rule, "rows", np.arange(values.end))[: len(chosen)]
        if isinstance(held, Tabular):
            found = values.values[rows]
        else:
            found = critics.refreshed(held, copy.deepcopy(values), rows)
        return np.where(chosen == NO_PAIR, 0.0, found)

    def predictor(self, agent: AgentState) -> GreedyPolicy | None:
        if not isinstance(both := agent.representation, critics.ActorAndCritic):
            return None
        return GreedyPolicy(*copy.deepcopy((both.critic, both.values)), trust_untried=True)

    @property
    def follows(self) -> Any:
        return self.policy

    def predicts(self, pairs: Pairs, legal: Flags) -> Any:
        if self.policy is not None and legal.all():
            return self.policy
        chances = chances_of(self.policy, pairs) * legal
        totals = pairs.by_state(chances)[pairs.state]
        return RandomPolicy(pairs, chances / np.where(totals, totals, 1))

    def _following(self, pairs: Pairs) -> Any:
        chances = chances_of(self.policy, pairs)
        if self.behaviour is None:
            return Following(chances)
        behaviour = None if isinstance(self.behaviour, str) else self.behaviour
        return behaving(chances, chances_of(behaviour, pairs), pairs)

    def _step_size(self, held: Representation) -> Any:
        given = self.step_size
        return compile_rate(self.default_step_size(held) if given is None else given)

    def _control(self) -> ValueLearner:
        raise NotImplementedError

    def _off_policy_rule(self, spec: TaskSpec, agent: AgentState, critic: AgentState) -> Any:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True, repr=False)
class TDPrediction(Prediction):
    """Learn a given policy's values by TD(lambda) (Sutton, 1988).

    The state values are `run.values`, or with a representation ``run.predict(observation)``. The
    same steps give the action values, so `run.policy` is one improvement on the policy.

    Args:
        policy: As for `evaluate`, but not a plan. By default, every legal action is as likely.
        behaviour: Another policy to follow instead, or "uniform". It must sometimes take each
            action that `policy` takes. The values are still those of `policy`.
        importance_sampling: How to correct for the behaviour. "ordinary" scales by the ratio of
            the two policies' chances, and "weighted" by that over its mean, which varies less.
        step_size: A number or a schedule. By default ``Power(0.6)`` for a table or a Grid. For
            Tiles it falls from 0.1, and for a Network from 0.001.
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

    def _control(self) -> Sarsa:
        return Sarsa(
            step_size=self.step_size,
            initial_value=self.initial_value,
            trace_decay=self.trace_decay,
            traces=self.traces,
            trace_cutoff=self.trace_cutoff,
        )

    def _off_policy_rule(self, spec: TaskSpec, agent: AgentState, critic: AgentState) -> Any:
        by_pair, by_state = (self._control().credit(spec, each) for each in (agent, critic))
        ratios = new_ratios(critic.q, self.importance_sampling)
        return OffPolicyTDRule(by_pair, by_state, ratios, critic)


@dataclass(frozen=True, kw_only=True, repr=False)
class MonteCarloPrediction(Prediction):
    """Learn a given policy's values by averaging the returns that follow each state.

    The state values are `run.values`, or with a representation ``run.predict(observation)``. The
    same steps give the action values, so `run.policy` is one improvement on the policy.

    Args:
        policy: As for `evaluate`, but not a plan. By default, every legal action is as likely.
        behaviour: Another policy to follow instead, or "uniform". It must sometimes take each
            action that `policy` takes. The values are still those of `policy`.
        importance_sampling: How to correct for the behaviour. "ordinary" scales by the ratio of
            the two policies' chances, and "weighted" by that over its mean, which varies less.
        step_size: A number or a schedule. By default ``Power(1)`` for a table or a Grid. For Tiles
            it falls from 0.01, and for a Network from 0.0001.
        initial_value: Where values start.
        first_visit: Learn only from a state's first visit in each episode, or with a Grid a cell's.
            Tiles and a Network learn from every visit.
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> best = bm.solve(maze).policy
        >>> run = bm.learn(maze, bm.MonteCarloPrediction(best), episodes=300, seed=0)
        >>> round(run.values[0, 0])
        -4
    """

    first_visit: bool = True

    step_size_factor: ClassVar[float] = 0.1  # An episode's many returns are correlated.

    def rule(self, spec: TaskSpec, agent: AgentState) -> Any:
        rule = super().rule(spec, agent)
        if spec.approximation and not spec.approximation.representation.is_table:
            # Small steps towards a few returns an episode would hardly move the weights.
            return rule._replace(by_state=rule.by_state._replace(first_visit=False))
        return rule

    def _control(self) -> MonteCarlo:
        return MonteCarlo(
            step_size=self.step_size, initial_value=self.initial_value, first_visit=self.first_visit
        )

    def _off_policy_rule(self, spec: TaskSpec, agent: AgentState, critic: AgentState) -> Any:
        by_pair, by_state = (new_ratios(a.q, self.importance_sampling) for a in (agent, critic))
        episode, weights = new_trajectory(self.reach(spec)), np.ones(self.reach(spec) + 1)
        once = bool(self.first_visit)
        return OffPolicyMonteCarloRule(episode, weights, by_pair, by_state, critic, once)


@record
class PredictionRule(NamedTuple):
    by_pair: Any
    by_state: Any
    actor: AgentState
    critic: AgentState  # Its table has one pair in each row.
    rows: Indices  # The critic's, for each of the actor's.

    def looks_ahead(self) -> bool:
        return True

    def update(self, agent: AgentState, step: Experience) -> None:
        _learn(self.by_pair, self.actor, step)
        row, after = self.rows[step.state], self.rows[step.next_state]
        own = Experience(row, row, step.reward, after, after, step.is_last)
        _learn(self.by_state, self.critic, own)
        self.critic.q.visits[row] += 1

    def saved(self) -> Saved:
        held = {"actor": self.actor.representation, "critic": self.critic.representation}
        rules = {"by_pair": self.by_pair, "by_state": self.by_state}
        return {**rules, "critic": self.critic.q, "held": held}

    def is_sound(self, agent: AgentState) -> bool:
        sides = (self.actor, self.by_pair), (self.critic, self.by_state)
        return all(is_sound(side, side[0]) for side in sides)


@inlined
def _learn(rule: Any, agent: AgentState, step: Experience) -> None:
    agent.representation.refresh(agent.q, step.state)
    if step.next_state != agent.q.end:
        agent.representation.refresh(agent.q, step.next_state)
    rule.update(agent, step)
