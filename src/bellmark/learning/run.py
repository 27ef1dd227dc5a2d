"""The result of learning."""

import functools
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmark.base.errors import ModelError, SettingError
from bellmark.evaluation.grader import Grader
from bellmark.evaluation.grading import Grade
from bellmark.learning.engine import checkpoints as checkpoint_tables
from bellmark.learning.engine.episodes import episode_table
from bellmark.learning.engine.table import Table
from bellmark.learning.engine.training import Observer, Training, checked_lengths
from bellmark.learning.learner import Learner
from bellmark.learning.policies import Judge
from bellmark.models.conveniences import Reportable, Saveable
from bellmark.models.labels import Label
from bellmark.models.pairs import Pairs
from bellmark.models.policies.tabular import FixedPolicy
from bellmark.models.values import ActionValues, StateValues

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Run(Saveable, Reportable):
    """What a learner has learned, and how it got there. It never changes; see `resume`."""

    training: Training

    @classmethod
    def of(cls, training: Training) -> "Run":
        return cls(training)

    @property
    def representation(self) -> Any:
        return self.training.task.options["representation"]

    @property
    def action_mask(self) -> Any:
        return self.training.task.options["action_mask"]

    @property
    def has_table(self) -> bool:
        return self.training.task.representation.is_table

    @property
    def discount(self) -> float:
        return self.training.task.options["discount"]

    @property
    def learning_discount(self) -> float:
        return self.training.task.discount

    @property
    def step_limit(self) -> int:
        return self.training.task.step_limit

    @property
    def best_score(self) -> float:
        return float(self.training.agent.clock.best_score)

    @property
    def looks_ahead(self) -> bool:
        return self.training.rule.looks_ahead()

    @property
    def lacking(self) -> list[str]:
        return getattr(self.training.task, "lacking", [])

    @property
    def watched_state(self) -> Label:
        at = self.training.watched
        return None if at is None else self._pairs.states[at]

    @property
    def greedy(self) -> FixedPolicy:
        return FixedPolicy(self._pairs, self.training.best_pairs()[: len(self._pairs.states)])

    @property
    def problem(self) -> Any:
        return self.training.task.problem

    @property
    def learner(self) -> Learner:
        return self.training.learner

    @property
    def seed(self) -> int:
        """The seed that repeats this run, also if none was given."""
        return self.training.seed

    @property
    def steps(self) -> int:
        return int(self.training.agent.clock.steps)

    @property
    def episodes(self) -> int:
        """How many episodes have ended or been cut off."""
        return int(self.training.agent.clock.episodes)

    @property
    def saw_reward(self) -> bool:
        return bool(self.training.agent.clock.saw_reward)

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C stopped the run early."""
        return self.training.interrupted

    @functools.cached_property
    def policy(self) -> Any:
        """The best action in each state, among those that the learner has tried there."""
        task, representation = self.training.task, self.training.agent.representation
        trust_untried = self.learner.starts_informed or not task.representation.is_table
        return task.policy(self.training.rows, Judge(representation, self._learned, trust_untried))

    @functools.cached_property
    def q(self) -> ActionValues:
        return ActionValues(self._pairs, self._learned.values[: len(self._pairs)])

    @functools.cached_property
    def values(self) -> StateValues:
        """What the learner takes each state to be worth."""
        values = self.learner.state_values(self._learned, self.training.rule)
        return StateValues(self._pairs, values[: len(self._pairs.states)])

    @property
    def average_reward(self) -> float:
        """A differential learner's estimate of the best long-run reward a step."""
        if self.learner.criterion != "average":
            raise AttributeError(f"{self.learner!r} does not estimate the average reward")
        return float(self.training.rule.average_reward[0])

    @functools.cached_property
    def visits(self) -> ActionValues:
        """How often each action was taken in each state."""
        return ActionValues(self._pairs, self.training.agent.q.visits[: len(self._pairs)])

    @functools.cached_property
    def history(self) -> "pl.DataFrame":
        """A row for each checkpoint, graded when first read.

        `mean_return` (of an episode, undiscounted) and `mean_reward` (of a step) cover the stretch
        since the row before. `value` and `gap` are exact, and null if the problem has no table.
        """
        checkpoints = self.training.checkpoints
        grades = np.full((len(checkpoints), 2), np.nan)
        with suppress(ModelError):  # The best total is unbounded or has no limit.
            if self._yardstick:
                policies = [checkpoint.choices for checkpoint in checkpoints]
                grades = self._yardstick.grade_all(self.training.rows, policies)
        return checkpoint_tables.history_table(checkpoints, grades)

    @functools.cached_property
    def grade(self) -> Grade | None:
        """The policy beside the optimum, as from `bm.grade`; None if the problem has no table."""
        return self._yardstick.grade(self.policy) if self._yardstick else None

    @functools.cached_property
    def returns(self) -> "pl.DataFrame":
        """Each episode's undiscounted `return`, `length`, `score` and whether it was `cut_off`.

        Past 8,192 episodes, a row gives the means of `count` episodes that end with `episode`.
        """
        return episode_table(self.training.log, self.episodes, self.training.task.has_score)

    @functools.cached_property
    def watched(self) -> "pl.DataFrame":
        """The watched state over time: each action's `q`, and whether it was the `greedy` one."""
        if (state := self.training.watched) is None:
            raise SettingError("no state was watched; pass watch= to learn or resume")
        return checkpoint_tables.watch_table(self.training.glances, self._pairs.actions_at(state))

    def resume(
        self,
        *,
        steps: int | None = None,
        episodes: int | None = None,
        start: Any = None,
        watch: Label = None,
        checkpoints: int | Iterable[int] | None = None,
        progress: bool = True,
    ) -> "Run":
        """Learn on, and return the longer run. The keywords are `learn`'s.

        On a table or a compiled simulator, the result is that of one long run, bit for bit.
        With `start`, episodes begin there for this stretch only, and a single start is watched.
        """
        training = self.training.resumed()
        task = training.task
        if start is not None:
            training.task = task.starting_at(start)
            watch = start if watch is None and start in training.rows.states else watch
            training.cut_episode()
        run = train(training, steps, episodes, watch, checkpoints, progress)
        training.task = task
        return run

    @functools.cached_property
    def _learned(self) -> Table:
        return self.training.learned()

    @functools.cached_property
    def _yardstick(self) -> Grader | None:
        model = self.training.task.model()
        return None if model is None else Grader(model, self.learner.criterion)

    @functools.cached_property
    def _pairs(self) -> Pairs:
        return _states(self.training)

    def __repr__(self) -> str:
        remarks = [
            f"{self.steps:,} steps, {self.episodes:,} episodes, seed {self.seed}",
            *["interrupted"] * self.interrupted,
            *["never saw a reward"] * (not self.saw_reward),
        ]
        return f"Run({self.learner!r}: {', '.join(remarks)})"


