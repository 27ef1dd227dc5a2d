"""Take a run's checkpoints inside the compiled loop.

Coming back to Python for one costs as much as thousands of steps, and holds up other threads.
"""

from collections.abc import Sequence
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.base import jit
from bellmark.base.arrays import Counts, Floats
from bellmark.learning import loop
from bellmark.learning.agent import Agent
from bellmark.learning.checkpoints import Checkpoint
from bellmark.learning.learner import Learner
from bellmark.learning.table import Index, best_pair
from bellmark.learning.task import Task
from bellmark.learning.training import Training
from bellmark.models.mdp import MDP

MOST_CHOICES = 2**20  # States times checkpoints. Beyond this, Python's share hardly shows.

_advance = jit.inlined(getattr(loop.advance, "py_func", loop.advance))


class Notes(NamedTuple):
    marks: Counts
    by_episodes: bool
    trust_untried: bool
    taken: Counts  # One number.
    counts: Counts  # For each mark, the steps and episodes,
    totals: Floats  # the returns and rewards,
    choices: NDArray[np.uint32]  # and the policy.


class Sprint(Training):
    """The same run as a `Training`, with the same checkpoints."""

    @staticmethod
    def suits(task: Task, learner: Learner, marks: Sequence[int]) -> bool:
        """Whether the policy can be read straight from a table of modest size."""
        is_plain = type(learner).learned is Learner.learned and isinstance(task.problem, MDP)
        return is_plain and len(marks) * len(task.problem.states) <= MOST_CHOICES

    def train(
        self,
        steps: int | None,
        episodes: int | None,
        marks: Any,
        progress: bool,
        stop: Event | None = None,
    ) -> None:
        count = len(marks) - 1  # The last is where the run ends.
        self._notes = notes = Notes(
            np.array(marks[:count], np.int64),
            bool(episodes),
            self.learner.starts_informed,
            np.zeros(1, np.int64),
            np.empty((count, 2), np.int64),
            np.empty((count, 2)),
            np.empty((count, len(self.rows.states)), np.uint32),
        )
        super().train(steps, episodes, 1, progress, stop)
        taken = slice(notes.taken[0])
        noted = zip(
            notes.counts[taken].tolist(), notes.totals.tolist(), notes.choices, strict=False
        )
        self.checkpoints[:0] = [
            Checkpoint(step, episode, returns, rewards, choices)
            for (step, episode), (returns, rewards), choices in noted
            if step < self.checkpoints[-1].steps
        ]

    def finished(self) -> Training:
        """As a plain `Training`, which can be saved or resumed."""
        training = Training.__new__(Training)
        vars(training).update({k: part for k, part in vars(self).items() if k != "_notes"})
        return training

    def _advance(self, last_step: int, last_episode: int) -> None:
        if last_step:  # Nothing is gained by compiling ahead, off the main thread.
            parts = self.task.world, self.luck, self.agent, self.rule, self.log, self.cursor
            with jit.wrapping():
                at, state, pair = _advance_noting(*parts, last_step, last_episode, self._notes)
            self.cursor = loop.Cursor(at, Index(state), Index(pair))


@jit.lean_kernel
def _advance_noting(
    world: Any,
    luck: Any,
    agent: Agent,
    rule: Any,
    log: Any,
    cursor: loop.Cursor,
    last_step: int,
    last_episode: int,
    notes: Notes,
) -> tuple[Any, Index, Index]:
    clock = agent.clock
    while clock.steps < last_step and clock.episodes < last_episode:
        mark = notes.marks[notes.taken[0]] if notes.taken[0] < len(notes.marks) else 2**62
        step = last_step if notes.by_episodes else min(mark, last_step)
        episode = mark if notes.by_episodes and mark < last_episode else last_episode
        cursor = _advance(world, luck, agent, rule, log, cursor, step, episode)
        if (clock.episodes if notes.by_episodes else clock.steps) == mark:
            _note(agent, notes)
    return cursor.position, cursor.state, cursor.pair


@jit.inlined
def _note(agent: Agent, notes: Notes) -> None:
    q, clock, at = agent.q, agent.clock, notes.taken[0]
    notes.counts[at, 0], notes.counts[at, 1] = clock.steps, clock.episodes
    notes.totals[at, 0] = clock.earlier_returns
    notes.totals[at, 1] = clock.earlier_returns + clock.episode_return
    for state in range(q.end):
        offset = best_pair(q, Index(state), notes.trust_untried) - q.first[state]
        notes.choices[at, state] = max(offset, 0)
    notes.taken[0] += 1
