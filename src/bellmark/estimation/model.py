"""An estimated model, with the counts behind it."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bellmark.base.arrays import Counts, Flags
from bellmark.base.interval import Interval
from bellmark.counting.empirical import EmpiricalModel
from bellmark.estimation.intervals import SampleStatistics, value_interval
from bellmark.models.builders.outcome_rows import OutcomeRows, end_label
from bellmark.models.labels import Label, Labels
from bellmark.models.mdp import MDP
from bellmark.models.policies.reading import PolicyLike
from bellmark.models.summary import Summarised
from bellmark.models.values import ActionValues

RARE = 10  # A pair tried fewer times than this is known only roughly.


@dataclass(frozen=True, repr=False)
class Coverage(Summarised):
    """How much of the problem the steps show.

    Attributes:
        steps: How many were counted.
        states: How many were acted in.
        actions: How many distinct ones were taken anywhere.
        tried_pairs: Only these are legal in the model.
        rare_pairs: Those of them that were tried fewer than 10 times.
        unseen_states: States that were reached but never left, and not by a termination.
    """

    steps: int
    states: int
    actions: int
    tried_pairs: int
    rare_pairs: int
    unseen_states: tuple[Label, ...]

    @property
    def share(self) -> float:
        """Of all actions in all states acted in, the share that was tried."""
        return self.tried_pairs / (self.states * self.actions)

    def _facts(self) -> dict[str, Any]:
        possible, unseen = self.states * self.actions, self.unseen_states
        listed = f", taken to be as bad as can be: {Labels(unseen)!r}" if unseen else ""
        return {
            "steps": f"{self.steps:,}, in {self.states:,} states",
            "pairs tried": f"{self.tried_pairs:,} of {possible:,} ({self.share:.1%})",
            "rarely tried": f"{self.rare_pairs:,}, fewer than {RARE} times",
            "unseen states": f"{len(unseen):,}{listed}",
        }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(MDP):
    """A model whose probabilities and rewards are the frequencies and means that were seen.

    `bm.estimate` makes it, and it does all that an `MDP` does. Only tried actions are legal. A
    state that was reached but never left has the one action None, and is worth `unseen_value`.

    Attributes:
        evidence: Each pair's number of tries and variance of reward, and the range of all rewards.

    Examples:
        >>> log = dict(state=[0, 0, 0, 1], action=["go", "go", "stay", "go"],
        ...            reward=[1, 3, 0, 0], next_state=[1, 1, 0, 0])
        >>> model = bm.estimate(log, discount=0.5)
        >>> model.counts[0, "go"], model.coverage.tried_pairs
        (2, 3)
    """

    evidence: SampleStatistics
    is_estimated = True

    @classmethod
    def counted(
        cls,
        empirical: EmpiricalModel,
        action: Counts,
        states: Labels,
        actions: Labels,
        *,
        terminal: Flags,
        reward_range: tuple[float, float],
        unseen_value: float,
        start: Label | Mapping[Label, float],
    ) -> Self:
        """Label an empirical model, whose rows are in order of state and then of `action`.

        A state with no row is unseen, unless it is flagged as terminal.
        """
        row = np.repeat(np.arange(len(action)), np.diff(empirical.first))
        outcomes: Any = empirical.next_state, empirical.probability, empirical.reward
        order = np.argsort(row * len(states) + empirical.next_state, kind="stable")
        rows = OutcomeRows(empirical.owner[row], action[row], *(part[order] for part in outcomes))
        acts, discount = np.bincount(empirical.owner, minlength=len(states)) > 0, empirical.discount
        if start is None:
            acting = np.flatnonzero(acts).tolist()
            start = {states[at]: 1 / len(acting) for at in acting}

        unseen = np.flatnonzero(~acts & ~terminal)
        if len(unseen):
            rows, states, actions = _with_unseen(
                rows, states, actions, unseen, unseen_value, discount
            )
        pairs, raw = rows.grouped(states, actions)
        model = MDP.assemble(pairs, raw, start, discount)

        counts, variance = np.zeros(len(pairs), np.int64), np.zeros(len(pairs))
        was_tried = acts[pairs.state]
        counts[was_tried], variance[was_tried] = empirical.times, empirical.reward_variance
        evidence = SampleStatistics(counts, variance, reward_range)
        return cls(model.pairs, model.transitions, model.start, discount, evidence=evidence)

    @functools.cached_property
    def counts(self) -> ActionValues:
        """How often each action was tried in each state."""
        return ActionValues(self.pairs, self.evidence.counts)

    @functools.cached_property
    def coverage(self) -> Coverage:
        """How many states and pairs the steps show, and which states they never leave."""
        counts, pairs = self.evidence.counts, self.pairs
        tried = counts > 0
        return Coverage(
            steps=int(counts.sum()),
            states=len(np.unique(pairs.state[tried])),
            actions=len(np.unique(pairs.action[tried])),
            tried_pairs=int(tried.sum()),
            rare_pairs=int((tried & (counts < RARE)).sum()),
            unseen_states=tuple(pairs.states.take(pairs.state[~tried])),
        )

    def interval(
        self,
        policy: PolicyLike | None = None,
        *,
        confidence: float = 0.95,
        reward_range: tuple[float, float] | None = None,
    ) -> Interval:
        """Where a policy's true value lies, even if the policy was chosen on these same steps.

        Args:
            policy: One action for each state, in any form. By default, this model's best.
            confidence: The least chance that the interval holds the true value.
            reward_range: The lowest and highest reward possible. By default, those seen.

        Returns:
            The model's `value` for the policy, and `low` and `high` ends for the true one. They
            allow for any pair having a rare outcome as bad, or as good, as any in the log.

        Examples:
            >>> log = dict(state=[0] * 400, action=[0] * 400, next_state=[0] * 400)
            >>> found = bm.estimate({**log, "reward": [0, 1] * 200}, discount=0.5).interval()
            >>> [round(number, 1) for number in (found.low, found.value, found.high)]
            [0.9, 1.0, 1.1]
        """
        return value_interval(self, self.evidence, policy, confidence, reward_range)

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), repr(self.coverage), *self.assumptions])


def _with_unseen(
    rows: OutcomeRows,
    states: Labels,
    actions: Labels,
    unseen: Counts,
    value: float,
    discount: float,
) -> tuple[OutcomeRows, Labels, Labels]:
    """Give unseen states an action that is worth this value."""
    successor, reward = unseen, value * (1 - discount)
    if discount == 1:  # Looping would be worth -inf, and so would all that might lead there.
        successor, reward = np.full_like(unseen, len(states)), value
        states = Labels([*states, end_label(states)])
    actions = actions if None in actions else Labels([*actions, None])
    ones = np.ones(len(unseen))
    more: Any = unseen, np.full_like(unseen, actions.index(None)), successor, ones, reward * ones
    return OutcomeRows._make(map(np.append, rows, more)), states, actions


def worst_value(lowest_reward: float, discount: float, longest_episode: int) -> float:
    """The value of getting the lowest reward for ever, or with no discount for a whole episode."""
    return min(lowest_reward, 0) * (longest_episode if discount == 1 else 1 / (1 - discount))
