"""The result of a sweep."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
import polars.selectors as cs

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.base.interval import Interval
from bellmark.learning.learners.prediction import Prediction
from bellmark.learning.run import Run
from bellmark.models.columns import Columns
from bellmark.models.conveniences import Reportable, Tabulated
from bellmark.studies import statistics
from bellmark.studies.statistics import Comparison
from bellmark.studies.variant import Variant

OPTIONAL = ("mean_score", "final_return", "training_score", "best_score", "games", "cut_off")
FINAL = ("regret", "value_error")  # The table takes these from each run's last checkpoint.
COSTS = ("gap", "steps", "episodes", "cut_off", "seconds", *FINAL)  # For others, more is better.
EXACT = ("gap", "value_error")  # The metrics of a study whose problem has a table.
SHOWN = 12  # Variants, when a study is printed.


@dataclass(frozen=True, eq=False, repr=False)
class Study(Tabulated, Reportable):
    """Every variant's runs on the same seeds, from `sweep`.

    A variant is one learner with one choice of settings, named like ``"q, step_size=0.1"``.
    The runs are in `table` and `curves`, and `summary` and `compare` rank the variants.

    Attributes:
        variants: Each has a `name`, its `labels` in the table, and the `keywords` for `learn`.
        seeds: Those that every variant runs on.
        troubles: What went wrong with the disk or the workers. `remarks` includes these.

    Examples:
        >>> eggs, grid = bm.problems.egg_drop(floors=5), {"step_size": [0.01, 0.5]}
        >>> study = bm.sweep(eggs, bm.QLearning(), grid=grid, seeds=8, steps=300)
        >>> len(study.table), study.settings, study.metric
        (16, ['step_size'], 'gap')
    """

    variants: tuple[Variant, ...]
    seeds: tuple[int, ...]
    _runs: pl.DataFrame
    troubles: tuple[str, ...] = ()  # With the disk or the workers.

    @functools.cached_property
    def table(self) -> pl.DataFrame:
        """A row for each run: its learner, settings and seed, and how it ended.

        `gap`, `value` and, if it was played, the undiscounted `final_return` are the final
        policy's. `mean_return` (of an episode) and `mean_reward` (of a step) cover all of learning,
        as `regret` does. A run that failed has only an `error`.
        """
        final = [name for name in FINAL if name not in self._runs]  # A measure may have the name.
        runs = self._labelled.with_columns(**{name: _last(name) for name in final}).fill_nan(None)
        unused = [name for name in OPTIONAL if runs[name].is_null().all()]
        last = cs.by_name("saw_reward", "error", "variant")
        return runs.drop(cs.starts_with("curve_"), *unused).select(~last, last)

    @functools.cached_property
    def curves(self) -> pl.DataFrame:
        """A row for each checkpoint of each run, with the columns of `Run.history`."""

        def lately(total: str, count: str) -> pl.Expr:
            gained, passed = (pl.col(c) - pl.col(c).shift(fill_value=0) for c in (total, count))
            return (gained / passed).over("variant", "seed")

        return self._by_checkpoint(
            mean_return=lately("curve_returns", "curve_episodes"),
            mean_reward=lately("curve_rewards", "curve_steps"),
            **{name: pl.col(f"curve_{name}") for name in ("value", "gap", *FINAL)},
        )

    @functools.cached_property
    def timings(self) -> pl.DataFrame:
        """The `seconds` of learning up to each row of `curves`. No seed fixes these.

        `summary`, `bands` and `compare` take "seconds" as a metric.
        """
        return self._by_checkpoint(seconds=pl.col("curve_seconds"))

    @property
    def failures(self) -> pl.DataFrame:
        """The runs that failed, each with its `error`. `run` repeats one, with a traceback."""
        failed = self.table.filter(pl.col("error").is_not_null())
        return failed.select("variant", "seed", "error")

    @property
    def settings(self) -> list[str]:
        """The columns that the grid varies."""
        return [name for name in self._labels.columns if name not in ("learner", "variant")]

    @property
    def unit(self) -> str:
        """What checkpoints are placed by: "steps" or "episodes"."""
        return "episodes" if all("episodes" in v.keywords for v in self.variants) else "steps"

    @property
    def metric(self) -> str:
        """The most telling column that this study has: of predictions, their `value_error`."""
        predicts = all(isinstance(v.keywords.get("learner"), Prediction) for v in self.variants)
        ranked = (
            *["value_error"] * predicts,
            "gap",
            "mean_score",
            "final_return",
            "value",
            "training_score",
            "mean_return",
            "mean_reward",
        )
        known = [m for m in ranked if m in self.table and self.table[m].is_not_null().any()]
        if (
            "final_return" in known
            and self.table["final_return"].count() < self.table["games"].count()
        ):
            known.remove("final_return")  # Some runs are from 0.1.0, which did not keep it.
        return known[0] if known else "gap"

    @property
    def interrupted(self) -> bool:
        """Whether the study stopped before its last run, by Ctrl-C or as `remarks` say."""
        return len(self._runs) < len(self.variants) * len(self.seeds)

    @property
    def remarks(self) -> list[str]:
        """What anyone who reads the results should know."""
        runs, remarks = self._runs, list(self.troubles)
        if self.interrupted:
            wanted = len(self.variants) * len(self.seeds)
            remarks.append(f"interrupted; keeping the {len(runs):,} of {wanted:,} runs that ended")
        if runs["error"].is_not_null().any():
            variant, seed, error = self.failures.row(0)
            remarks.append(
                f"{len(self.failures):,} of {len(runs):,} runs failed. "
                f"The first was {variant!r} on seed {seed}: {error}"
            )
        if blind := (~runs["saw_reward"]).sum():
            remarks.append(f"{blind:,} of {len(runs):,} runs never saw a reward")
        return remarks

    def columns(self) -> Columns:
        return {column.name: column for column in self.table}

    def summary(
        self,
        metric: str | None = None,
        statistic: str = "mean",
        *,
        confidence: float = 0.95,
        minimise: bool | None = None,
    ) -> pl.DataFrame:
        """Rank the variants by a metric's average over the seeds.

        Args:
            metric: A numeric column of `table`. By default, `Study.metric`.
            statistic: "mean", "iqm" (the mean of the middle half) or "median".
            confidence: The chance that an interval holds the true value.
            minimise: Whether less is better. By default it is for gaps, regret, errors and lengths.

        Returns:
            A row for each variant, best first, with the average and its interval from `low` to
            `high`. `runs` counts those that have the metric. Variants with `failed` runs come last.

        Examples:
            >>> eggs, grid = bm.problems.egg_drop(floors=5), {"step_size": [0.01, 0.5]}
            >>> study = bm.sweep(eggs, bm.QLearning(), grid=grid, seeds=8, steps=300)
            >>> study.summary("mean_return", "median").columns[-5:]
            ['mean_return', 'low', 'high', 'runs', 'failed']
        """
        metric = self._metric(metric, table := self._table_with(metric))
        failed = self.failures.group_by("variant").len("failed")
        return (
            self._averages(table, ["variant"], metric, statistic, confidence)
            .join(failed, "variant", "left", maintain_order="left")
            .with_columns(pl.col("failed").fill_null(0).cast(pl.Int64))
            .sort(
                pl.col("failed") > 0,
                metric,
                descending=[False, not is_cost(metric, minimise)],
                nulls_last=True,
                maintain_order=True,
            )
        )

    def bands(
        self, metric: str | None = None, statistic: str = "mean", *, confidence: float = 0.95
    ) -> pl.DataFrame:
        """Learning curves with their intervals.

        Args:
            metric: A numeric column of `curves`. By default `Study.metric` if that is exact,
                or else the mean return.
            statistic: "mean", "iqm" (the mean of the middle half) or "median".
            confidence: The chance that an interval holds the true value.

        Returns:
            A row for each variant at each checkpoint, with the average from `low` to `high`.

        Examples:
            >>> eggs, grid = bm.problems.egg_drop(floors=5), {"step_size": [0.01, 0.5]}
            >>> study = bm.sweep(eggs, bm.QLearning(), grid=grid, seeds=8, steps=300)
            >>> study.bands()["steps"].unique().sort().to_list()
            [5, 10, 20, 50, 100, 200, 300]
        """
        if metric is None:
            metric = self.metric if self.metric in EXACT else "mean_return"
        metric = self._metric(
            metric, curves := self.timings if metric == "seconds" else self.curves
        )
        return self._averages(curves, ["variant", self.unit], metric, statistic, confidence)

    def compare(
        self,
        first: str | None = None,
        second: str | None = None,
        metric: str | None = None,
        *,
        confidence: float = 0.95,
        minimise: bool | None = None,
    ) -> Comparison:
        """Compare two variants on the seeds that both finished.

        Args:
            first: A variant's name. By default, the best.
            second: Another's. By default the best of the rest, with an allowance for that pick.
            metric: A numeric column of `table`. By default, `Study.metric`.
            confidence: That of the interval and of the test.
            minimise: Whether less is better. By default it is for gaps, regret, errors and lengths.

        Returns:
            A `Comparison`, whose `winner` is None if the difference may be chance.

        Examples:
            >>> eggs, grid = bm.problems.egg_drop(floors=5), {"step_size": [0.01, 0.5]}
            >>> study = bm.sweep(eggs, bm.QLearning(), grid=grid, seeds=8, steps=300)
            >>> paired = study.compare("step_size=0.5", metric="mean_return")
            >>> paired.second, paired.winner
            ('step_size=0.01', None)
        """
        metric = self._metric(metric, table := self._table_with(metric))
        names = [self.variant(name).name for name in (first, second) if name is not None]
        # The best needs no allowance against its own runner-up, who was picked for luck too.
        candidates = len(self.variants) - 1 if len(names) == 1 else 1
        if len(names) < 2:
            ranking = self.summary(metric, minimise=minimise)["variant"]
            names += [name for name in ranking if name not in names]
        if len(set(names[:2])) < 2:
            raise SettingError("a comparison needs two different variants")
        ours, theirs = (
            table.filter(pl.col("variant") == name)
            .select("seed", sample=_samples(metric))
            .drop_nulls()
            for name in names[:2]
        )
        if (both := ours.join(theirs, "seed", maintain_order="left")).is_empty():
            raise SettingError(f"no seed has a {metric} for both {names[0]!r} and {names[1]!r}")
        samples = dict(zip(names, both.drop("seed").cast(pl.Float64).to_numpy().T, strict=False))
        return statistics.compare(
            samples, metric, is_cost(metric, minimise), confidence, candidates
        )

    def steps_to(self, gap: float, *, confidence: float = 0.95) -> pl.DataFrame:
        """How long each variant takes until its gap stays within a bound.

        Args:
            gap: The bound. Runs are only looked at on checkpoints.
            confidence: The chance that an interval holds the true value.

        Returns:
            A row for each variant, quickest first, with the median `steps` from `low` to `high`.
            `reached` is the share of runs that got there; the others count as taking for ever.

        Examples:
            >>> eggs, grid = bm.problems.egg_drop(floors=5), {"step_size": [0.01, 0.5]}
            >>> study = bm.sweep(eggs, bm.QLearning(), grid=grid, seeds=8, steps=300)
            >>> study.steps_to(0.5).columns[-5:]
            ['steps', 'low', 'high', 'runs', 'reached']
        """
        is_outside = (_samples("gap") > settings.number("gap", gap, 0)).fill_null(True)
        if self.metric not in EXACT:
            raise SettingError("this problem has no exact optimum, so its runs have no gap")
        has_settled = is_outside.cum_sum(reverse=True) == 0
        steps = pl.col("steps").filter(has_settled).min().cast(pl.Float64).fill_null(math.inf)
        runs = self.curves.group_by("variant", "seed", maintain_order=True).agg(steps)
        shares = runs.group_by("variant").agg(reached=pl.col("steps").is_finite().mean())
        medians = self._averages(runs, ["variant"], "steps", "median", confidence)
        return medians.join(shares, "variant", maintain_order="left").sort(
            "steps", "reached", descending=[False, True], maintain_order=True
        )

    def variant(self, name: str) -> Variant:
        """The variant of this name, whose `keywords` are what `learn` was given."""
        named = {variant.name: variant for variant in self.variants}
        settings.one_of("the variant", name, named)
        return named[name]

    def only(self, *names: str) -> "Study":
        """The study of some of the variants.

        Args:
            names: Theirs, as in the table's column `variant`.

        Examples:
            >>> eggs, grid = bm.problems.egg_drop(floors=5), {"step_size": [0.01, 0.5]}
            >>> study = bm.sweep(eggs, bm.QLearning(), grid=grid, seeds=8, steps=300)
            >>> len(study.only("step_size=0.5").table)
            8
        """
        runs = self._runs.filter(pl.col("variant").is_in(names))
        return replace(self, variants=tuple(map(self.variant, names)), _runs=runs)

    def run(self, variant: str | None = None, seed: int | None = None, **more: object) -> Run:
        """Learn one row's run again, to look inside it.

        Args:
            variant: Its variant's name. By default, the best.
            seed: Its seed. By default, the study's first.
            more: Further keywords for `learn`, such as `watch`.

        Returns:
            The `Run`. If that one failed, its error is raised with a traceback.

        Examples:
            >>> eggs, grid = bm.problems.egg_drop(floors=5), {"step_size": [0.01, 0.5]}
            >>> study = bm.sweep(eggs, bm.QLearning(), grid=grid, seeds=8, steps=300)
            >>> study.run("step_size=0.5", 7).episodes == study.table["episodes"][-1]
            True
        """
        name = self.summary()["variant"][0] if variant is None else variant
        return self.variant(name).learn(self.seeds[0] if seed is None else seed, **more)

    @functools.cached_property
    def _labels(self) -> pl.DataFrame:
        """A row for each variant. A setting named like a result is told apart by a prefix."""
        keys = dict.fromkeys(key for variant in self.variants for key in variant.labels)
        results = {*self._runs.columns, *FINAL, "seconds"}
        columns = {
            f"given_{key}" if key in results else key: [v.labels.get(key) for v in self.variants]
            for key in keys
        }
        return pl.DataFrame({"variant": [v.name for v in self.variants], **columns}, strict=False)

    @functools.cached_property
    def _labelled(self) -> pl.DataFrame:
        return self._labels.join(self._runs.sort("seed"), "variant", maintain_order="left_right")

    def _by_checkpoint(self, **columns: pl.Expr) -> pl.DataFrame:
        labels, curves = ["learner", *self.settings, "seed"], cs.starts_with("curve_")
        runs = self._labelled.filter(pl.col("error").is_null())
        points = runs.select(*labels, "variant", curves).explode(curves, empty_as_null=False)
        counts = {"steps": "curve_steps", "episodes": "curve_episodes"}
        return points.select(*labels, **counts, **columns, variant="variant").fill_nan(None)

    def _table_with(self, metric: str | None) -> pl.DataFrame:
        """Times are kept out of `table`, so that the same seeds give an equal one."""
        if metric != "seconds" or metric in self.table:
            return self.table
        return self.table.with_columns(self._labelled.select(seconds=_last(metric)).fill_nan(None))

    def _worst_gaps(self, by: Sequence[str]) -> dict[tuple[Any, ...], float | None]:
        """For each group, the largest finite gap at the latest checkpoint that showed one."""
        gap = _samples("gap")
        worst = self.curves.group_by("variant", self.unit).agg(gap.filter(gap.is_finite()).max())
        latest = pl.col("gap").replace(0, None).forward_fill().over("variant")
        return {tuple(key): gap for *key, gap in worst.sort(self.unit).select(*by, latest).rows()}

    def _metric(self, metric: str | None, frame: pl.DataFrame) -> str:
        numeric = frame.select(cs.numeric()).columns
        metric = self.metric if metric is None else metric
        settings.one_of("metric", metric, [m for m in numeric if m not in ("seed", *self.settings)])
        return metric

    def _averages(
        self, frame: pl.DataFrame, by: Sequence[str], metric: str, statistic: str, confidence: float
    ) -> pl.DataFrame:
        groups = frame.group_by(by, maintain_order=True).agg(
            samples=_samples(metric).drop_nulls().cast(pl.Float64)
        )
        least = 0 if metric in COSTS else -math.inf
        worst = self._worst_gaps(by) if metric == "gap" else {}
        estimates = [
            statistics.estimate(
                samples.to_numpy(), statistic, confidence, least, worst.get(key) or math.inf
            )
            for key, samples in zip(groups.select(by).rows(), groups["samples"], strict=True)
        ]
        rows = [(each.value, *each) for each in estimates]
        schema = dict.fromkeys((metric, "low", "high"), pl.Float64)
        averages = groups.select(by).hstack(pl.DataFrame(rows, schema, orient="row").fill_nan(None))
        averages = averages.with_columns(runs=groups["samples"].list.len().cast(pl.Int64))
        return self._labels.join(averages.sort(by), "variant", maintain_order="left_right")

    def __repr__(self) -> str:
        title = f"Study of {len(self._runs):,} runs; mean {self.metric} with its 95% interval"
        ranking = list(means(self.summary(), self.metric).items())
        width = max((len(name) for name, _ in ranking[:SHOWN]), default=0)
        lines = [f"  {name:<{width}}  {statistics.in_words(at)}" for name, at in ranking[:SHOWN]]
        more = [f"  ... {len(ranking):,} variants"] * (len(ranking) > SHOWN)
        return "\n".join([title, *lines, *more, *self.remarks])


def is_cost(metric: str, minimise: bool | None = None) -> bool:
    """Whether less of a metric is better."""
    settings.one_of("minimise", minimise, (None, True, False))
    return metric in COSTS if minimise is None else bool(minimise)


def means(summary: pl.DataFrame, metric: str) -> dict[str, Interval]:
    """A summary's intervals, by variant."""
    rows = summary.select("variant", pl.col("low", "high", metric).fill_null(math.nan)).rows()
    return {name: Interval(*figures) for name, *figures in rows}


def _last(name: str) -> pl.Expr:
    return pl.col(f"curve_{name}").list.last()


def _samples(metric: str) -> pl.Expr:
    """Mere rounding must not rank one optimal policy above another."""
    if metric != "gap":
        return pl.col(metric)
    is_rounding = pl.col("gap") < 1e-12 * pl.col("value").abs()
    return pl.when(is_rounding).then(0.0).otherwise("gap").alias("gap")