def reopened(run: Run) -> Training:
    """A copy of the run's working state, to go on with."""
    return run.training.resumed()


def train(
    training: Training,
    steps: int | None,
    episodes: int | None,
    watch: Label,
    checkpoints: int | Iterable[int] | None,
    progress: bool,
    observer: Observer | None = None,
) -> Run:
    """Check what the user asked for, do it, and tell them what they need to know."""
    steps, episodes = checked_lengths(steps, episodes)
    if watch is not None:
        pairs = _states(training)
        training.watched = pairs.states.find(watch)
        if training.watched is None or pairs.terminal[training.watched]:
            raise SettingError(
                f"watch={watch!r} is not a state with actions; states look like {pairs.states!r}"
            )

    training.train(steps, episodes, checkpoints, progress, observer=observer)
    run = Run(training)
    if run.interrupted:
        warnings.warn(f"interrupted; keeping the run's first {run.steps:,} steps", stacklevel=3)
    elif not run.saw_reward:
        warnings.warn(
            f"the run never saw a reward in {run.steps:,} steps, so its policy is arbitrary; "
            "learn for longer or explore more",
            stacklevel=3,
        )
    return run


def _states(training: Training) -> Pairs:
    if not (representation := training.task.representation).is_table:
        raise SettingError(
            f"{type(representation).__name__} has no table of states; use run.policy.q(observation)"
        )
    return training.task.labelled(training.rows)
