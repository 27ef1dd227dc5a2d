"""Gather rows into frames, and hand each frame on to be kept."""

import time
from collections.abc import Sequence

import polars as pl

from bellmark.studies.running.store import StudyStore
from bellmark.studies.running.trial import Row, Trial

FLUSH_SECONDS = 0.5


class ResultBuffer:
    """A study's runs so far, beginning with those of its seeds that the store holds."""

    def __init__(self, schema: pl.Schema, seeds: Sequence[int], store: StudyStore | None) -> None:
        kept = store.runs.filter(pl.col("seed").is_in(list(seeds))) if store else schema.to_frame()
        self._seeds, self._store, self._frames = seeds, store, [kept]
        self.count, self.failed, self._due = len(kept), 0, 0.0
        self._rows: list[Row] = []

    def missing(self, trials: Sequence[Trial]) -> dict[Trial, Sequence[int]]:
        """The seeds that each trial has yet to run, if it has any."""
        done = {
            name: set(seeds) for name, seeds in self.frame().group_by("variant").agg("seed").rows()
        }
        left: dict[Trial, Sequence[int]] = dict.fromkeys(trials, self._seeds)
        for trial in trials:
            if seeds := done.get(trial.variant.name):
                left[trial] = [seed for seed in self._seeds if seed not in seeds]
        return {trial: seeds for trial, seeds in left.items() if seeds}

    def add(self, rows: list[Row]) -> None:
        self._rows += rows
        self.count += len(rows)
        self.failed += sum("error" in row for row in rows)
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        if rows := self._rows:
            self._rows, self._due = [], time.monotonic() + FLUSH_SECONDS
            self._frames.append(pl.from_dicts(rows, self._frames[0].schema))
            if self._store:
                self._store.keep(self._frames[-1])

    def frame(self) -> pl.DataFrame:
        self.flush()
        return pl.concat(self._frames)
