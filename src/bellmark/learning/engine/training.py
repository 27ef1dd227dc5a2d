"""The state of a run, and the Python around the loop: chunks, checkpoints and Ctrl-C."""

import copy
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from threading import Event
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bellmark.base import settings
from bellmark.base.arrays import Counts, Floats
from bellmark.base.errors import SettingError
from bellmark.base.interrupts import deferred_interrupt
from bellmark.base.progress import Progress
from bellmark.compile import jit, packing
from bellmark.compile.streams import Stream, new_stream
from bellmark.learning.engine import checkpoints, loop
from bellmark.learning.engine.agent import AgentState
from bellmark.learning.engine.checkpoints import Checkpoint, CheckpointBuffer, QSnapshot
from bellmark.learning.engine.clock import Clock
from bellmark.learning.engine.episodes import new_log
from bellmark.learning.engine.keeper import Best, Keeper, Snapshot
from bellmark.learning.engine.state import (
    Arrays,
    Moves,
    SavedState,
    arrays_of,
    carry,
    copy_into,
    fields_of,
    fill,
    is_sound,
)
from bellmark.learning.engine.survey import new_survey
from bellmark.learning.engine.table import Index, QTable, best_pair, best_pairs
from bellmark.learning.engine.task import Task
from bellmark.learning.exploration import Exploration
from bellmark.learning.learner import NEVER, Learner
from bellmark.learning.policies import GreedyPolicy
from bellmark.learning.representations.representation import Observations
from bellmark.learning.softmax import all_chances

STATE_VERSION = 1  # Of the arrays that every run saves.
CHUNK_SECONDS = 0.05  # The loop cannot hear Ctrl-C, so it returns about this often.
FIRST_CHUNK = 16  # steps
SNAPSHOTS, FEWEST_SNAPSHOTS = 1000, 20
# Beyond this many pairs, a learner that computes each checkpoint's values gets fewer checkpoints.
COSTLY_PAIRS = 20_000
PLANNED_PAIRS = 1_000_000  # The most pairs that such a learner plans for, over all snapshots.
NO_BUFFER = checkpoints.new_buffer([], "steps", 0, 0, False)

# Called between chunks, with a function that gives the run as if it had been interrupted there.
Observer = Callable[[Callable[[], "Training"]], None]


