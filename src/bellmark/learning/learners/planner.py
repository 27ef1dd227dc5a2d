"""The default learner: count what happens, explore by random optimism, and answer with caution.

It keeps three views of one counted model. In each, a pair's counts earn more trust with every
try, and the rest of its Q value is a guess:

- sober, which guesses a typical value, and gives the other two their scale;
- hopeful, which guesses high and adds noise the size of each pair's standard error. It acts;
- cautious, which guesses the worst, and takes off part of the standard error. It is the result.

Every amount comes from the rewards seen, so their unit and sign do not matter.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.compile.jit import inlined, record
from bellmark.compile.streams import Stream
from bellmark.learning.counted import MOST_TRUST, Counted, count
from bellmark.learning.engine.agent import Agent, Step
from bellmark.learning.engine.clock import new_clock
from bellmark.learning.engine.table import Table, new_table
from bellmark.learning.engine.task import Task
from bellmark.learning.exploration import Greedy
from bellmark.learning.schedules import compile_rate
from bellmark.learning.tally import NONE, CountingLearner, Tally, new_tally
from bellmark.models.pairs import Pairs

REPLAN_GROWTH = 0.04  # A plan lasts for this share of the steps so far.
CURIOSITY_HORIZON = 50  # Steps. If hope never faded, looping for ever would collect all of it.
CAUTION = 0.5  # Standard errors.

# The hope is how much better than it looks an unknown may be.
_OUTLOOK = np.dtype([("hope", np.float64), ("typical", np.float64), ("replan_at", np.int64)])


@dataclass(frozen=True, kw_only=True, repr=False)
class Planner(CountingLearner):
    """The learner that needs no tuning. It plans on a model that it counts from its own samples.

    It explores to find the best policy, not to earn well meanwhile. `run.q` is its cautious view.
    """

    plans_result: ClassVar[bool] = True

    def step_limit(self, task: Task) -> int:
        """Restart once the discount has made the rest moot, so that no trap eats the budget."""
        horizon = 1 / (1 - task.discount) if task.discount < 1 else 200
        return (
            max(math.ceil(5 * horizon), 4 * task.state_count)
            if task.state_count
            else super().step_limit(task)
        )

    def agent(self, task: Task, pairs: Pairs, stream: Stream) -> Agent:
        q = new_table(pairs, 1.0, random_ties=True)
        representation = task.representation.compile(task.observations, q, stream)
        greedy = Greedy().compile(pairs, q.values)
        return Agent(q, representation, greedy, compile_rate(1), task.discount, new_clock(), stream)

    def rule(self, task: Task, agent: Agent) -> Any:
        outlook = np.array([(1.0, 0.0, 1)], _OUTLOOK).view(np.recarray)[0]
        noise, sober_q = np.zeros((2, len(agent.q.values)))
        fade = 1 - min(1, (1 - 1 / CURIOSITY_HORIZON) / max(task.discount, 0.5))
        return PlannerRule(
            new_tally(agent.q), outlook, noise, sober_q, np.zeros(len(agent.q.leader)), float(fade)
        )

    def next_pause(self, agent: Agent, rule: Any) -> int:
        return min(super().next_pause(agent, rule), int(rule.outlook.replan_at))

    def pause(self, task: Task, agent: Agent, rule: Any) -> Any:
        if agent.clock.steps >= rule.outlook.replan_at:
            _replan(agent, rule)
        return super().pause(task, agent, rule)

    def learned(self, agent: Agent, rule: Any) -> Table:
        values = np.zeros_like(agent.q.values)
        if agent.clock.steps:
            model = count(rule.tally, agent.q, agent.discount)
            values[model.pairs] = _cautious_q(model, rule.sober_values)
        return agent.q._replace(values=values)


@record
class PlannerRule(NamedTuple):
    """Between plans, each step backs up its own pair, so that news is acted on at once."""

    tally: Tally
    outlook: Any
    noise: Floats  # By pair, for a single try.
    sober_q: Floats
    sober_values: Floats
    fade: float  # How far each step turns the hopeful view back into the sober one.

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: Agent, step: Step) -> None:
        self.tally.add(step)
        pair = step.pair
        times, total = self.tally.totals(agent.q, pair, agent.discount)
        if times == 1:
            self.sober_q[pair] = total
        guess = self.sober_values[step.state] + self.outlook.hope
        trust, offset = hopeful(
            float(times), self.noise[pair], self.sober_q[pair], guess, self.fade
        )
        agent.q.write(step.state, pair, offset + trust * total / times)


@inlined
def hopeful(times: Any, noise: Any, sober_q: Any, guess: Any, fade: float) -> tuple[Any, Any]:
    """The trust in a pair's mean target, and what its Q value holds besides. Takes arrays too."""
    doubt = 1 / (1 + times * times)
    besides = (1 - fade) * noise / np.sqrt(times) + fade * sober_q
    return (1 - doubt) * (1 - fade), (1 - doubt) * besides + doubt * guess


