"""A run's table laid over the exact model, with what follows for each state-action pair."""

import functools

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.evaluation.grading import Grade
from bellmark.exact.system import System
from bellmark.learning.exploration import COLDEST, EpsilonGreedy, Greedy, Softmax
from bellmark.learning.learners.expected_sarsa import ExpectedSarsa
from bellmark.learning.representations.representation import Discrete
from bellmark.learning.run import Run
from bellmark.learning.schedules import Rate, Schedule
from bellmark.models.labels import Label
from bellmark.models.pairs import NO_PAIR
from bellmark.models.terms import word

NOISE_SWEEPS = 10
LARGE_STEP = 0.05  # From this step size on, noise makes close actions take turns at leading.


class Evidence:
    """Arrays are by pair, unless they say otherwise."""

    def __init__(self, run: Run, grade: Grade) -> None:
        self.run, self.grade, self.mdp = run, grade, grade.optimum.mdp
        self.pairs, self.system = self.mdp.pairs, System.of(self.mdp)
        own = run.visits.pairs.matching(self.pairs)
        self.q: Floats = run.q.array[own] if run.has_q else np.zeros(len(own))
        self.visits: Counts = run.visits.array[own]
        self.state_visits = self.pairs.by_state(self.visits)
        self.widths = np.diff(self.pairs.first)  # By state, as are the next two.
        self.chosen = run.greedy.on(self.pairs)
        self.values = np.where(self.chosen == NO_PAIR, 0.0, self.q[self.chosen])
        self.discount = 1.0 if run.criterion == "average" else run.learning_discount

    def ahead(self, by_state: Floats) -> Floats:
        """The mean, over a pair's outcomes, of a number for each state."""
        return self._over_outcomes(by_state[self.system.next_state])

    def named(self, action: Label) -> str:
        """In the problem's own word, if it has one."""
        return repr(word(self.mdp.terms, self.mdp.terms.action, action) or action)

    @functools.cached_property
    def regret(self) -> Floats:
        """How much less a pair is worth than its state's best."""
        best, q = self.grade.optimum.policy.array, self.grade.optimum.q.array
        return np.where(self.grade.optimum.optimal_pairs, 0, q[best[self.pairs.state]] - q)

    @functools.cached_property
    def is_right(self) -> Flags:
        """By state: whether the run's action is optimal, or there is none to take."""
        return self.pairs.terminal | self.grade.optimum.optimal_pairs[self.chosen]

    @functools.cached_property
    def best(self) -> Counts:
        """By state: an optimal pair. It is the solver's, unless that would hide a better try."""
        optimum = self.grade.optimum
        most_tried = self.system.best_pairs(np.where(optimum.optimal_pairs, self.visits, -1.0))
        if self.mdp.discount < 1:  # Otherwise, tied actions may go round in a circle.
            return np.where(self.is_right, self.chosen, most_tried)
        return np.where(self.is_right, optimum.policy.array, most_tried)

    @functools.cached_property
    def step_size(self) -> Floats:
        """As of the run's end. A learner that has none is taken to average."""
        rate = getattr(self.run.learner, "step_size", False)
        if rate is None and hasattr(self.run.learner, "default_step_size"):
            rate = self.run.learner.default_step_size(Discrete())
        if rate is None or rate is False:
            return 1 / np.maximum(self.visits, 1)
        return self._now(rate, np.maximum(self.visits - 1, 0))

    @functools.cached_property
    def chance(self) -> Floats:
        """That the learner would take a pair now. Failing a formula, that it did so far."""
        state, rule = self.pairs.state, getattr(self.run.learner, "exploration", None)
        is_chosen, visits = np.arange(len(self.q)) == self.chosen[state], self.state_visits[state]
        if isinstance(rule, Greedy):
            return 1.0 * is_chosen
        if isinstance(rule, EpsilonGreedy) and rule.weights is None:
            rate = np.minimum(self._now(rule.rate, visits), 1)
            return rate / self.widths[state] + (1 - rate) * is_chosen
        weights = self.visits + is_chosen
        if isinstance(rule, Softmax):
            lead = np.minimum(self.q - self.values[state], 0)
            weights = np.exp(lead / np.maximum(self._now(rule.temperature, visits), COLDEST))
        return weights / self.pairs.by_state(weights)[state]

    @functools.cached_property
    def next_values(self) -> Floats:
        """By state: what the learner's targets take it to be worth."""
        if not self.is_on_policy:
            return self.values
        return self.pairs.by_state(self.chance * self.q)

    @functools.cached_property
    def is_on_policy(self) -> bool:
        """Whether its targets follow the actions that it takes, exploring ones too."""
        return self.run.looks_ahead or isinstance(self.run.learner, ExpectedSarsa)

    @functools.cached_property
    def residual(self) -> Floats:
        """How far Q stands above the mean of its own targets."""
        toll = self.run.average_reward if self.run.criterion == "average" else 0.0
        return self.q - (self.system.reward - toll + self.discount * self.ahead(self.next_values))

    @functools.cached_property
    def noise(self) -> Floats:
        """The standard deviation that the step size leaves in Q, and in the targets it chases.

        A steady step size a keeps a / (2 - a) of its targets' variance.
        """
        system, size = self.system, np.minimum(self.step_size, 1.99)
        kept = size / (2 - size) * (1 - np.abs(1 - size) ** (2 * self.visits))
        targets = system.payments() + self.discount * self.next_values[system.next_state]
        targets -= np.repeat(self._over_outcomes(targets), system.row_lengths)
        variance = self._over_outcomes(targets**2)
        if self.is_on_policy:
            swing = self.q - self.next_values[self.pairs.state]
            variance += self.discount**2 * self.ahead(self.pairs.by_state(self.chance * swing**2))
        own, inherited = kept * variance, np.zeros(len(self.q))
        takes_turns = size[self.best] >= LARGE_STEP
        for _ in range(NOISE_SWEEPS):
            total = np.append(own + np.minimum(kept, 1) * inherited, 0)  # NO_PAIR finds the 0.
            by_state = np.maximum(total[self.chosen], total[self.best] * takes_turns)
            inherited = self.discount**2 * self.ahead(by_state)
        return np.sqrt(own + inherited)

    def _over_outcomes(self, amounts: Floats) -> Floats:
        return np.add.reduceat(self.system.probability * amounts, self.system.first_outcome[:-1])

    def _now(self, rate: Rate, visits: Counts | Floats) -> Floats:
        if not isinstance(rate, Schedule):
            return np.full(len(self.q), float(rate))
        counts = {"visits": visits, "state_visits": self.state_visits[self.pairs.state]}
        if rate.over not in counts:
            return np.full(len(self.q), rate(float(getattr(self.run, rate.over))))
        distinct, places = np.unique(counts[rate.over], return_inverse=True)
        return np.array(list(map(rate.curve().at, distinct.astype(float).tolist())))[places]
