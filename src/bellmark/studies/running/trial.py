"""Run one variant on some seeds, and boil each run down to a row."""

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bellmark.base.arrays import Floats
from bellmark.evaluation.evaluating import evaluate
from bellmark.evaluation.grader import Grader
from bellmark.learning.engine import checkpoints
from bellmark.learning.engine.episodes import SCORE
from bellmark.learning.engine.task import Task
from bellmark.learning.engine.training import FIRST_CHUNK, Training
from bellmark.learning.learner import Learner
from bellmark.learning.run import Run
from bellmark.studies.variant import Measures, Variant

Row = dict[str, Any]

# What a row holds for each checkpoint, as lists. Returns and rewards are running totals.
CURVES = ("curve_steps", "curve_episodes", "curve_returns", "curve_rewards")
GRADES = ("curve_value", "curve_gap", "curve_regret", "curve_value_error")
COLUMNS: dict[str, pl.DataType] = {
    "variant": pl.String(),
    "seed": pl.Int64(),
    **dict.fromkeys(("gap", "value", "optimal_value"), pl.Float64()),
    **dict.fromkeys(("steps", "episodes"), pl.Int64()),
    **dict.fromkeys(("mean_return", "mean_reward"), pl.Float64()),
    **dict.fromkeys(("mean_score", "final_return", "training_score", "best_score"), pl.Float64()),
    **dict.fromkeys(("games", "cut_off"), pl.Int64()),
    "saw_reward": pl.Boolean(),
    "error": pl.String(),
    **dict.fromkeys(CURVES[:2], pl.List(pl.Int64)),
    **dict.fromkeys((*CURVES[2:], *GRADES, "curve_seconds"), pl.List(pl.Float64)),
}

COMPILED_PLAY, PYTHON_PLAY = 10_000_000, 100_000  # steps


class Batch(NamedTuple):
    rows: list[Row]
    seconds: float


@dataclass(eq=False)
class Trial:
    """All that a worker needs for a variant."""

    variant: Variant
    marks: list[int]
    games: int  # For the final policy to play, where no table can grade it.
    grader: Grader | None
    is_compiled: bool
    shared: tuple[Task, Learner] | None  # If it is compiled, these serve every run.
    _chunk: int = FIRST_CHUNK  # Earlier runs show how many steps are safe to begin with.

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "shared": None}  # Compiled parts stay in their process.

    def run(self, seeds: Sequence[int], stop: Event | None = None) -> Batch:
        """A row for each seed, but none for a run that was stopped."""
        began, stop, lengths = time.perf_counter(), stop or Event(), self.variant.lengths()
        finished, failed, taken = [], [], []
        for seed in seeds:
            try:
                with self._prepared(seed) as (training, own_measures):
                    training.chunk = self._chunk
                    training.train(*lengths, self.marks, False, stop)
                    if training.interrupted:
                        break
                    finished.append(self._row(training, own_measures))
            except (Exception, SystemExit) as fault:
                failed.append(failure(self.variant, seed, fault))
            else:
                rows, learner, q = training.rows, training.learner, training.agent.q
                self._chunk = max(FIRST_CHUNK, training.chunk // 8)
                taken += training.checkpoints
        if self.grader and finished:
            grades = self.grader.grade_all(rows, [each.choices for each in taken])
            measures = checkpoints.measures(taken, self.grader, rows, learner, q)
            _add_grades(finished, np.c_[grades, measures], self.grader.optimum.value)
        return Batch(finished + failed, time.perf_counter() - began)

    @contextmanager
    def _prepared(self, seed: int) -> Iterator[tuple[Training, Measures]]:
        if self.shared:
            yield Training(*self.shared, seed), self.variant.measures
            return
        with self.variant.prepared(seed) as (training, measures):
            if self.is_compiled:
                self.shared = training.task, training.learner
            yield training, measures

    def _row(self, training: Training, measures: Measures) -> Row:
        steps, episodes, returns, rewards, *_ = training.checkpoints[-1]
        clock = training.agent.clock
        row = {
            "variant": self.variant.name,
            "seed": training.seed,
            "steps": steps,
            "episodes": episodes,
            "mean_return": returns / episodes if episodes else None,
            "mean_reward": rewards / steps,
            "saw_reward": bool(clock["saw_reward"]),
            **dict(zip(CURVES, zip(*training.checkpoints, strict=True), strict=False)),
            **dict.fromkeys(GRADES, (math.nan,) * len(training.checkpoints)),
            "curve_seconds": [each.seconds for each in training.checkpoints],
        }
        if training.task.has_score and episodes:
            row["training_score"] = float(training.log.totals[:, SCORE].sum()) / episodes
            row["best_score"] = float(clock["best_score"])
        if measures or self.games:
            run = Run.of(training)
            if self.games:
                row |= self._played(run)
            row |= {name: float(measure(run)) for name, measure in measures.items()}
        return row

    def _played(self, run: Run) -> Row:
        """Play for no longer than the run took to learn, within bounds."""
        most = COMPILED_PLAY if self.is_compiled else PYTHON_PLAY
        steps, discount = (
            min(max(run.steps, most // 10), most),
            self.variant.keywords.get("discount"),
        )
        played: Any = evaluate(
            run.problem,
            run.policy,
            episodes=self.games,
            steps=steps,
            seed=run.seed,
            discount=discount,
        )
        figures = {name: getattr(played, name) for name in ("value", "mean_score", "cut_off")}
        return figures | {"final_return": played.mean_return, "games": played.episodes}


def _add_grades(rows: list[Row], grades: Floats, optimal_value: float) -> None:
    """Deal out the grades of all these rows' checkpoints."""
    for name, column in zip(GRADES, map(iter, grades.T.tolist()), strict=True):
        for row in rows:
            row[name] = list(itertools.islice(column, len(row["curve_steps"])))
    for row in rows:
        row["value"], row["gap"] = row["curve_value"][-1], row["curve_gap"][-1]
        row["optimal_value"] = optimal_value


def failure(variant: Variant, seed: int, fault: BaseException) -> Row:
    return {"variant": variant.name, "seed": seed, "error": f"{type(fault).__name__}: {fault}"}
