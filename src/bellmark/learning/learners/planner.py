"""The default learner: count transitions, explore optimistically, and answer pessimistically.

It plans three ways on one empirical model. In each, a pair's counts earn more trust with every
try, and the rest of its Q value is a guess:

- the nominal plan guesses a typical value, and gives the other two their scale;
- the optimistic plan guesses high and adds noise the size of each pair's standard error, as
  randomised value functions do (Osband et al., 2016). The learner acts on it;
- the pessimistic plan guesses low, and takes off part of the standard error. It is the result.

Every amount comes from the rewards seen, so their unit and sign do not matter.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.compile.jit import inlined, record
from bellmark.counting.counts import NONE, TransitionCounts
from bellmark.counting.empirical import EmpiricalModel
from bellmark.counting.planning import MAX_TRUST, plan, ranked
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import QTable
from bellmark.learning.learners.counting import counts_for, sum_of_targets
from bellmark.learning.learners.replanning import ReplanningLearner, has_untried, next_plan

X = TypeVar("X", float, Floats)

OPTIMISM_HORIZON = 50  # Steps. Without one, an endless loop would collect unbounded optimism.
PESSIMISM = 0.5  # Standard errors.
WORST_GUESS = 100  # The pessimistic guess is at most this many scales below a typical value.

_OUTLOOK = np.dtype(
    [
        ("bonus", np.float64),  # What the optimistic guess adds to a nominal value.
        ("typical", np.float64),  # The nominal guess.
        ("replan_at", np.int64),  # A step.
    ]
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Planner(ReplanningLearner):
    """The learner that needs no tuning. It plans on a model that it counts from its own samples.

    It explores to find the best policy, not to earn well meanwhile. Its Q values are
    pessimistic: rarely tried actions are marked down, so that a lucky one does not win. It needs
    discrete states or a `Grid`.

    Args:
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> run = bm.learn(bm.problems.river_swim(states=4), bm.Planner(), steps=1000, seed=0)
        >>> run.policy[0]
        'right'
    """

    def step_limit(self, spec: TaskSpec) -> int:
        """Restart once discounting leaves little to gain, so that no trap takes all the steps."""
        horizon = 1 / (1 - spec.discount) if spec.discount < 1 else 200
        return (
            max(math.ceil(5 * horizon), 4 * spec.state_count)
            if spec.state_count
            else super().step_limit(spec)
        )

    def rule(self, spec: TaskSpec, agent: AgentState) -> "PlannerRule":
        outlook = np.array([(1.0, 0.0, agent.clock.steps + 1)], _OUTLOOK).view(np.recarray)[0]
        noise, nominal_q = np.zeros((2, len(agent.q.values)))
        nominal_values = np.zeros(len(agent.q.first) - 1)
        fade = float(1 - min(1, (1 - 1 / OPTIMISM_HORIZON) / max(spec.discount, 0.5)))
        return PlannerRule(counts_for(agent.q), outlook, noise, nominal_q, nominal_values, fade)

    def replan(self, agent: AgentState, rule: Any) -> None:
        replan(agent, rule)

    def learned(self, agent: AgentState, rule: Any) -> QTable:
        values = np.zeros_like(agent.q.values)
        if agent.q.visits.any():
            model = EmpiricalModel.of(rule.counts, agent.discount, agent.q.visits)
            values[model.pairs] = _pessimistic_q(model, rule)
        return agent.q._replace(values=values)


@record
class PlannerRule(NamedTuple):
    """Between plans, each step backs up its own pair, so that it changes the next choice there."""

    counts: TransitionCounts
    outlook: Any  # One record of _OUTLOOK.
    noise: Floats  # By pair, for a single try.
    nominal_q: Floats
    nominal_values: Floats
    fade: float  # The share of a target that is taken from the nominal plan.

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        pair = step.pair
        self.counts.add(pair, step.next_state, step.reward)
        times, total = sum_of_targets(self.counts, agent.q, agent.discount, pair)
        if times == 1:
            self.nominal_q[pair] = total
        guess = self.nominal_values[step.state] + self.outlook.bonus
        trust, offset = optimistic_terms(
            float(times), self.noise[pair], self.nominal_q[pair], guess, self.fade
        )
        agent.q.write(step.state, pair, offset + trust * total / times)

    def saved(self) -> Saved:
        o = np.asarray(self.outlook)
        return {
            "counts": self.counts,
            "outlook": {"bonus": o["bonus"], "typical": o["typical"], "replan_at": o["replan_at"]},
            "noise": self.noise,
            "nominal_q": self.nominal_q,
            "nominal_values": self.nominal_values,
        }

    def is_sound(self, agent: AgentState) -> bool:
        numbers = self.noise, self.nominal_q, self.nominal_values, self.outlook.item()
        return self.counts.agree_with(agent.q.visits) and all(
            np.isfinite(part).all() for part in numbers
        )


@inlined
def optimistic_terms(times: X, noise: X, nominal_q: X, guess: X, fade: float) -> tuple[X, X]:
    """The trust and the offset in ``Q = offset + trust * mean target``, for one pair or many."""
    doubt = 1 / (1 + times * times)
    besides = (1 - fade) * noise / np.sqrt(times) + fade * nominal_q
    return (1 - doubt) * (1 - fade), (1 - doubt) * besides + doubt * guess


def replan(agent: AgentState, rule: PlannerRule) -> None:
    """Plan afresh, and write the optimistic Q values into the table that the agent acts on."""
    q, outlook, steps = agent.q, rule.outlook, int(agent.clock.steps)
    model = EmpiricalModel.of(rule.counts, agent.discount, q.visits)
    rng = np.random.default_rng(agent.stream.words)
    visits = np.bincount(model.owner, model.times, model.states)

    doubt = 1 / (1 + 10 * model.times)
    typical, unit = outlook.typical, _least_reward(model)
    nominal = plan(
        model, 1 - doubt, doubt * typical, visits == 0, typical, unit, rule.nominal_values
    )
    rule.nominal_values[:], rule.nominal_q[model.pairs] = nominal.values, nominal.q
    outlook.typical, top, scale = _magnitudes(rule, visits, unit)

    # The bonus is mostly small, to settle close calls, and at times vast, in case the scale is off.
    outlook.bonus = scale * 0.001 / rng.uniform(0.01, 1) ** 5
    # Plans with little noise test the best-looking policy, and those with much test the others.
    deviation = model.targets(nominal.values)[1]
    noise = rng.uniform(0, 1.8) * rng.normal(0.3, 1, len(model.pairs)) * deviation
    guess = nominal.values[model.owner] + outlook.bonus
    terms = optimistic_terms(model.times, noise, nominal.q, guess, rule.fade)

    is_unknown = has_untried(q) | (visits == 0)
    optimistic = plan(model, *terms, is_unknown, top + outlook.bonus, scale, nominal.values)
    q.values[:-1], q.runner_up[:] = top + outlook.bonus, np.inf
    q.values[model.pairs], rule.noise[model.pairs] = optimistic.q, noise
    outlook.replan_at = next_plan(steps, model, q, soonest=32)


def _least_reward(model: EmpiricalModel) -> float:
    """The size of the smallest reward other than 0, which gives a scale where values do not."""
    sizes = np.abs(model.reward[model.reward != 0])
    return sizes.min() if len(sizes) else 1.0


def _magnitudes(rule: PlannerRule, visits: Any, unit: float) -> tuple[float, float, float]:
    """A typical nominal value, the highest one, and a scale that no avoided penalty inflates."""
    values, visits = rule.nominal_values[visits > 0], visits[visits > 0]
    order = np.argsort(values)
    weights = np.cumsum(visits[order])
    typical = float(values[order[np.searchsorted(weights, weights[-1] / 2)]])  # The median.
    can_end = rule.counts.arrivals[-1] != NONE
    top = values.max(initial=0 if can_end else -np.inf)
    return typical, top, max(top - typical, abs(typical), unit)


def _pessimistic_q(model: EmpiricalModel, rule: PlannerRule) -> Floats:
    values, visits = rule.nominal_values, np.bincount(model.owner, model.times, model.states)
    typical, _, scale = _magnitudes(rule, visits, _least_reward(model))
    lowest = min((model.reward + model.discount * values[model.next_state]).min(), values.min())
    worst = max(lowest, typical - WORST_GUESS * scale)
    mean, deviation = model.targets(values)
    trust = np.minimum(1 - 1 / (1 + model.times**3), MAX_TRUST)
    margin = PESSIMISM * deviation / np.sqrt(model.times)
    offset = (1 - trust) * np.minimum(worst, mean) - trust * margin
    _, q, chosen = plan(model, trust, offset, visits == 0, worst, scale)
    return ranked(model, q, chosen)
