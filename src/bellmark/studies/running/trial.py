"""Run one variant on some seeds, and boil each run down to a row."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any, NamedTuple

from bellmark.learning.episodes import SCORE
from bellmark.learning.learner import Learner
from bellmark.learning.run import Run
from bellmark.learning.task import Task
from bellmark.learning.training import Training
from bellmark.studies.running.yardstick import Yardstick
from bellmark.studies.variants import Variant

Row = dict[str, Any]
Measures = Mapping[str, Callable[[Run], float]]

# What a row holds for each checkpoint, as lists. Returns and rewards are running totals.
CURVES = ("curve_steps", "curve_episodes", "curve_returns", "curve_rewards")
GRADES = ("curve_value", "curve_gap")


class Batch(NamedTuple):
    rows: list[Row]
    seconds: float


@dataclass(eq=False)
class Trial:
    """All that a worker needs for a variant."""

    variant: Variant
    marks: Any
    measures: Measures
    yardstick: Yardstick | None
    shared: tuple[Task, Learner] | None  # These serve every run, unless each needs its own.

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "shared": None}  # Compiled parts stay in their process.

    def run(self, seeds: Sequence[int], stop: Event | None = None) -> Batch:
        """A row for each seed, but none for a run that was stopped."""
        began, rows, stop = time.perf_counter(), [], stop or Event()
        lengths = self.variant.lengths()
        for seed in seeds:
            try:
                training = self._training(seed)
                training.train(*lengths, self.marks, False, stop)
                if training.interrupted:
                    break
                rows.append(self._row(training))
            except (Exception, SystemExit) as fault:
                rows.append(failure(self.variant, seed, fault))
        return Batch(rows, time.perf_counter() - began)

    def _training(self, seed: int) -> Training:
        if self.shared is not None:
            return Training(*self.shared, seed)
        training = self.variant.prepare(seed)
        if is_compiled(training):
            self.shared = training.task, training.learner
        return training

    def _row(self, training: Training) -> Row:
        *totals, choices = zip(*training.checkpoints, strict=True)
        steps, episodes, returns, rewards = (column[-1] for column in totals)
        values = gaps = [math.nan] * len(choices)
        if self.yardstick:
            values, gaps = self.yardstick.grade(training.rows, choices)
        row = {
            "variant": self.variant.name,
            "seed": training.seed,
            "gap": gaps[-1],
            "value": values[-1],
            "optimal_value": self.yardstick.optimal_value if self.yardstick else math.nan,
            "steps": steps,
            "episodes": episodes,
            "mean_return": returns / episodes if episodes else math.nan,
            "mean_reward": rewards / steps,
            "saw_reward": bool(training.agent.clock["saw_reward"]),
            **dict(zip(CURVES + GRADES, map(list, (*totals, values, gaps)), strict=True)),
        }
        if training.task.has_score and episodes:
            row["training_score"] = float(training.log.totals[:, SCORE].sum()) / episodes
            row["best_score"] = float(training.agent.clock["best_score"])
        run = Run(training)
        return row | {name: float(measure(run)) for name, measure in self.measures.items()}


def is_compiled(training: Training) -> bool:
    """Whether the world runs without Python, and so keeps no state and needs no GIL."""
    return training.task.continues_episodes


def failure(variant: Variant, seed: int, fault: BaseException) -> Row:
    return {"variant": variant.name, "seed": seed, "error": f"{type(fault).__name__}: {fault}"}
