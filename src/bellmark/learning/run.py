"""The result of learning."""

import functools
import math
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Floats
from bellmark.base.errors import ModelError, NoModelError, SettingError
from bellmark.base.interval import Interval
from bellmark.evaluation.evaluating import Evaluation
from bellmark.evaluation.grader import Grader
from bellmark.evaluation.grading import Grade, grade
from bellmark.evaluation.performance import Performance
from bellmark.learning.agents.agent import Agent
from bellmark.learning.agents.asking import AgentPolicy
from bellmark.learning.agents.hosting import Hosted
from bellmark.learning.agents.training import AgentTraining
from bellmark.learning.engine.checkpoints import (
    Checkpoint,
    QSnapshot,
    earlier_grades,
    history_table,
    measured,
    measures,
    timing_table,
    watch_table,
)
from bellmark.learning.engine.episodes import episode_columns
from bellmark.learning.engine.state import SavedState
from bellmark.learning.engine.training import Observer, Training, checked_lengths
from bellmark.learning.learned_table import LearnedTable, learned_table
from bellmark.learning.learner import Learner
from bellmark.learning.policies import GreedyPolicy, ObservationPolicy, RandomObservationPolicy
from bellmark.learning.representations.feature_map import Function
from bellmark.learning.representations.representation import Representation
from bellmark.learning.softmax import all_chances
from bellmark.learning.world_model.insight import Insight
from bellmark.learning.world_model.learner import Unprepared
from bellmark.models.columns import Columns
from bellmark.models.labels import Label
from bellmark.models.policies.policy import ObservingPolicy
from bellmark.models.policies.tabular import FixedPolicy, RandomPolicy, TabularPolicy
from bellmark.models.problem import Source, as_problem
from bellmark.models.result import Quantity, Result
from bellmark.models.values import ActionValues, StateValues

if TYPE_CHECKING:
    import polars as pl

V = TypeVar("V")


