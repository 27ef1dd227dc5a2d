"""Search for good settings with Optuna, and measure the winner on seeds that it has not seen."""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Unpack

import polars as pl

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.base.extras import require
from bellmark.base.interval import Interval
from bellmark.base.progress import Progress
from bellmark.learning.agents.agent import Agent
from bellmark.learning.learner import Learner
from bellmark.models.summary import Summarised
from bellmark.studies.grids import MAX_VARIANTS, VariantBuilder, keywords_for, labels_for
from bellmark.studies.running.executors import ExecutorLike
from bellmark.studies.statistics import in_words
from bellmark.studies.study import Study, is_cost, means
from bellmark.studies.sweeping import MAX_RUNS, conduct
from bellmark.studies.variant import Contender, Keywords, LearnKeywords, Measures, ProblemOrMaker

ROUND = 4  # Trials that run together. It is fixed, so that the workers change no result.
WIDE = 20  # A range whose ends are this many times apart is searched on a log scale.


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Summarised):
    """The winner of a search, from `tune`.

    Attributes:
        settings: The best that were found, by name.
        metric: The column that was searched on.
        estimate: Its mean on fresh seeds, as a `value` with a 95% interval from `low` to `high`.
            The search's own figure flatters the winner.
        trials: A row for each trial, best first, with its mean metric on the search's seeds.
        study: The runs on fresh seeds, of the "tuned" learner and the "untuned" one.

    Examples:
        >>> eggs, space = bm.problems.egg_drop(floors=5), {"step_size": (0.01, 1)}
        >>> tuned = bm.tune(eggs, bm.QLearning(), space, steps=200, trials=4, fresh_seeds=4)
        >>> tuned.metric, len(tuned.trials), tuned.estimate.low <= tuned.estimate.value
        ('gap', 4, True)
    """

    settings: dict[str, object]
    metric: str
    estimate: Interval
    trials: pl.DataFrame
    study: Study

    @property
    def learner(self) -> Learner | Agent | None:
        """The learner with the best settings."""
        return self.study.variant("tuned").keywords.get("learner")

    def _facts(self) -> dict[str, Any]:
        fresh = f"on {len(self.study.seeds):,} fresh seeds"
        shown = {k: f"{v:.4g}" if isinstance(v, float) else v for k, v in self.settings.items()}
        return shown | {
            self.metric: f"{in_words(self.estimate)} {fresh}",
            "untuned": f"{in_words(_mean(self.study, 'untuned', self.metric))} {fresh}",
            "in the search": f"{self.trials[self.metric][0]:.4g}, the best of {len(self.trials):,}",
        }


