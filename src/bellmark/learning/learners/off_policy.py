"""Learn one policy's values from another's steps (Sutton and Barto, sections 5.5, 5.8 and 12.9).

A step's ratio is its action's chance under the target policy, over that under the behaviour.
Ordinary importance sampling scales by the ratios as they are. Weighted sampling divides each by
the mean of those that the same value has had, so step sizes of 1/n give a weighted average.
"""

from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.base.errors import SettingError
from bellmark.compile.jit import record
from bellmark.compile.streams import Stream
from bellmark.learning.engine.agent import AgentState, Experience
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.state import Saved, is_sound
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.learners.following import Following
from bellmark.learning.learners.trajectory import Trajectory
from bellmark.models.pairs import Pairs


def behaving(target: Floats, behaviour: Floats, pairs: Pairs) -> "Behaving":
    """Refuse a behaviour that could never show what the target does."""
    acts = pairs.by_state(behaviour)[pairs.state] > 0
    for pair in np.flatnonzero((target > 0) & (behaviour == 0) & acts)[:1].tolist():
        fault = "the policy takes this action, so the behaviour must sometimes take it too"
        raise SettingError(f"{pairs.describe(pair)}: {fault}")
    is_named = pairs.by_state(target)[pairs.state] > 0
    return Behaving(Following(behaviour * is_named), np.append(target, 1))


@record
class Behaving(NamedTuple):
    behaviour: Following
    target: Floats  # By pair. Like the behaviour's chances, these are shared among legal actions.

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        return self.behaviour.choose(q, state, clock, stream)

    def ratio(self, q: QTable, state: Index, pair: Index) -> float:
        chances, wanted, taken = self.behaviour.chances, 0.0, 0.0
        if self.target[pair] == 0:
            return 0.0
        for each in q.row(state):
            if q.legal[each] or each == pair:
                wanted, taken = wanted + self.target[each], taken + chances[each]
        return self.target[pair] * taken / (chances[pair] * wanted)

    def expected_value(self, q: QTable, state: Index) -> float:
        """Under the target."""
        total = value = 0.0
        for pair in q.row(state):
            if q.legal[pair]:
                total, value = total + self.target[pair], value + self.target[pair] * q.values[pair]
        return value / total if total else 0.0

    def saved(self) -> Saved:
        return {}


@record
class Ratios(NamedTuple):
    """The ratios that each value of a table has had."""

    sums: Floats
    counts: Counts
    added_at: Counts  # The step at which each last had one.
    is_weighted: bool

    def add(self, pair: Index, ratio: float, step_size: float) -> float:
        """Gives the ratio to use. A weighted one never carries a value past its target."""
        self.sums[pair] += ratio
        self.counts[pair] += 1
        if self.is_weighted and ratio > 0:
            most = 1 / step_size if 0 < step_size < 1 else 1.0
            return min(ratio / self.sums[pair] * self.counts[pair], most)
        return ratio

    def learn(
        self, agent: AgentState, state: Index, pair: Index, ratio: float, got: float, once: bool
    ) -> None:
        """From a return. With `once`, only from the first of an episode."""
        if once and self.added_at[pair] == agent.clock.steps:
            return
        q, self.added_at[pair] = agent.q, agent.clock.steps
        step_size = agent.step_size.now(agent.clock, q, state, self.counts[pair])
        ratio, value = self.add(pair, ratio, step_size), q.values[pair]
        error = ratio * (got - value) if self.is_weighted else ratio * got - value
        q.write(state, pair, value + step_size * error)

    def saved(self) -> Saved:
        return {"sums": self.sums, "counts": self.counts, "added_at": self.added_at}

    def is_sound(self, agent: object) -> bool:
        return bool(self.sums.min() >= 0 and self.counts.min() >= 0)


def new_ratios(q: QTable, sampling: str) -> Ratios:
    counts = np.zeros(len(q.values), np.int64)
    return Ratios(np.zeros(len(counts)), counts, counts - 1, sampling == "weighted")


@record
class OffPolicyMonteCarloRule(NamedTuple):
    """A state's return counts by the product of the ratios from it on, and a pair's after it.

    A discount is a chance of ending at each step, and the ratios beyond that end are left out
    (equations 5.9 and 5.10). Otherwise the product over a long episode would be almost always 0.
    """

    episode: Trajectory
    weights: Floats  # Of the return from each step's state.
    by_pair: Ratios
    by_state: Ratios
    critic: AgentState
    first_visit: bool

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        episode, weights, critic = self.episode, self.weights, self.critic
        episode.append(agent, step)
        critic.q.visits[step.state] += 1
        if not (step.is_last or episode.is_full()):
            return
        rest, weights[episode.size()] = critic.q.values[step.next_state], 1.0
        for age in range(episode.size() - 1, -1, -1):  # Turn each reward into its return.
            entry = episode.entries[episode.slot(age)]
            weight = self.pair_weight(agent, age)
            goes_on = agent.discount * weights[age + 1] / weight if weight else 0.0
            entry.reward = rest = entry.reward + goes_on * rest
            weights[age] = agent.exploration.ratio(agent.q, entry.state, entry.pair) * weight
        for age in range(episode.size()):
            entry, once = episode.entries[episode.slot(age)], self.first_visit
            state, got = entry.state, entry.reward
            self.by_pair.learn(agent, state, entry.pair, self.pair_weight(agent, age), got, once)
            self.by_state.learn(critic, state, state, weights[age], got, once)
        episode.forget()

    def pair_weight(self, agent: AgentState, age: int) -> float:
        return 1 - agent.discount + agent.discount * self.weights[age + 1]

    def saved(self) -> Saved:
        ratios = {"by_pair": self.by_pair, "by_state": self.by_state}
        return {"episode": self.episode, **ratios, "critic": self.critic.q}

    def is_sound(self, agent: AgentState) -> bool:
        return is_sound((self.episode, self.by_pair, self.by_state, self.critic.q), agent)


@record
class OffPolicyTDRule(NamedTuple):
    """A state's error counts by its step's ratio. A pair's needs none, as its action is given.

    The ratio also scales the traces of all that came before the step.
    """

    by_pair: Any  # Who gets the credit.
    by_state: Any
    ratios: Ratios  # By state.
    critic: AgentState

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: AgentState, step: Experience) -> None:
        q, critic, (state, pair, reward, after, _, is_last) = agent.q, self.critic, step
        step_size = critic.step_size.now(agent.clock, critic.q, state, critic.q.visits[state])
        ratio = self.ratios.add(state, agent.exploration.ratio(q, state, pair), step_size)

        target = reward + agent.discount * agent.exploration.expected_value(q, after)
        self.by_pair.scale(ratio)
        self.by_pair.assign(agent, step, target - q.values[pair])

        error = reward + agent.discount * critic.q.values[after] - critic.q.values[state]
        own = Experience(state, state, reward, after, after, is_last)
        self.by_state.assign(critic, own, ratio * error)
        self.by_state.scale(ratio)
        critic.q.visits[state] += 1

    def saved(self) -> Saved:
        credit = {"by_pair": self.by_pair, "by_state": self.by_state}
        return {**credit, "ratios": self.ratios, "critic": self.critic.q}

    def is_sound(self, agent: AgentState) -> bool:
        own = self.ratios, self.critic.q, self.by_state
        return is_sound(self.by_pair, agent) and is_sound(own, self.critic)
