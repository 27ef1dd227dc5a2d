"""The front door of studies."""

import itertools
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.base.interrupts import deferred_interrupt
from bellmark.base.progress import Progress
from bellmark.exact.threads import CORES
from bellmark.studies.grids import expand
from bellmark.studies.running import crews, planning
from bellmark.studies.running.dispatch import Dispatcher
from bellmark.studies.running.ledger import COLUMNS, Ledger
from bellmark.studies.running.parcels import WorkersError
from bellmark.studies.running.shelf import Shelf
from bellmark.studies.running.trial import Trial, failure
from bellmark.studies.study import Study
from bellmark.studies.variant import Measures, Variant

MAX_RUNS = 10_000_000
MAX_WORKERS = 4096

Wanted = Mapping[Trial, Sequence[int]]  # The seeds to run.


def sweep(
    problem: Any,
    learners: Any = None,
    *,
    grid: Mapping[str, Iterable[Any]] | None = None,
    seeds: int | Iterable[int] = 10,
    steps: int | None = None,
    episodes: int | None = None,
    checkpoints: int | Iterable[int] | None = None,
    measures: Measures | None = None,
    games: int = 100,
    workers: int | None = None,
    executor: Any = None,
    directory: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **keywords: Any,
) -> Study:
    """Learn with each learner and setting on each seed, and grade every run.

    A run that fails gets a row with its `error`. Ctrl-C returns the runs that have finished.

    Args:
        problem: What `learn` takes, or a function that makes it.
        learners: One, a list, or a dict by name. In place of a learner, a dict of `learn`'s
            keywords gives it, say, a representation of its own.
        grid: Values to try in every combination, by setting: the learner's ("step_size",
            "exploration.rate"), the problem function's ("floors"), or `learn`'s ("episodes",
            "representation.widths"). A dict of values names them.
        seeds: How many, counted from 0, or which. Every variant gets the same.
        steps: How long each run is, as for `learn`.
        episodes: Likewise.
        checkpoints: As for `learn`. By default there are fewer, so that grading costs little.
        measures: More columns by name, each a function from a `Run` to a number.
        games: Where no table can grade it, each final policy plays up to this many, or 0.
        workers: How many runs go at once. By default, one for each core.
        executor: Run them elsewhere: on a Dask client, at a Dask scheduler's address, or on any
            `concurrent.futures.Executor`.
        directory: Keep finished runs here, and skip those that it holds already.
        progress: Show a progress bar if the study turns out to be long.
        keywords: For `learn`: representation, action_mask, discount, start and step_limit.
    """
    if not isinstance(grid, Mapping | None):
        raise SettingError(f"grid must be a dict such as {{'step_size': [0.1, 0.5]}}, not {grid!r}")
    shared = {"steps": steps, "episodes": episodes, **keywords}
    variants = expand(problem, learners, grid or {}, shared, read_measures(measures))
    study = conduct(
        variants,
        read_seeds(seeds),
        checkpoints=checkpoints,
        games=games,
        workers=workers,
        executor=executor,
        directory=directory,
        progress=progress,
    )
    for remark in study.remarks:
        warnings.warn(remark, stacklevel=2)
    return study


def conduct(
    variants: Sequence[Variant],
    seeds: Sequence[int],
    *,
    checkpoints: int | Iterable[int] | None = None,
    games: int = 100,
    workers: int | None = None,
    executor: Any = None,
    directory: str | os.PathLike[str] | None = None,
    progress: bool = True,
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

    ledger, wanted, shelf = Ledger(measures), dict.fromkeys(trials, seeds), None
    if directory is not None:
        shelf = Shelf(directory, trials, ledger.schema)
        ledger.restore(shelf.runs.filter(pl.col("seed").is_in(list(seeds))))
        ledger.keep, wanted = shelf.keep, _left(wanted, ledger)
        if any(wanted.values()):
            shelf.check_room()
    for variant, fault in faults.items():
        ledger.add([failure(variant, seed, fault) for seed in seeds])
    halt, count = None, ledger.count
    try:
        _work(wanted, ledger, workers, executor, progress)
    except WorkersError as fault:
        if ledger.count == count:
            raise SettingError(str(fault)) from None
        halt = str(fault)
    runs = ledger.frame()
    troubles = filter(None, [halt, shelf.trouble if shelf else None])
    return Study(tuple(variants), tuple(seeds), runs, tuple(troubles))


def read_seeds(seeds: int | Iterable[int]) -> Sequence[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return range(settings.whole("seeds", seeds, 1, MAX_RUNS))
    given = itertools.islice(seeds, MAX_RUNS + 1)
    listed = [settings.whole("a seed", seed, 0, 2**63 - 1) for seed in given]
    if not 0 < len(set(listed)) == len(listed):
        raise SettingError("seeds must list one or more seeds, and none twice")
    return listed


def read_measures(measures: Measures | None) -> Measures:
    if measures and not (isinstance(measures, Mapping) and all(map(callable, measures.values()))):
        raise SettingError(f"measures must be a dict of functions of a run, not {measures!r}")
    return dict(measures or {})


def _left(wanted: Wanted, ledger: Ledger) -> dict[Trial, Sequence[int]]:
    done = ledger.done()
    return {
        trial: [seed for seed in seeds if seed not in done.get(trial.variant.name, ())]
        for trial, seeds in wanted.items()
    }


def _work(wanted: Wanted, ledger: Ledger, workers: int, executor: Any, shown: bool) -> None:
    if not any(wanted.values()):
        return
    in_processes = False
    if executor is None:
        workers, in_processes = planning.local_crew(wanted, workers)
    try:
        with crews.hired(executor, workers, in_processes=in_processes) as crew:
            _dispatch(wanted, ledger, crew, shown)
    except WorkersError:
        if not in_processes:
            raise
        _work(_left(wanted, ledger), ledger, 1, None, shown)  # Here it is surely the same problem.


def _dispatch(wanted: Wanted, ledger: Ledger, crew: crews.Crew, shown: bool) -> None:
    total = ledger.count + sum(map(len, wanted.values()))
    with deferred_interrupt() as pressed, Progress("Sweeping", enabled=shown) as bar:
        dispatcher = Dispatcher(crew, wanted)
        try:
            for rows in dispatcher:
                ledger.add(rows)
                failed = f", {ledger.failed:,} failed" if ledger.failed else ""
                bar.update(ledger.count / total, f"{ledger.count:,} of {total:,} runs{failed}")
                if pressed.is_set():
                    break
        finally:
            ledger.add(dispatcher.abandon())
            ledger.flush()