class Suspended(NamedTuple):
    """Stands for the training of a loaded run that cannot go on. It can still be saved again."""

    state: SavedState
    lacking: tuple[str, ...] = ()
    fault: str = ""

    def resumed(self) -> NoReturn:
        if not self.lacking:
            raise ModelError(f"this run can be inspected but cannot go on, as {self.fault}")
        keywords = ", ".join(f"{name}=..." for name in self.lacking)
        raise SettingError(
            f"code is never saved; to go on with this run, pass it again: bm.load(path, {keywords})"
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(Result):
    """What a learner has learned, and how it got there. It never changes; see `resume`.

    Attributes:
        policy: The best action in each state, among those that the learner tried there. With a
            representation it is a function of the observation, and has ``q(observation)``. A random
            policy gives ``{action: probability}``.
        problem: As given to `learn`, like `learner` and `action_mask`.
        representation: The one that was used, or None for a plain table.
        criterion: What the run is graded by: "total" or "average".
        discount: The problem's, by which the run is graded.
        learning_discount: The one that it learned with. A learner may have its own.
        step_limit: Where episodes were cut off.
        seed: Repeats this run, also if none was given.
        steps: How many were taken.
        episodes: How many ended or were cut off.
        best_score: The highest score or return of any episode, and at least 0.
        saw_reward: Whether any reward was not 0.
        interrupted: Whether Ctrl-C stopped the run early.
        looks_ahead: Whether the learner chose each next action before its update, as SARSA does.
        watched_state: The state that `watched` follows, or None.
        insight: What a `WorldModel` found out: each feature's `importance`, the model's
            `accuracy`, and the policy's `memory`. None for other learners.

    Examples:
        >>> maze = bm.problems.gridworld("S../.#./..G")
        >>> run = bm.learn(maze, bm.QLearning(), episodes=300, seed=0)
        >>> round(run.value), round(run.q[(2, 1), run.policy[2, 1]])
        (-4, -1)
        >>> run.history.columns[2:]
        ['mean_return', 'mean_reward', 'value', 'gap', 'regret', 'value_error']
    """

    problem: Source
    learner: Learner | Agent
    representation: Representation | None
    action_mask: Function | bool | None
    criterion: str
    discount: float
    learning_discount: float
    step_limit: int
    seed: int
    steps: int
    episodes: int
    best_score: float
    saw_reward: bool
    interrupted: bool
    looks_ahead: bool
    policy: TabularPolicy | ObservingPolicy
    watched_state: Label
    insight: Insight | None = None
    _predictor: ObservationPolicy | None = None
    _table: LearnedTable | None
    _average_reward: float | None
    _checkpoints: list[Checkpoint]
    _snapshots: list[QSnapshot]
    _training: Training | Suspended  # For `resume`.

    @classmethod
    def of(cls, training: Training) -> Self:
        """The run so far. It shares the training's arrays."""
        task, learner, agent = training.task, training.learner, training.agent
        steps, episodes, *_, best_score, saw_reward = agent.clock.item()
        policy = training.policy()
        table = learned_table(training, policy)
        at, is_average = training.watched, learner.criterion == "average"
        return cls(
            problem=task.problem,
            learner=learner.given if isinstance(learner, Hosted) else learner,
            **task.options,
            criterion=learner.criterion,
            learning_discount=task.discount,
            step_limit=task.step_limit,
            seed=training.seed,
            steps=steps,
            episodes=episodes,
            best_score=best_score,
            saw_reward=saw_reward,
            interrupted=training.interrupted,
            looks_ahead=bool(training.rule.looks_ahead()),
            policy=policy,
            watched_state=None if table is None or at is None else table.visits.pairs.states[at],
            insight=learner.insight(training.rule),
            _predictor=_predictor(policy, learner.predictor(agent)),
            _table=table,
            _average_reward=float(training.rule.average_reward[0]) if is_average else None,
            _checkpoints=training.checkpoints,
            _snapshots=training.snapshots,
            _training=training,
        )

    @property
    def has_table(self) -> bool:
        """Whether there are `visits` and `greedy`. Tiles and networks have none."""
        return self._table is not None

    @property
    def has_q(self) -> bool:
        """Whether `q` holds Q values. An `Agent` keeps its own; a random policy has preferences."""
        is_random = isinstance(self.policy, RandomPolicy | RandomObservationPolicy)
        return self._table is not None and self._table.q is not None and not is_random

    @functools.cached_property
    def agent(self) -> Agent:
        """If the learner is an `Agent`: a copy of it, with all that it has learned."""
        if isinstance(self._training, Suspended):
            self._training.resumed()  # Raises, and says why.
        if not isinstance(self._training, AgentTraining):
            raise AttributeError(f"{self.learner!r} is not an Agent")
        return self._training.memory.copy().agent

    @property
    def q(self) -> ActionValues:
        """What the learner takes each action to be worth: ``q[state, action]``.

        Of `Reinforce` and `ActorCritic`, these are the preferences whose softmax is the policy.
        """
        return _own(self._tabular.q)

    @property
    def values(self) -> StateValues:
        """What the learner takes each state to be worth."""
        return _own(self._tabular.values)

    def predict(self, observation: Any) -> float:
        """What a prediction takes an observation to be worth. Of a state, it is its `values`.

        Args:
            observation: As the problem gives it.

        Returns:
            The learned value of the policy from there.

        Examples:
            >>> run = bm.learn(bm.problems.random_walk(), bm.TDPrediction(), steps=100_000, seed=0)
            >>> round(run.predict(3), 1)
            0.5
        """
        if self._predictor is not None:
            return float(self._predictor.q(observation)[0])
        if isinstance(self.policy, ObservationPolicy):
            raise SettingError("this run is no prediction; use run.policy.q(observation)")
        label = getattr(self.policy, "label", None)
        return self.values[label(observation) if label else observation]

    @property
    def visits(self) -> ActionValues:
        """How often each action was taken in each state."""
        return self._tabular.visits

    @property
    def greedy(self) -> FixedPolicy:
        """The `policy` by the states of `q`. With a Grid these are cells, not observations.

        Of a random policy, it has the likeliest actions.
        """
        return self._tabular.greedy

    @property
    def average_reward(self) -> float:
        """A differential learner's estimate of the best long-run reward a step."""
        if self._average_reward is None:
            raise AttributeError(f"{self.learner!r} does not estimate the average reward")
        return self._average_reward

    @property
    def lacking(self) -> tuple[str, ...]:
        """The keywords of `load` that hold code, which a loaded run needs in order to go on."""
        return self._training.lacking if isinstance(self._training, Suspended) else ()

    @functools.cached_property
    def history(self) -> "pl.DataFrame":
        """A row for each checkpoint, graded when first read or saved.

        `mean_return` (of an episode, undiscounted) and `mean_reward` (of a step) cover the stretch
        since the row before. The rest are exact, and null if the problem has no table: the policy's
        `value` and `gap`; the `regret`, which sums V*(state) - Q*(state, action) over the steps so
        far; and `value_error`, the root mean square error of `values`.
        """
        return history_table(self._checkpoints, self._grades)

    @functools.cached_property
    def timings(self) -> "pl.DataFrame":
        """The `seconds` of learning up to each row of `history`. No seed fixes these."""
        return timing_table(self._checkpoints)

    @property
    def regret(self) -> float | None:
        """The last of `history`: what all the steps lost. None if the problem has no table."""
        regret = self._measured()[-1].regret
        return None if math.isnan(regret) else regret

    @property
    def value_error(self) -> float | None:
        """The last of `history`: the root mean square error of `values`, if that can be known."""
        error = self._measured()[-1].value_error
        return None if math.isnan(error) else error

    @property
    def seconds(self) -> float:
        """How long learning took, without compiling the loop and without grading."""
        return self._checkpoints[-1].seconds

    @functools.cached_property
    def grade(self) -> Grade | None:
        """The policy beside the optimum, as from `bm.grade`; None if the problem has no table."""
        return self._grader.grade(self._by_state) if self._grader else None

    @functools.cached_property
    def performance(self) -> Performance | None:
        """What the policy earns in play, if there is no `grade`. It is played when first read."""
        if self.grade:
            return None
        if self.lacking:
            self._training.resumed()  # Raises, and names the code to pass again.
        return cast(Performance, grade(self.problem, self.policy, discount=self.discount))

    @property
    def value(self) -> float:
        """What the policy really earns, by its `grade` or else its `performance`."""
        return self._earned.value

    @property
    def quantity(self) -> Quantity:
        """What `value` is: a "discounted return", an "average reward" or a game's "score"."""
        return self._earned.quantity

    @property
    def interval(self) -> Interval:
        """Where the true `value` lies: for certain, or with 95% confidence if it was played."""
        return self._earned.interval

    @property
    def error_bound(self) -> float | None:
        """A proven bound on the error of `value`, or None if there is no proof."""
        return self._earned.error_bound

    @functools.cached_property
    def returns(self) -> "pl.DataFrame":
        """Each episode's undiscounted `return`, `length`, `score` and whether it was `cut_off`.

        Past 8,192 episodes, a row gives the means of `count` episodes that end with `episode`.
        """
        import polars as pl

        return pl.DataFrame(self._returns)

    @functools.cached_property
    def watched(self) -> "pl.DataFrame":
        """The watched state over time: each action's `q`, and whether it was the `greedy` one."""
        if not self._snapshots:
            raise SettingError("no state was watched; pass watch= to learn or resume")
        pairs = self.q.pairs
        return watch_table(self._snapshots, pairs.actions_at(pairs.locate(self.watched_state)))

    def columns(self) -> Columns:
        values = self._tabular.values
        return self._by_state.columns_with(**{} if values is None else values.column())

    def resume(
        self,
        *,
        steps: int | None = None,
        episodes: int | None = None,
        problem: "Source | None" = None,
        start: Label | Mapping[Label, float] | None = None,
        watch: Label = None,
        checkpoints: int | Iterable[int] | None = None,
        progress: bool = True,
    ) -> "Run":
        """Learn on.

        On a table or a compiled simulator, the result is that of one long run, bit for bit. On an
        environment it begins a new episode.

        Args:
            steps: How many more steps to take.
            episodes: How many more episodes to play. The first limit reached ends the run.
            problem: A changed problem to go on with, from a new episode. The learner is not told.
                The new rows of `history` are graded on it. States and actions go by their labels.
            start: Begin an MDP's episodes in this state, or in ``{state: probability}``, for this
                stretch only. A single state is also watched.
            watch: A state whose Q values to record in `watched`.
            checkpoints: How many evenly spaced rows to add to `history`, or a list of where they
                fall, counted from the run's beginning.
            progress: Show a progress bar if it turns out to take long.

        Returns:
            The longer run. This one stays as it is.

        Examples:
            >>> run = bm.learn(bm.problems.forest(), bm.QLearning(), steps=100, seed=0)
            >>> run.resume(steps=50).steps, run.steps
            (150, 100)
        """
        training = reopened(self, problem)
        task = training.task
        if start is not None:
            training.task = task.starting_at(start)
            if watch is None and training.has_values and start in training.rows.states:
                watch = start
            training.cut_episode()
        run = train(training, steps, episodes, watch, checkpoints, progress)
        training.task = task
        return run

    @property
    def _tabular(self) -> LearnedTable:
        if self._table is None:
            is_agents = isinstance(self.policy, AgentPolicy)
            raise _kept_by_agent() if is_agents else _no_table(self.representation)
        return self._table

    @property
    def _by_state(self) -> TabularPolicy:
        if isinstance(policy := self.policy, RandomObservationPolicy):
            return RandomPolicy(self.greedy.pairs, all_chances(policy.greedy.q))
        return policy if isinstance(policy, RandomPolicy) else self.greedy

    @property
    def _earned(self) -> Evaluation | Performance:
        return self.performance or cast(Grade, self.grade).evaluation

    @functools.cached_property
    def _returns(self) -> dict[str, NDArray[Any]]:
        """Left until read or saved, to keep short runs quick. A loaded run has them."""
        training = cast(Training, self._training)
        return episode_columns(training.log, self.episodes, training.task.has_score)

    @functools.cached_property
    def _grader(self) -> Grader | None:
        if "problem" not in self.lacking and any(len(c.choices) for c in self._checkpoints):
            with suppress(NoModelError):  # An environment's table does not tell the whole story.
                return Grader(as_problem(self.problem, self.discount).model(), self.criterion)
        return None

    @functools.cached_property
    def _grades(self) -> Floats | None:
        """A value and a gap for each checkpoint."""
        with suppress(ModelError):  # The best total is unbounded or has no limit.
            if self._grader:
                choices = [each.choices for each in self._measured() if len(each.choices)]
                earlier = earlier_grades(self._checkpoints[: -len(choices)])
                return np.vstack([earlier, self._grader.grade_all(self.visits.pairs, choices)])
        return None

    def _measured(self) -> list[Checkpoint]:
        """The checkpoints. They are changed in place, so that their arrays are freed for good."""
        taken = self._checkpoints
        with suppress(ModelError):
            if any(len(each.visits) for each in taken) and self._grader:
                training = cast(Training, self._training)  # A loaded run was measured when saved.
                rows, q = self.visits.pairs, training.agent.q
                taken[:] = measured(taken, measures(taken, self._grader, rows, training.learner, q))
        return taken

    def __repr__(self) -> str:
        remarks = [
            f"{self.steps:,} steps, {self.episodes:,} episodes, seed {self.seed}",
            *["interrupted"] * self.interrupted,
            *["never saw a reward"] * (not self.saw_reward),
        ]
        return f"Run({self.learner!r}: {', '.join(remarks)})"


def reopened(run: Run, problem: "Source | None" = None) -> Training:
    """A copy of the run's working state, to go on with, perhaps on a changed problem."""
    from bellmark.learning.changing import changed  # It prepares a run, and so imports this file.

    return run._training.resumed() if problem is None else changed(run, problem)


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
        if not training.has_values:
            raise SettingError("watch= follows Q values, and an Agent keeps its own")
        if not training.task.representation.is_table:
            raise _no_table(training.task.representation)
        pairs = training.task.labelled(training.rows)
        training.watched = pairs.states.find(watch)
        if training.watched is None or pairs.terminal[training.watched]:
            raise SettingError(
                f"watch={watch!r} is not a state with actions; states look like {pairs.states!r}"
            )

    training.train(steps, episodes, checkpoints, progress, observer=observer)
    run = Run.of(training)
    if run.interrupted:
        warnings.warn(f"interrupted; keeping the run's first {run.steps:,} steps", stacklevel=3)
    elif not run.saw_reward:
        warnings.warn(
            f"the run never saw a reward in {run.steps:,} steps, so its policy is arbitrary; "
            "learn for longer or explore more",
            stacklevel=3,
        )
    return run


def _predictor(policy: Any, values: GreedyPolicy | None) -> ObservationPolicy | None:
    if values is None:
        return None
    return ObservationPolicy(replace(policy.feature_map, action_mask=None, actions=1), values)


def _own(values: V | None) -> V:
    if values is None:
        raise _kept_by_agent()
    return values


def _kept_by_agent() -> SettingError:
    return SettingError("an Agent keeps its own values; find them in run.agent")


def _no_table(representation: Representation | None) -> SettingError:
    name = (representation or Unprepared()).title
    instead = "run.policy.q(observation), or of a prediction run.predict(observation)"
    return SettingError(f"{name} has no table of states; use {instead}")
