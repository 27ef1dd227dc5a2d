"""Gather rows into frames, and hand each frame on to be kept."""

import time
from collections.abc import Callable, Iterable

import polars as pl

from bellmark.studies.running.trial import CURVES, GRADES, Row

FLUSH_SECONDS = 0.5

COLUMNS: dict[str, pl.DataType] = {
    "variant": pl.String(),
    "seed": pl.Int64(),
    **dict.fromkeys(("gap", "value", "optimal_value"), pl.Float64()),
    **dict.fromkeys(("steps", "episodes"), pl.Int64()),
    **dict.fromkeys(("mean_return", "mean_reward"), pl.Float64()),
    **dict.fromkeys(("mean_score", "training_score", "best_score"), pl.Float64()),
    **dict.fromkeys(("games", "cut_off"), pl.Int64()),
    "saw_reward": pl.Boolean(),
    "error": pl.String(),
    **dict.fromkeys(CURVES[:2], pl.List(pl.Int64)),
    **dict.fromkeys(CURVES[2:] + GRADES, pl.List(pl.Float64)),
}


class Ledger:
    def __init__(self, measures: Iterable[str]) -> None:
        self.schema = COLUMNS | dict.fromkeys(measures, pl.Float64())
        self.count = self.failed = 0
        self.keep: Callable[[pl.DataFrame], None] = lambda frame: None
        self._frames = [pl.DataFrame(schema=self.schema)]
        self._rows: list[Row] = []
        self._due = 0.0

    def restore(self, runs: pl.DataFrame) -> None:
        """Start from runs that were kept earlier."""
        self._frames, self.count = [runs], len(runs)

    def done(self) -> dict[str, set[int]]:
        """The seeds that each variant has finished."""
        return {
            name: set(seeds) for name, seeds in self.frame().group_by("variant").agg("seed").rows()
        }

    def add(self, rows: list[Row]) -> None:
        self._rows += rows
        self.count += len(rows)
        self.failed += sum("error" in row for row in rows)
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        if rows := self._rows:
            self._rows, self._due = [], time.monotonic() + FLUSH_SECONDS
            self._frames.append(pl.from_dicts(rows, self.schema))
            self.keep(self._frames[-1])

    def frame(self) -> pl.DataFrame:
        self.flush()
        return pl.concat(self._frames)