def tune(
    problem: ProblemOrMaker,
    learner: Contender | None,
    space: Mapping[str, tuple[float, float] | range | list[Any]],
    *,
    steps: int | None = None,
    episodes: int | None = None,
    trials: int = 40,
    seeds: int = 5,
    fresh_seeds: int = 20,
    metric: str | None = None,
    minimise: bool | None = None,
    seed: int = 0,
    measures: Measures | None = None,
    games: int = 100,
    workers: int | None = None,
    executor: ExecutorLike = None,
    progress: bool = True,
    **keywords: Unpack[LearnKeywords],
) -> Tuning:
    """Find the settings with the best mean metric, by Optuna's search. It needs the extra "tune".

    Args:
        problem: An MDP, a simulator or a Gymnasium environment, or a function that makes one.
        learner: The one to tune, or a dict of `learn`'s keywords that holds it.
        space: By setting, named as in a sweep's grid: a ``(low, high)`` tuple, a `range` of whole
            numbers or a list of choices. A wide positive range is searched on a log scale.
        steps: How many steps each run takes.
        episodes: How many episodes each run plays. With both limits, the first reached ends it.
        trials: How many settings to try. After Ctrl-C, the best so far goes on to fresh seeds.
        seeds: How many each trial runs on.
        fresh_seeds: How many the winner is measured on.
        metric: A column of a study's table. By default the gap, where there is one.
        minimise: Whether less is better. By default it is for gap, steps, episodes and cut_off.
        seed: Fixes the search.
        measures: More columns by name, each a function from a `Run` to a number.
        games: Where no table can grade it, each final policy plays up to this many, or 0.
        workers: How many runs go at once. By default, one for each core.
        executor: Run them elsewhere: on a Dask client, at a Dask scheduler's address, or on any
            `concurrent.futures.Executor`.
        progress: Show a progress bar if the search turns out to be long.
        keywords: Given to `learn` for every run: `representation`, `action_mask`, `discount`,
            `start` and `step_limit`.

    Returns:
        A `Tuning`, with the best settings and what they earn on seeds that the search never saw.

    Examples:
        >>> eggs, space = bm.problems.egg_drop(floors=5), {"step_size": (0.01, 1)}
        >>> tuned = bm.tune(eggs, bm.QLearning(), space, steps=200, trials=4, fresh_seeds=4)
        >>> tuned.learner.step_size == tuned.settings["step_size"]
        True
    """
    trials = settings.whole("trials", trials, 1, MAX_VARIANTS)
    seeds = settings.whole("seeds", seeds, 1, MAX_RUNS)
    fresh_seeds = settings.whole("fresh_seeds", fresh_seeds, 2, MAX_RUNS // 2)
    if not (isinstance(space, Mapping) and space):
        raise SettingError(
            f"space must be a dict such as {{'step_size': (0.01, 1)}}, not {space!r}"
        )
    builder = VariantBuilder(problem, measures)
    given = keywords_for({"steps": steps, "episodes": episodes, **keywords}, learner)

    def run(named: Mapping[str, Keywords], seeds: range, marks: int | None, shown: bool) -> Study:
        variants = []
        for name, chosen in named.items():
            variant, applied = builder.build(given, chosen)
            for key in chosen.keys() - applied:
                raise builder.unknown(key, given)
            variants.append(replace(variant, name=name, labels={"learner": name}))
        try:
            return conduct(variants, seeds, marks, games, workers, executor, None, shown)
        except SettingError as fault:
            with suppress(SettingError):
                fault.add_note(f"The best settings so far were {tuner.best()[0]}.")
            raise

    with _quiet_optuna() as optuna, Progress("Tuning", enabled=progress) as bar:
        tuner = Tuner(optuna, space, settings.whole("seed", seed, 0, 2**32 - 1), metric, minimise)
        for done in range(0, trials, ROUND):
            bar.update(done / trials)
            named = tuner.ask(min(ROUND, trials - done))
            if (study := run(named, range(seeds), 1, False)).interrupted:
                if not done:
                    raise SettingError(study.troubles[0]) if study.troubles else KeyboardInterrupt
                warnings.warn(f"interrupted; taking the best of {done:,} trials", stacklevel=2)
                break
            tuner.tell(named, study)
    best, metric = tuner.best()
    study = run({"tuned": best, "untuned": {}}, range(seeds, seeds + fresh_seeds), None, progress)
    for remark in study.remarks:
        warnings.warn(remark, stacklevel=2)
    return Tuning(best, metric, _mean(study, "tuned", metric), tuner.table(), study)


class Tuner:
    """Optuna's tree-structured Parzen estimator, which is asked for trials and told their runs."""

    def __init__(
        self,
        optuna: Any,
        space: Mapping[str, Any],
        seed: int,
        metric: str | None,
        minimise: bool | None,
    ) -> None:
        self._space, self._metric, self._minimise = space, metric, minimise
        self._ranges = {key: _range(optuna.distributions, key, space[key]) for key in space}
        self._optuna = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        self._results: list[tuple[float, int, Keywords, float | None]] = []  # The loss comes first.
        self._failure = "none has the metric"

    def ask(self, count: int) -> dict[str, Keywords]:
        """Settings to try, by the trial's number."""
        asked = [self._optuna.ask(self._ranges) for _ in range(count)]
        return {str(trial.number): self._settings(trial.params) for trial in asked}

    def tell(self, named: dict[str, Keywords], study: Study) -> None:
        if len(study.failures):
            self._failure = study.failures["error"][0]
        if len(study.failures) < len(study.table):
            self._metric = self._metric or study.metric
            study.summary(self._metric)  # Refuses a name that is no metric.
        sign = 1 if is_cost(metric := str(self._metric), self._minimise) else -1
        for name, chosen in named.items():
            runs = study.table.filter(variant=name)
            mean: Any = runs[metric].mean() if runs["error"].is_null().all() else None
            loss = math.inf if mean is None or math.isnan(mean) else sign * mean
            self._optuna.tell(int(name), loss)
            self._results.append((loss, int(name), chosen, mean))

    def best(self) -> tuple[Keywords, str]:
        self._results.sort(key=lambda result: (result[3] is None, *result[:2]))
        if self._metric is None or not self._results or self._results[0][3] is None:
            raise SettingError(f"no trial gave a result: {self._failure}")
        return self._results[0][2], self._metric

    def table(self) -> pl.DataFrame:
        _, numbers, chosen, means = zip(*self._results, strict=True)
        columns = {key: labels_for([each[key] for each in chosen]) for key in self._space}
        return pl.DataFrame({"trial": numbers, **columns, str(self._metric): means}, strict=False)

    def _settings(self, drawn: Keywords) -> Keywords:
        is_choice = {key: isinstance(values, list) for key, values in self._space.items()}
        return {key: self._space[key][at] if is_choice[key] else at for key, at in drawn.items()}


def _range(distributions: Any, key: str, values: Any) -> Any:
    if isinstance(values, list) and values:  # Optuna takes only plain choices, so it picks a place.
        return distributions.CategoricalDistribution(range(len(values)))
    if isinstance(values, range) and values and values.step > 0:
        return distributions.IntDistribution(values[0], values[-1], step=values.step)
    if not (isinstance(values, tuple) and len(values) == 2):
        raise SettingError(
            f"the space for {key!r} must be (low, high), a range or a list, not {values!r}"
        )
    low = settings.number(f"the lowest {key}", values[0])
    high = settings.number(f"the highest {key}", values[1], low)
    return distributions.FloatDistribution(low, high, log=0 < WIDE * low <= high)


def _mean(study: Study, name: str, metric: str) -> Interval:
    return means(study.summary(metric), metric).get(name, Interval(math.nan, math.nan))


@contextmanager
def _quiet_optuna() -> Iterator[Any]:
    optuna = require("optuna", "tune")
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(verbosity)