def _replan(agent: Agent, rule: PlannerRule) -> None:
    q, outlook, steps = agent.q, rule.outlook, int(agent.clock.steps)
    model, rng = count(rule.tally, q, agent.discount), np.random.default_rng(agent.stream.words)
    visits = np.bincount(model.owner, model.times, model.states)

    doubt = 1 / (1 + 10 * model.times)
    sober = model.plan(1 - doubt, doubt * outlook.typical, visits == 0, outlook.typical)
    rule.sober_values[:], rule.sober_q[model.pairs] = sober.values, sober.q
    outlook.typical, top, scale = _lie_of_the_land(
        model, sober.values, visits, can_end=rule.tally.arrivals[-1] != NONE
    )

    # Mostly a little hope, to settle close calls; at times a vast one, in case the scale is off.
    outlook.hope = scale * 0.001 / rng.uniform(0.01, 1) ** 5
    # Quiet plans put the best-looking policy to the test, and noisy ones its rivals.
    noise = (
        rng.uniform(0, 1.8) * rng.normal(0.3, 1, len(model.pairs)) * model.targets(sober.values)[1]
    )
    view = hopeful(model.times, noise, sober.q, sober.values[model.owner] + outlook.hope, rule.fade)

    untried = np.bincount(rule.tally.owner[q.legal & (q.visits == 0)], minlength=model.states)
    plan = model.plan(*view, (untried > 0) | (visits == 0), top + outlook.hope)
    q.values[:-1], q.rival[:] = top + outlook.hope, np.inf
    q.values[model.pairs], rule.noise[model.pairs] = plan.q, noise

    # A large model is planned more seldom, which bounds planning's cost for each step.
    size = len(model.chance)
    upkeep = max(size * min(size / 2**19, 1), len(q.values) / 256)
    outlook.replan_at = steps + int(max(min(steps, 32), REPLAN_GROWTH * steps, upkeep))


def _lie_of_the_land(
    model: Counted, values: Floats, visits: Any, can_end: bool
) -> tuple[float, float, float]:
    """A typical value, the highest one, and a scale that rare disasters do not inflate."""
    seen = visits > 0
    order = np.argsort(values[seen])
    weights = np.cumsum(visits[seen][order])
    typical = float(values[seen][order[np.searchsorted(weights, weights[-1] / 2)]])  # The median.
    top = values[seen].max(initial=0 if can_end else -np.inf)
    rewards = np.abs(model.reward[model.reward != 0])
    return typical, top, max(top - typical, abs(typical), np.median(rewards) if len(rewards) else 1)


def _cautious_q(model: Counted, sober_values: Floats) -> Floats:
    targets = model.reward + model.discount * sober_values[model.next_state]
    worst = min(targets.min(), sober_values.min())
    trust = np.minimum(1 - 1 / (1 + model.times**3), MOST_TRUST)
    margin = CAUTION * model.targets(sober_values)[1] / np.sqrt(model.times)
    is_unseen = np.bincount(model.owner, minlength=model.states) == 0
    plan = model.plan(trust, (1 - trust) * worst - trust * margin, is_unseen, worst)

    # Among ties the solver picks one that makes progress, so let no other look as good.
    ceiling = np.zeros(model.states)
    ceiling[model.owner[plan.chosen]] = np.nextafter(plan.q[plan.chosen], -np.inf)
    q = np.minimum(plan.q, ceiling[model.owner])
    q[plan.chosen] = plan.q[plan.chosen]
    return q
