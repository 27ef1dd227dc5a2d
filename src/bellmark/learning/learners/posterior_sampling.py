"""Posterior sampling (Strens, 2000): draw a model that fits the counts, and act as is best in it.

A pair's posterior is a Dirichlet process: the outcomes seen, and some prior weight on one that
was not, which is guessed to be good. The priors come from the data too:

- an action gets as much weight on the unseen as it has been apt to show new outcomes elsewhere;
- a pair of such an action counts as untried until its one outcome has repeated often enough;
- guesses are differences between the values seen, so the rewards' unit and offset drop out.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Flags, Floats
from bellmark.compile.jit import record
from bellmark.counting.counts import NONE, TransitionCounts
from bellmark.counting.empirical import EmpiricalModel
from bellmark.counting.planning import PlannedValues, plan, ranked
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.spec import TaskSpec
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import QTable
from bellmark.learning.learners.counting import counts_for, sum_of_targets
from bellmark.learning.learners.replanning import ReplanningLearner, has_untried, next_plan

USUAL_WEIGHT = 0.3  # On the unseen, in tries, before an action has shown what it is like.
TELLING_TRIES = 10  # Later ones say little about that.
PATIENCE = 4  # Repeats that are needed, for each unit of weight and of ln(steps a pair).
# A rarely tried pair may hide a prize of this many spreads, over the root of the number of pairs.
PRIZE, UNSEEN_PRIZE = 70, 140_000  # The second counts by the share of states not yet seen.
HOPE = 0.1  # Untried pairs beat the best state by the prize and this share of the values' range.
NO_SCALE = 2.0**100  # The spread until there is one. It swamps any reward, whatever the unit.
# Where no episode has ended, plans look only so far ahead: these steps, or a share of all so far.
LEAST_HORIZON, HORIZON_SHARE, RESULT_HORIZON = 100, 0.05, 1000

_OUTLOOK = np.dtype(
    [
        ("discount", np.float64),
        ("typical", np.float64),  # A state's value.
        ("hope", np.float64),  # The Q value of an untried pair.
        ("replan_at", np.int64),
    ]
)


@dataclass(frozen=True, kw_only=True, repr=False)
class PosteriorSampling(ReplanningLearner):
    """Earn while learning: act on a model that is drawn from those that fit the steps so far.

    It keeps regret low, where `Planner` seeks only a good final policy. It has no settings. The
    rewards' unit does not matter to it, nor their offset unless episodes end. It needs discrete
    states or a `Grid`.

    Args:
        discount: Learn with this discount and not the problem's, by which it is still graded.

    Examples:
        >>> river = bm.problems.river_swim(states=4)
        >>> run = bm.learn(river, bm.PosteriorSampling(), steps=1000, seed=0)
        >>> run.policy[0], run.visits[0, "right"] > run.visits[0, "left"]
        ('right', True)
    """

    def rule(self, spec: TaskSpec, agent: AgentState) -> "SampledRule":
        first = spec.discount, math.nan, agent.q.values[0], agent.clock.steps + 1
        pairs, states = len(agent.q.values), len(agent.q.first) - 1
        return SampledRule(
            counts_for(agent.q),
            np.array([first], _OUTLOOK).view(np.recarray)[0],
            needed=np.full(pairs, 2.0),
            prior=np.full(pairs, USUAL_WEIGHT),
            prize=np.zeros(pairs),
            noise=np.zeros(pairs),
            guess=np.zeros(states),
        )

    def replan(self, agent: AgentState, rule: Any) -> None:
        resample(agent, rule)

    def learned(self, agent: AgentState, rule: Any) -> QTable:
        """A plan on the counts, in which a rarely tried pair may lead to the worst state."""
        values = np.zeros_like(agent.q.values)
        if agent.q.visits.any():
            horizon = max(RESULT_HORIZON, HORIZON_SHARE * int(agent.clock.steps))
            model, typical = _model(agent, rule, horizon)
            worst = _mean_plan(model, typical).values[model.owner].min()
            _, q, chosen = _mean_plan(model, typical, 1 / (1 + model.times**3), worst)
            values[model.pairs] = ranked(model, q, chosen)
        return agent.q._replace(values=values)


@record
class SampledRule(NamedTuple):
    """Between draws, each step backs up its own pair, and the draw's part in it shrinks."""

    counts: TransitionCounts
    outlook: Any  # One record of _OUTLOOK.
    needed: Floats  # By pair: the tries after which a single outcome is believed,
    prior: Floats  # the weight that was drawn for the unseen,
    prize: Floats  # what that may add to its guess after a single try,
    noise: Floats  # and how far the draw moved the mean target, scaled to a single try.
    guess: Floats  # By state: what an unseen outcome is worth.

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        pair, outlook = step.pair, self.outlook
        self.counts.add(pair, step.next_state, step.reward)
        first = self.counts.outcomes[pair]
        if first.sibling == NONE and first.scatter == 0 and first.times < self.needed[pair]:
            agent.q.write(step.state, pair, outlook.hope)
            return
        times, total = sum_of_targets(self.counts, agent.q, outlook.discount, pair)
        unseen = self.guess[step.state] + self.prize[pair] / times / times
        total += self.noise[pair] * math.sqrt(times) + self.prior[pair] * unseen
        agent.q.write(step.state, pair, total / (times + self.prior[pair]))

    def saved(self) -> Saved:
        return self._asdict()

    def is_sound(self, agent: AgentState) -> bool:
        numbers = self.needed, self.prior, self.prize, self.noise, self.guess, self.outlook.item()
        return bool(
            self.counts.agree_with(agent.q.visits)
            and all(np.isfinite(part).all() for part in numbers)
            and 0 <= self.outlook.discount <= 1
            and self.prior.min() >= 0
        )


