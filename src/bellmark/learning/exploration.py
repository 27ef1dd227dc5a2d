"""How a learner picks its actions while it learns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base import settings
from bellmark.base.arrays import Floats
from bellmark.base.errors import SettingError
from bellmark.compile.branching import rarely
from bellmark.compile.jit import inlined, record
from bellmark.compile.streams import Stream
from bellmark.learning.approximations import decay
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.state import Saved
from bellmark.learning.engine.table import Index, QTable
from bellmark.learning.schedules import Rate, check_rate, compile_rate, counts_visits
from bellmark.models.labels import Label
from bellmark.models.pairs import Pairs

COLDEST = 1e-300  # Stands for a temperature of 0.


class Exploration(settings.Settings):
    state_version: ClassVar[int] = 1  # Raise it when the saved arrays change meaning.

    def compile(self, pairs: Pairs, initial: Floats) -> Any:
        """A record that can ``choose`` a pair, and give the ``expected_value`` of its choice."""
        raise NotImplementedError

    def counts_visits(self) -> bool:
        return any(map(counts_visits, vars(self).values()))


@dataclass(frozen=True, repr=False)
class Greedy(Exploration):
    """Always take an action with the highest Q value.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> run = bm.learn(maze, bm.QLearning(exploration=bm.Greedy()), episodes=300, seed=0)
        >>> round(run.value)
        -4
    """

    def compile(self, pairs: Pairs, initial: Floats) -> "_EpsilonGreedy":
        return _EpsilonGreedy(compile_rate(0))


@dataclass(frozen=True, repr=False)
class EpsilonGreedy(Exploration):
    """Take a random legal action at some rate, and a greedy one otherwise.

    Args:
        rate: The chance of exploring: a number or a schedule.
        weights: How likely each action is when exploring, in the actions' order or by name.
        explore_unknown: Always explore in a state whose Q values all stand where they began.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> learner = bm.QLearning(exploration=bm.EpsilonGreedy(0.2))
        >>> round(bm.learn(maze, learner, episodes=300, seed=0).value)
        -4
    """

    rate: Rate = 0.1
    weights: Sequence[float] | Mapping[Label, float] | None = None
    explore_unknown: bool = False

    def __post_init__(self) -> None:
        check_rate("exploration rate", self.rate, high=1)

    def compile(self, pairs: Pairs, initial: Floats) -> "_EpsilonGreedy | _GuidedEpsilonGreedy":
        rate = compile_rate(self.rate, by_state=True)
        if self.weights is None and not self.explore_unknown:
            return _EpsilonGreedy(rate)
        weights = self._action_weights(pairs)[pairs.action]
        return _GuidedEpsilonGreedy(
            rate, np.append(weights, 1), bool(self.explore_unknown), initial.copy()
        )

    def _action_weights(self, pairs: Pairs) -> Floats:
        weights = [1.0] * len(pairs.actions) if self.weights is None else self.weights
        if isinstance(weights, Mapping) and set(weights) == set(pairs.actions):
            weights = [weights[action] for action in pairs.actions]
        if isinstance(weights, Mapping) or len(weights) != len(pairs.actions):
            raise SettingError(f"weights needs one number for each action of {pairs.actions!r}")
        # The tiny addition makes the choice uniform where every legal weight is 0.
        return np.array([settings.number("a weight", weight, 0) for weight in weights]) + 1e-300


@dataclass(frozen=True, repr=False)
class Softmax(Exploration):
    """Take each legal action with a chance proportional to ``exp(Q / temperature)``.

    Args:
        temperature: A number or a schedule, in the unit of the rewards. 0 is greedy.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> learner = bm.QLearning(exploration=bm.Softmax(0.5))
        >>> round(bm.learn(maze, learner, episodes=300, seed=0).value)
        -4
    """

    temperature: Rate = 1.0

    def __post_init__(self) -> None:
        check_rate("temperature", self.temperature)

    def compile(self, pairs: Pairs, initial: Floats) -> "_Softmax":
        widest = int(np.diff(pairs.first).max())
        return _Softmax(compile_rate(self.temperature, by_state=True), np.zeros(widest))


@dataclass(frozen=True, repr=False)
class UpperConfidence(Exploration):
    """Try each action once, then take the highest ``Q + strength * sqrt(ln N(s) / N(s, a))``.

    Args:
        strength: A number or a schedule, in the unit of the rewards.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> learner = bm.QLearning(exploration=bm.UpperConfidence(2))
        >>> round(bm.learn(maze, learner, episodes=300, seed=0).value)
        -4
    """

    strength: Rate = 1.0

    def __post_init__(self) -> None:
        check_rate("strength", self.strength)

    def compile(self, pairs: Pairs, initial: Floats) -> "_UpperConfidence":
        return _UpperConfidence(compile_rate(self.strength, by_state=True))

    def counts_visits(self) -> bool:
        return True


@inlined
def draw_weighted(q: QTable, state: Index, weights: Floats, stream: Stream) -> Index:
    """A legal pair, with a chance proportional to its weight. `weights` starts at this row."""
    first, point = q.first[state], stream.uniform() * weighted_sums(q, state, weights)[0]
    chosen, passed = first, 0.0
    for pair in range(first, Index(q.first[state + 1] - 1)):  # Counting spares a random branch.
        passed += weights[Index(pair - first)] * q.legal[pair]
        chosen = Index(chosen + (passed <= point))
    return chosen


@inlined
def weighted_sums(q: QTable, state: Index, weights: Floats) -> tuple[float, float]:
    """Over legal pairs, the sum of the weights and the weighted mean of the Q values."""
    total = value = 0.0
    for pair in q.row(state):
        if q.legal[pair]:
            weight = weights[Index(pair - q.first[state])]
            total, value = total + weight, value + weight * q.values[pair]
    return total, value / total


@record
class _EpsilonGreedy(NamedTuple):
    rate: Any

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        if rarely(stream.uniform() < self.rate.now(clock, q, state, 0)):
            return q.random(state, stream)
        return q.greedy(state, stream)

    def expected_value(self, q: QTable, state: Index, clock: Clock) -> float:
        total, count = 0.0, 0
        for pair in q.row(state):
            if q.legal[pair]:
                total, count = total + q.values[pair], count + 1
        rate = min(self.rate.now(clock, q, state, 0), 1.0)
        return rate * (total / count) + (1 - rate) * q.best_value(state)


@record
class _GuidedEpsilonGreedy(NamedTuple):
    rate: Any
    weights: Floats
    explore_unknown: bool
    initial: Floats

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        if stream.uniform() < self.chance(q, state, clock):
            return draw_weighted(q, state, self.weights[q.first[state] :], stream)
        return q.greedy(state, stream)

    def expected_value(self, q: QTable, state: Index, clock: Clock) -> float:
        exploring = weighted_sums(q, state, self.weights[q.first[state] :])[1]
        rate = min(self.chance(q, state, clock), 1.0)
        return rate * exploring + (1 - rate) * q.best_value(state)

    def chance(self, q: QTable, state: Index, clock: Clock) -> float:
        is_unknown = self.explore_unknown
        for pair in q.row(state):
            is_unknown &= q.values[pair] == self.initial[pair]
        return 1.0 if is_unknown else self.rate.now(clock, q, state, 0)

    def saved(self) -> Saved:
        return {}  # Its arrays follow from the settings.


@record
class _Softmax(NamedTuple):
    temperature: Any
    running: Floats  # The running totals of the weights in the row last weighed.

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        point = stream.uniform() * self.weigh(q, state, clock)[0]
        chosen = q.first[state]
        for action in range(Index(q.first[state + 1] - chosen - 1)):
            chosen = Index(chosen + (self.running[action] <= point))
        return chosen

    def expected_value(self, q: QTable, state: Index, clock: Clock) -> float:
        return self.weigh(q, state, clock)[1]

    def weigh(self, q: QTable, state: Index, clock: Clock) -> tuple[float, float]:
        """The sum of the weights, and the weighted mean of the Q values."""
        coldness = 1 / max(self.temperature.now(clock, q, state, 0), COLDEST)
        first, best, total, value = q.first[state], q.best_value(state), 0.0, 0.0
        for pair in q.row(state):
            if q.legal[pair]:
                weight = decay((best - q.values[pair]) * coldness)
                total, value = total + weight, value + weight * q.values[pair]
            self.running[Index(pair - first)] = total
        return total, value / total

    def saved(self) -> Saved:
        return {}  # The weights are found afresh for each choice.


@record
class _UpperConfidence(NamedTuple):
    strength: Any

    def choose(self, q: QTable, state: Index, clock: Clock, stream: Stream) -> Index:
        strength = self.strength.now(clock, q, state, 0)
        spread = strength * math.sqrt(math.log(max(q.state_visits(state), 1)))
        chosen, best, ties = q.first[state], -np.inf, 0
        for pair in q.row(state):
            visits = q.visits[pair]
            bound = q.values[pair] + spread / math.sqrt(visits) if visits else np.inf
            if q.legal[pair] and bound >= best:
                best, ties = bound, ties + 1 if bound == best else 1
                if ties == 1 or (q.random_ties and stream.below(ties) == 0):
                    chosen = Index(pair)
        return chosen
