"""Sample a simulator or an environment where a good policy goes.

A cell's outcomes depend on where in the cell the player usually is, so samples taken anywhere
else describe the wrong problem. The sampler therefore plays the best policy of the model so far,
with a bonus for what it has rarely tried. It runs on the learning loop, as a rule that takes notes.
"""

import copy
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats, Indices
from bellmark.compile.jit import record
from bellmark.estimation.model import Estimate
from bellmark.estimation.tally import OUTCOME, Tally, merged, tally
from bellmark.evaluation.solving import solve
from bellmark.learning.engine.agent import Agent, Step
from bellmark.learning.engine.task import Task
from bellmark.learning.learner import ValueLearner
from bellmark.models.builders.outcome_rows import end_label
from bellmark.models.labels import Labels
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs

PAGE = 1 << 18  # Steps noted between counts.
FIRST_PLAN = 1_000  # steps
GROWTH = 1.2  # From the steps at one plan to those at the next.
BONUS = 0.3  # For a pair tried once, as a share of the largest reward.
KEPT = 8  # How many of the latest plans' samples to keep.
FARTHEST = 0.999  # Plans are discounted, since bonuses could be collected for ever.


@record
class Notes(NamedTuple):
    state: Indices
    action: Indices
    next_state: Indices
    reward: Floats
    is_last: Flags
    written: Counts

    def looks_ahead(self) -> bool:
        return False

    def update(self, agent: Agent, step: Step) -> None:
        line = self.written[0]
        self.state[line], self.next_state[line] = step.state, step.next_state
        self.action[line] = step.pair - agent.q.first[step.state]
        self.reward[line], self.is_last[line] = step.reward, step.is_last
        self.written[0] = line + 1


class Samples:
    """All that has been seen, by the rows of the learning loop's table."""

    def __init__(self) -> None:
        self.tally: Tally = tally([], [], [], np.empty(0))
        self.starts: dict[int, int] = {}
        self.reward_range = np.inf, -np.inf
        self.was_last = True
        self.next_plan = FIRST_PLAN

    def take(self, notes: Notes) -> None:
        if not (lines := int(notes.written[0])):
            return
        state, action, next_state, reward, is_last = (column[:lines] for column in notes[:5])
        self.tally = merged(self.tally, tally(state, action, next_state, reward))
        rows, counts = np.unique(state[np.append(self.was_last, is_last[:-1])], return_counts=True)
        for row, count in zip(rows.tolist(), counts.tolist(), strict=True):
            self.starts[row] = self.starts.get(row, 0) + count
        lowest, highest = self.reward_range
        self.reward_range = float(reward.min(initial=lowest)), float(reward.max(initial=highest))
        self.was_last, notes.written[0] = bool(is_last[-1]), 0

    def model(
        self, rows: Pairs, end: int, discount: float, unseen_value: float, *, labelled: bool
    ) -> tuple[Estimate, Indices]:
        """The model of the rows that were seen, and which those are."""
        state, _, next_state = (self.tally[name].to_numpy() for name in OUTCOME)
        seen: Any = np.flatnonzero(np.bincount(np.r_[state, next_state, end]))
        states = Labels(range(len(seen)))
        if labelled:
            names = Labels([rows.states[row] for row in seen[:-1].tolist()])
            states = Labels([*names, end_label(names)])
        start = np.zeros(len(seen))
        start[np.searchsorted(seen, list(self.starts))] = list(self.starts.values())
        start /= start.sum()
        return Estimate.counted(
            self.tally.with_columns(
                state=np.searchsorted(seen, state), next_state=np.searchsorted(seen, next_state)
            ),
            states,
            rows.actions,
            terminal=seen == end,
            reward_range=self.reward_range,
            discount=discount,
            unseen_value=unseen_value,
            start={states[at]: start[at] for at in np.flatnonzero(start).tolist()},
        ), seen[:-1]


@dataclass(frozen=True, kw_only=True, repr=False)
class Sampler(ValueLearner):
    samples: Samples = field(default_factory=Samples)
    earlier: deque[Samples] = field(default_factory=lambda: deque(maxlen=KEPT))

    def rule(self, task: Task, agent: Agent) -> Notes:
        state, action, next_state = np.empty((3, PAGE), np.uint32)
        flags = np.empty(PAGE, np.bool_)
        return Notes(state, action, next_state, np.empty(PAGE), flags, np.zeros(1, np.int64))

    def next_pause(self, agent: Agent, rule: Notes) -> int:
        return min(self.samples.next_plan, int(agent.clock.steps + PAGE - rule.written[0]))

    def pause(self, task: Task, agent: Agent, rule: Notes) -> Notes:
        self.samples.take(rule)
        if agent.clock.steps == self.samples.next_plan:
            self.samples.next_plan = int(GROWTH * self.samples.next_plan)
            self.earlier.append(copy.deepcopy(self.samples))
            self._plan(task, agent)
        return rule

    def _plan(self, task: Task, agent: Agent) -> None:
        """Write the hopeful model's Q values into the table that the loop acts on."""
        q, discount = agent.q, min(task.discount, FARTHEST)
        lowest, highest = self.samples.reward_range
        bonus = BONUS * (max(highest, -lowest) or 1.0)
        actions = Labels(range(int(np.diff(q.first).max())))
        unnamed = Pairs(actions, actions, q.first, q.first)
        hope = (highest + bonus) / (1 - discount)
        model, seen = self.samples.model(unnamed, int(q.end), discount, hope, labelled=False)

        pairs, counts = model.pairs, model.evidence.counts
        reward = model.transitions.reward + (counts > 0) * bonus / np.sqrt(np.maximum(counts, 1))
        transitions = model.transitions._replace(reward=reward, outcome_reward=np.empty(0))
        values = solve(
            MDP(pairs, transitions, model.start, discount), tolerance=bonus / 1000
        ).q.array
        tried = counts > 0
        q.values[:-1] = values.max() + bonus  # What is untried comes first.
        q.values[q.first[seen[pairs.state[tried]]] + pairs.action[tried]] = values[tried]
        q.rival[:] = np.inf  # So that each row is scanned afresh.