def resample(agent: AgentState, rule: SampledRule) -> None:
    """Draw a model, and write its Q values into the table that the agent acts on."""
    q, outlook, steps = agent.q, rule.outlook, int(agent.clock.steps)
    rng = np.random.default_rng(agent.stream.words)
    model, typical = _model(agent, rule, max(LEAST_HORIZON, HORIZON_SHARE * steps))
    visits = np.bincount(model.owner, model.times, model.states)
    values = _mean_plan(model, typical).values
    outlook.discount, outlook.typical = model.discount, np.average(values, weights=visits)

    # Amounts have heavy tails, since the best rewards may be far beyond those seen.
    spread, known = _spread(model, values), values[visits > 0]
    unseen = np.mean(visits[np.flatnonzero(np.diff(q.first[:-1]))] == 0)
    prize = spread * (PRIZE + UNSEEN_PRIZE * unseen) / math.sqrt(len(q.values)) / (1 - rng.random())
    reach = HOPE * (np.ptp(known) + spread) / (1 - rng.random()) ** 3
    outlook.hope = known.max() + spread + reach + prize
    rule.guess[:] = values + spread

    kinds = np.diff(model.first) + (model.reward_variance > 0)
    weights = _weights_on_the_unseen(q, rule.counts, model, kinds)
    rule.prize[:] = prize * (aptness := np.minimum(weights, 1))
    rule.needed[:] = np.floor(1 + PATIENCE * aptness * math.log(2 + steps / len(q.values)))
    is_doubted = (kinds == 1) & (model.times < rule.needed[model.pairs])
    is_open = has_untried(q) | (visits == 0)
    is_open[model.owner[is_doubted]] = True

    drawn, prior = _drawn(model, weights[model.pairs], rng)
    guess = rule.guess[model.owner] + rule.prize[model.pairs] / model.times**2
    hope = outlook.hope if is_open[:-1].any() else outlook.typical  # Or it would cost precision.
    best = _plan_around(outlook.typical, drawn, prior / (prior + model.times), guess, is_open, hope)
    q.values[:-1], q.runner_up[:] = outlook.hope, np.inf
    q.values[model.pairs] = np.where(is_doubted, outlook.hope, best.q)
    moved = drawn.targets(best.values)[0] - model.targets(best.values)[0]
    rule.prior[model.pairs], rule.noise[model.pairs] = prior, moved * np.sqrt(model.times)
    outlook.replan_at = next_plan(steps, model, q, soonest=16)