def checked_lengths(steps: Any, episodes: Any) -> tuple[int | None, int | None]:
    if steps is None and episodes is None:
        raise SettingError("say how long to learn, with steps= or episodes=")
    return (
        None if steps is None else min(settings.whole("steps", steps, 1), NEVER // 4),
        None if episodes is None else min(settings.whole("episodes", episodes, 1), NEVER // 4),
    )


class Training:
    """All that a run changes. Checkpoints and chunks only look at it, so they alter no result."""

    has_values = is_compiled = True  # Of the learner.

    def __init__(self, task: Task, learner: Learner, seed: int) -> None:
        learner.check(spec := task.spec)
        held = task.representation
        self.task, self.learner, self.seed = task, learner, seed
        world_seed, agent_seed = np.random.SeedSequence(seed).spawn(2)
        self.rng = task.new_rng(world_seed)
        self.rows = task.rows(learner.reach(spec))
        is_managed = held.is_managed and learner.seeks_policy
        self.survey = None
        if is_managed and held.finds_bounds:
            self.survey = new_survey(task.observations, is_tolerant=not held.has_cells)
        self._begin_learning(new_stream(agent_seed))
        self.keeper = None
        if is_managed and held.keep_best and learner.criterion == "total":
            self.keeper = Keeper.of(self.agent.clock, task.pair_count)
        self.log = new_log()
        self.cursor = loop.Cursor(task.any_env_state(), loop.NO_EPISODE, Index(0))
        self.checkpoints: list[Checkpoint] = []
        self.watched: int | None = None
        self.snapshots: list[QSnapshot] = []
        self.interrupted = False
        self.seconds = 0.0  # Spent on learning, and not on compiling the loop or on checkpoints.
        self._buffer_seconds: list[float] = []
        self.chunk = FIRST_CHUNK
        self._learned: tuple[int, QTable] | None = None  # At this step.

    def _begin_learning(self, stream: Stream, clock: Clock = None) -> None:
        spec = self.task.spec._replace(observations=Observations(*self._bounds))
        agent = self.learner.agent(spec, self.rows, stream)
        self.agent: AgentState = agent if clock is None else agent._replace(clock=clock)
        self.task.mark_legal(self.agent.q)
        self.rule: Any = spec.representation.around(self.learner.rule(spec, self.agent), self.agent)

    @property
    def _bounds(self) -> Floats:
        return np.array(self.survey.bounds if self.survey else self.task.observations)

    @property
    def has_table(self) -> bool:
        """Whether the run will have visits and a policy by state."""
        return self.task.representation.is_table

    def copy(self) -> Self:
        twin = copy.copy(self)
        changing = self.rng, self.agent, self.rule, self.log, self.survey
        twin.rng, twin.agent, twin.rule, twin.log, twin.survey = copy.deepcopy(changing)
        twin.keeper = self.keeper and self.keeper.copy()
        twin.checkpoints, twin.watched, twin.snapshots = list(self.checkpoints), None, []
        twin.chunk, twin._learned = FIRST_CHUNK, None
        return twin

    def resumed(self) -> Self:
        """A copy to go on with."""
        twin = self.copy()
        if not self.task.continues_episodes:
            twin.cut_episode()
        return twin

    @property
    def state(self) -> SavedState:
        """What `restore` needs. It shares this run's arrays."""
        return self._compiled_state()

    def _compiled_state(self) -> SavedState:
        env_state, *place = self.cursor
        arrays = {**arrays_of(self._parts()), **self.task.saved(), "cursor": np.array(place, Index)}
        return SavedState(self._versions(), arrays, tuple(packing.flatten(env_state)))

    def restore(self, state: SavedState, checkpoints: list[Checkpoint], policy: Any) -> None:
        """Make a new run into a saved one of the same settings, or raise if that is unsafe."""
        for part, version in self._versions().items():
            if (saved := state.versions.get(part)) != version:
                raise ValueError(f"its {part}'s state is in version {saved}, not {version}")
        self._make_room_for(state.arrays)
        fill(self._parts(), state.arrays)
        self.task.restore(state.arrays, policy)
        row, pair = state.arrays["cursor"].astype(Index).reshape(2)
        env_state = packing.refilled(self.cursor.env_state, state.env_state)
        self.cursor, self.checkpoints = loop.Cursor(env_state, row, pair), checkpoints
        self.seconds = checkpoints[-1].seconds if checkpoints else 0.0
        if not (
            is_sound(tuple(self._parts().values()), self.agent)
            and (row == loop.NO_EPISODE or self.agent.q.owns(row, pair))
            and all(each.steps <= self.agent.clock.steps for each in checkpoints)
        ):
            raise ValueError("its arrays do not fit each other")

    def go_on_from(self, old: Self, own: Arrays, policy: Any) -> None:
        """Make a new run into one with a like table, but for some arrays that it keeps."""
        state = self._compiled_state()._replace(arrays={**old._compiled_state().arrays, **own})
        Training.restore(self, state, [], policy)

    def take_over(self, old: Self, moves: Moves) -> None:
        """Make a new run into one with a narrower table, which stands between two episodes."""
        self.rule = self.learner.with_room_for(self.rule, old._compiled_state().arrays)
        copy_into((self.rng, self.log), (old.rng, old.log))
        carry((self.agent, self.rule), (old.agent, old.rule), moves)

    def _make_room_for(self, arrays: Arrays) -> None:
        """A run that was saved without a survey or a keeper goes on without."""
        self.survey = self.survey if "survey.bounds" in arrays else None
        self.keeper = self.keeper if "keeper.notes.began" in arrays else None
        fill({"survey": self.survey}, arrays)
        if self.task.representation.is_managed:
            self._begin_learning(self.agent.stream)
        self.rule = self.learner.with_room_for(self.rule, arrays)
        for name in "on_trial", "kept":
            if self.keeper and (bounds := arrays.get(f"keeper.{name}.bounds")) is not None:
                q, bounds = copy.deepcopy(self.agent.q), bounds.reshape(self._bounds.shape).copy()
                held = self.task.representation.compile(Observations(*bounds), q, self.agent.stream)
                setattr(self.keeper, name, Snapshot(held, q, bounds))

    def _parts(self) -> dict[str, Any]:
        parts = {"world_rng": self.rng, "agent": self.agent, "rule": self.rule, "log": self.log}
        if self.survey or self.keeper:
            parts["unlearned"] = fields_of(self.agent.clock)["unlearned"]
        return parts | {"survey": self.survey, "keeper": self.keeper}

    def _versions(self) -> dict[str, int]:
        parts: Any = {"learner": self.learner, "representation": self.task.representation}
        parts["exploration"] = getattr(self.learner, "exploration", Exploration)
        return {"loop": STATE_VERSION} | {name: part.state_version for name, part in parts.items()}

    def learned(self) -> QTable:
        """The Q values to report. A learner may have to plan for them, so the latest are kept."""
        steps = int(self.agent.clock["steps"])
        if self._learned is None or self._learned[0] != steps:
            self._learned = steps, self.learner.learned(self.agent, self.rule)
        return self._learned[1]

    def greedy(self) -> GreedyPolicy:
        """What the policy to return is read from."""
        held, q, _ = (self.keeper and self.keeper.choice(self.agent.clock)) or self._snapshot()
        return GreedyPolicy(held, q, self._trusts_untried)

    def policy(self) -> Any:
        """The policy to return, in the problem's own terms."""
        make = self.task.random_policy if self.learner.is_random else self.task.policy
        return make(self.rows, self.greedy())

    def _snapshot(self) -> Snapshot:
        return Snapshot(self.learner.held(self.agent, self.rule), self.learned(), self._bounds)

    @property
    def _trusts_untried(self) -> bool:
        learner = self.learner
        return learner.starts_informed or learner.is_random or not self.task.representation.is_table

    def best_pairs(self) -> Counts:
        return best_pairs(self.greedy().q, self.learner.starts_informed or self.learner.is_random)

    def cut_episode(self) -> None:
        """End the episode under way, if one is, so that the next step begins a new one."""
        if self.cursor.state == loop.NO_EPISODE:
            return
        score = self.task.world.score(self.cursor.env_state, self.agent.clock.episode_return)
        loop.end_episode(self.agent, self.log, score, cut_off=True)
        for part in _records(self.rule):
            if hasattr(part, "forget"):
                part.forget()
        self.cursor = self.cursor._replace(state=loop.NO_EPISODE)

    def train(
        self,
        steps: int | None,
        episodes: int | None,
        marks: int | Iterable[int] | None,
        progress: bool,
        stop: Event | None = None,
        observer: Observer | None = None,
    ) -> None:
        """Go on for this many more steps or episodes, whichever run out first.

        Setting `stop` does what Ctrl-C does, which only the main thread hears.
        """
        clock = self.agent.clock
        begun = {"steps": int(clock["steps"]), "episodes": int(clock["episodes"])}
        wanted = {unit: n for unit, n in (("steps", steps), ("episodes", episodes)) if n}
        ends = {unit: begun[unit] + wanted.get(unit, NEVER) for unit in begun}
        unit = "episodes" if episodes else "steps"
        computes_values = self.learner.plans_result or self.task.approximation is not None
        is_costly = computes_values and len(self.rows) > COSTLY_PAIRS
        usual = checkpoints.SPARSE if is_costly else checkpoints.DENSE
        planned = checkpoints.plan(marks, begun[unit], ends[unit], usual)
        buffer, self._buffer_seconds = self._new_buffer(planned[:-1], unit), []
        stops = set(planned[len(buffer.counts) :])
        watched_at = self._plan_snapshots(begun[unit], ends[unit])
        # By default, skip checkpoints that come too early in a large problem to show anything.
        earliest = len(self.rows) // 100 if marks is None else 0

        seeded = self.task.begin(self.rng)
        if stop is None or self.chunk == FIRST_CHUNK:
            self._advance(0, 0)  # Compile now, while Ctrl-C can still break in and no time counts.
        self._take_snapshot()
        listening = deferred_interrupt() if stop is None else nullcontext(stop)
        with seeded, listening as pressed, Progress("Learning", enabled=progress) as bar:
            for mark in sorted(stops.union(watched_at)):
                for _ in self._chunks(**{**ends, unit: mark}, buffer=buffer, pressed=pressed):
                    bar.update(max((clock[u] - begun[u]) / n for u, n in wanted.items()))
                    if observer:
                        observer(lambda: self._so_far(buffer, earliest))
                self._take_snapshot()
                if pressed.is_set() or any(clock[u] >= ends[u] for u in wanted):
                    break
                if mark in stops and clock["steps"] >= earliest:
                    self._take_checkpoint()
            self._close_history(buffer, earliest)
        self.interrupted = pressed.is_set()
        self._refuse_overflow()

    def _so_far(self, buffer: CheckpointBuffer, earliest: int) -> Self:
        """A view that shares this run's arrays, and so holds only until the next chunk."""
        self._refuse_overflow()
        view = copy.copy(self)
        view.interrupted = True
        view._close_history(buffer, earliest)
        return view

    def _close_history(self, buffer: CheckpointBuffer, earliest: int) -> None:
        if self.checkpoints:
            earliest = max(earliest, self.checkpoints[-1].steps + 1)
        buffered = checkpoints.buffered(buffer, self.rows, self._buffer_seconds)
        self._record(each for each in buffered if each.steps >= earliest)
        self._take_checkpoint()

    def _plan_snapshots(self, done: int, last: int) -> list[int]:
        if self.watched is None:
            return []
        affordable = PLANNED_PAIRS // len(self.rows) if self.learner.plans_result else SNAPSHOTS
        return checkpoints.plan(min(max(affordable, FEWEST_SNAPSHOTS), SNAPSHOTS), done, last)

    def _new_buffer(self, marks: list[int], unit: str) -> CheckpointBuffer:
        """The loop takes the checkpoints if it can read any policy straight from a modest table."""
        states, pairs = (
            (len(self.rows.states), len(self.rows)) if self.task.may_have_model else (0, 0)
        )
        is_modest = max(states, pairs) * len(marks) <= checkpoints.MAX_BUFFERED
        if states and not (is_modest and self.learner.reports_own_table):
            return NO_BUFFER
        return checkpoints.new_buffer(marks, unit, states, pairs, self.learner.starts_informed)

    def _chunks(
        self, steps: int, episodes: int, buffer: CheckpointBuffer, pressed: Event
    ) -> Iterator[None]:
        """Advance until the clock shows either count, yielding whenever some time has passed."""
        clock = self.agent.clock
        while (
            (now := int(clock["steps"])) < steps
            and clock["episodes"] < episodes
            and not pressed.is_set()
        ):
            own, began = self._learners_pause(), time.perf_counter()
            stops = [(steps, episodes), (now + self.chunk, NEVER), own, *self._other_pauses()]
            self._advance(min(at for at, _ in stops), min(at for _, at in stops), buffer)
            seconds, taken = time.perf_counter() - began, int(clock["steps"]) - now
            # A chunk grows at most eightfold, as a learner may slow down later.
            self.chunk = max(
                1, min(int(taken * CHUNK_SECONDS / seconds), max(8 * taken, self.chunk))
            )
            if seconds > CHUNK_SECONDS / 4:
                self._refuse_overflow()
            if now + taken >= own[0] or clock["episodes"] >= own[1]:
                self.rule = self.learner.pause(self.agent, self.rule)
            self._manage()
            for at in buffer.counts[len(self._buffer_seconds) : buffer.taken[0], 0].tolist():
                # The loop has no watch, so its own checkpoints get their share of the chunk.
                self._buffer_seconds.append(self.seconds + seconds * (at - now) / max(taken, 1))
            self.seconds += time.perf_counter() - began
            yield

    def _learners_pause(self) -> tuple[int, int]:
        if self.keeper and self.keeper.on_trial:
            return NEVER, NEVER
        parts = self.agent, self.rule
        return self.learner.next_pause(*parts), self.learner.next_pause_episode(*parts)

    def _other_pauses(self) -> Iterator[tuple[int, int]]:
        if self.survey:
            yield int(self.survey.due[0]), NEVER
        if self.keeper:
            yield self.keeper.stretch.due_at

    def _manage(self) -> None:
        """Give the survey and the keeper their turns."""
        clock, survey, keeper = self.agent.clock, self.survey, self.keeper
        if survey and clock["steps"] >= survey.due[0]:
            with self.task.running():
                self.task.world.report(self.cursor.env_state, survey)
            if survey.review(int(clock.steps)):
                self.cut_episode()
                clock.unlearned, self._learned = clock.steps, None
                self._begin_learning(self.agent.stream, clock)
        if keeper and keeper.stretch.is_due(clock) and keeper.stretch.is_over(clock):
            self.cut_episode()
            keeper.turn(clock, self._snapshot)

    def _players(self) -> tuple[Any, Any]:
        """The agent and the rule that the loop is to run now."""
        if not (self.keeper and self.keeper.on_trial):
            return self.agent, self.rule
        choosing = self.agent.exploration if self.learner.is_random else Best(self._trusts_untried)
        return self.keeper.frozen(self.agent, choosing)

    def _advance(
        self, last_step: int, last_episode: int, buffer: CheckpointBuffer = NO_BUFFER
    ) -> None:
        parts = self.task.world, self.rng, *self._players(), self.log, buffer, self.cursor
        with self.task.running(), jit.wrapping():
            env_state, state, pair = loop.advance(*parts, last_step, last_episode)
        self.cursor = loop.Cursor(env_state, Index(state), Index(pair))

    def _refuse_overflow(self) -> None:
        if not np.isfinite(self.agent.q.values).all():
            raise SettingError(f"Q values overflowed under {self.learner!r}; lower its step_size")

    def _take_checkpoint(self) -> None:
        steps, episodes, _, episode_return, earlier_returns, *_ = self.agent.clock.item()
        if self.checkpoints and self.checkpoints[-1].steps == steps:  # Ctrl-C came just after it.
            return
        choices = visits = values = checkpoints.NOTHING
        if self.task.may_have_model:
            choices, values = self._choices_and_values()
            visits = self.agent.q.visits[:-1]
            visits = visits.astype(np.min_scalar_type(visits.max()))
        totals = steps, episodes, earlier_returns, earlier_returns + episode_return
        self._record([Checkpoint(*totals, choices, self.seconds, visits, values)])
        self.checkpoints = checkpoints.thinned(self.checkpoints)

    def _record(self, taken: Iterable[Checkpoint]) -> None:
        if self.checkpoints and (offset := self.checkpoints[-1].regret_offset):
            taken = (each._replace(regret_offset=offset) for each in taken)
        self.checkpoints = [*self.checkpoints, *taken]

    def _choices_and_values(self) -> tuple[NDArray[Any], NDArray[Any]]:
        q, chosen = self.greedy().q, self.best_pairs()
        choices = (
            all_chances(q) if self.learner.is_random else checkpoints.choices(self.rows, chosen)
        )
        return choices, self.learner.state_values(q, self.rule, chosen)

    def _take_snapshot(self) -> None:
        if self.watched is not None:
            row, clock, q = self.rows.of(self.watched), self.agent.clock, self.learned()
            greedy = (
                int(best_pair(q, Index(self.watched), self.learner.starts_informed)) - row.start
            )
            values = q.values[row.start : row.stop].copy()
            self.snapshots.append(QSnapshot(int(clock.steps), int(clock.episodes), values, greedy))


def _records(part: Any) -> Iterator[Any]:
    if isinstance(part, tuple):
        yield part
        for member in part:
            yield from _records(member)
