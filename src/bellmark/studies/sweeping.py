"""The front door of studies."""

import itertools
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Unpack

import polars as pl

from bellmark.base import settings
from bellmark.base.cores import CORES
from bellmark.base.errors import SettingError
from bellmark.studies.grids import expand
from bellmark.studies.running import executors, planning
from bellmark.studies.running.buffer import ResultBuffer
from bellmark.studies.running.dispatch import Dispatcher
from bellmark.studies.running.executors import ExecutorLike
from bellmark.studies.running.remote import WorkersError
from bellmark.studies.running.store import StudyStore
from bellmark.studies.running.trial import COLUMNS, Trial, failure
from bellmark.studies.study import Study
from bellmark.studies.variant import Contender, LearnKeywords, Measures, ProblemOrMaker, Variant

MAX_RUNS = 10_000_000
MAX_WORKERS = 4096


def sweep(
    problem: ProblemOrMaker,
    learners: Contender | Sequence[Contender] | Mapping[str, Contender] | None = None,
    *,
    grid: Mapping[str, Iterable[object]] | None = None,
    seeds: int | Iterable[int] = 10,
    steps: int | None = None,
    episodes: int | None = None,
    checkpoints: int | Iterable[int] | None = None,
    measures: Measures | None = None,
    games: int = 100,
    workers: int | None = None,
    executor: ExecutorLike = None,
    directory: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **keywords: Unpack[LearnKeywords],
) -> Study:
    """Learn with each learner and setting on each seed, and grade every run.

    A run that fails gets a row with its `error`. Ctrl-C returns the runs that have finished.

    Args:
        problem: An MDP, a simulator or a Gymnasium environment, or a function that makes one.
        learners: One, a list, or a dict by name; by default, the one that `learn` picks. In place
            of a learner, a dict of `learn`'s keywords gives it, say, a representation of its own.
        grid: Values to try in every combination, by setting: the learner's ("step_size",
            "exploration.rate"), the problem function's ("floors"), or `learn`'s ("episodes",
            "representation.widths"). A dict of values names them.
        seeds: How many, counted from 0, or which. Every variant gets the same.
        steps: How many steps each run takes.
        episodes: How many episodes each run plays. With both limits, the first reached ends it.
        checkpoints: How many evenly spaced points each curve gets, or a list of where they fall.
            By default they fall at 1, 2, 5, 10, 20, ..., from a hundredth of the run.
        measures: More columns by name, each a function from a `Run` to a number.
        games: Where no table can grade it, each final policy plays up to this many, or 0.
        workers: How many runs go at once. By default, one for each core.
        executor: Run them elsewhere: on a Dask client, at a Dask scheduler's address, or on any
            `concurrent.futures.Executor`.
        directory: Keep finished runs here, and skip those that it holds already. It is refused if
            it holds another study.
        progress: Show a progress bar if the study turns out to be long.
        keywords: Given to `learn` for every run: `representation`, `action_mask`, `discount`,
            `start` and `step_limit`.

    Returns:
        A `Study`. Each row of its table is what `learn` gives on that seed, bit for bit.

    Examples:
        >>> eggs, grid = bm.problems.egg_drop(floors=5), {"step_size": [0.01, 0.5]}
        >>> study = bm.sweep(eggs, bm.QLearning(), grid=grid, seeds=8, steps=300)
        >>> study.table["variant", "seed"].row(-1)
        ('step_size=0.5', 7)
    """
    variants = expand(
        problem, learners, grid, {"steps": steps, "episodes": episodes, **keywords}, measures
    )
    study = conduct(
        variants, _read_seeds(seeds), checkpoints, games, workers, executor, directory, progress
    )
    for remark in study.remarks:
        warnings.warn(remark, stacklevel=2)
    return study


def conduct(
    variants: Sequence[Variant],
    seeds: Sequence[int],
    checkpoints: int | Iterable[int] | None,
    games: int,
    workers: int | None,
    executor: ExecutorLike,
    directory: str | os.PathLike[str] | None,
    progress: bool,
) -> Study:
    """Run variants that are already spelled out."""
    if (count := len(variants) * len(seeds)) > MAX_RUNS:
        raise SettingError(f"the study has {count:,} runs, and the limit is {MAX_RUNS:,}")
    workers = CORES if workers is None else settings.whole("workers", workers, 1, MAX_WORKERS)
    taken = {*COLUMNS, *(label for variant in variants for label in variant.labels)}
    for name in (measures := variants[0].measures):
        if not isinstance(name, str) or name in taken:
            raise SettingError(f"a measure needs a name that no other column has, not {name!r}")
    trials, faults = planning.plan(variants, checkpoints, settings.whole("games", games))

    schema = pl.Schema(COLUMNS | dict.fromkeys(measures, pl.Float64()))
    store = None if directory is None else StudyStore(directory, trials, schema)
    results = ResultBuffer(schema, seeds, store)
    if store and results.missing(trials):
        store.check_room()
    for variant, fault in faults.items():
        results.add([failure(variant, seed, fault) for seed in seeds])
    halt, count = None, results.count
    try:
        _work(trials, results, workers, executor, progress)
    except WorkersError as fault:
        if results.count == count:
            raise SettingError(str(fault)) from None
        halt = str(fault)
    runs = results.frame()
    troubles = filter(None, [halt, store.trouble if store else None])
    return Study(tuple(variants), tuple(seeds), runs, tuple(troubles))


def _read_seeds(seeds: int | Iterable[int]) -> Sequence[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return range(settings.whole("seeds", seeds, 1, MAX_RUNS))
    given = itertools.islice(seeds, MAX_RUNS + 1)
    listed = [settings.whole("a seed", seed, 0, 2**63 - 1) for seed in given]
    if not 0 < len(set(listed)) == len(listed):
        raise SettingError("seeds must list one or more seeds, and none twice")
    return listed


def _work(
    trials: Sequence[Trial],
    results: ResultBuffer,
    width: int,
    executor: ExecutorLike,
    progress: bool,
) -> None:
    if not (wanted := results.missing(trials)):
        return
    in_processes = False
    if executor is None:
        width, in_processes = planning.local_workers(wanted, width)
    try:
        with executors.started(executor, width, in_processes=in_processes) as workers:
            Dispatcher(workers, wanted).run(results, progress)
    except WorkersError:
        if not in_processes:
            raise
        _work(trials, results, 1, None, progress)  # Here it is surely the same problem.