def _model(agent: AgentState, rule: SampledRule, horizon: float) -> tuple[EmpiricalModel, float]:
    """The counted model, and a typical value in it."""
    outlook, can_end = rule.outlook, rule.counts.arrivals[-1] != NONE
    discount = agent.discount if can_end else min(agent.discount, 1 - 1 / horizon)
    model = EmpiricalModel.of(rule.counts, discount, agent.q.visits)
    if math.isnan(outlook.typical):
        return model, model.reward[0] / (1 if can_end else 1 - discount)
    return model, outlook.typical * (1 if can_end else (1 - outlook.discount) / (1 - discount))


def _spread(model: EmpiricalModel, values: Floats) -> float:
    """How much better than expected a step may turn out. A rare, huge loss does not inflate it."""
    row = _rows(model)
    targets = model.reward + model.discount * values[model.next_state]
    errors, deviation = targets - values[model.owner[row]], np.sqrt(model.reward_variance)
    rounding = max(1e-12 * np.abs(targets).max(), 1e-5 * np.ptp(model.reward))
    if not len(sizes := np.abs(errors[np.abs(errors) > rounding])):
        return deviation.max() or NO_SCALE
    return max((errors + deviation[row]).max(), np.median(sizes))


def _weights_on_the_unseen(
    q: QTable, counts: TransitionCounts, model: EmpiricalModel, kinds: Any
) -> Floats:
    """By pair, pooled over states. A weight w brings about w ln(2n - 1) new outcomes in n tries."""
    action = np.arange(len(q.values)) - q.first[counts.owner]
    tried, actions = action[model.pairs], int(action.max()) + 1
    news = np.bincount(tried, kinds - 1, actions)
    chances = np.bincount(tried, np.log(2 * np.minimum(model.times, TELLING_TRIES) - 1), actions)
    return ((news + USUAL_WEIGHT) / (chances + 1))[action]


def _drawn(
    model: EmpiricalModel, weights: Floats, rng: np.random.Generator
) -> tuple[EmpiricalModel, Floats]:
    """A model from the posterior, and each row's weight on the unseen, counted in tries."""
    row = _rows(model)
    shares = rng.standard_gamma(model.probability * model.times[row])
    totals = np.bincount(row, shares)
    shifts = np.sqrt(model.reward_variance / model.times) * rng.standard_normal(len(totals))
    drawn = model._replace(probability=shares / totals[row], reward=model.reward + shifts[row])
    return drawn, rng.standard_gamma(weights) * model.times / totals


def _rows(model: EmpiricalModel) -> Any:
    """Each outcome's."""
    return np.repeat(np.arange(len(model.pairs)), np.diff(model.first))


def _mean_plan(
    model: EmpiricalModel, typical: float, doubt: Floats | None = None, guess: float | None = None
) -> PlannedValues:
    doubt = 1 / (1 + 10 * model.times) if doubt is None else doubt
    guess = typical if guess is None else guess
    is_unseen = np.bincount(model.owner, minlength=model.states) == 0
    return _plan_around(typical, model, doubt, guess, is_unseen, guess)


def _plan_around(
    typical: float,
    model: EmpiricalModel,
    doubt: Floats,
    guess: Floats | float,
    is_fixed: Flags,
    fixed_value: float,
) -> PlannedValues:
    """Solve ``Q = doubt * guess + (1 - doubt) * mean target`` for how far values are from typical.

    So an offset in the rewards costs no precision.
    """
    goes_on = model.next_state != model.states - 1
    shifted = model._replace(reward=model.reward - typical * (1 - model.discount * goes_on))
    scale = float(np.abs(shifted.reward).mean()) or 1.0
    offset, fixed_value = doubt * (guess - typical), fixed_value - typical
    values, q, chosen = plan(shifted, 1 - doubt, offset, is_fixed, fixed_value, scale)
    return PlannedValues(np.append(values[:-1] + typical, 0), q + typical, chosen)
