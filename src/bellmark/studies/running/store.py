"""A study's directory: ``study.json`` says which study it is, and Parquet files hold its runs.

Every file is written whole or not at all, so a kill loses only the runs under way.
"""

import io
import json
import math
import os
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from bellmark.base.errors import SettingError
from bellmark.formats.writing.atomic import replacing
from bellmark.studies.running.manifest import FORMAT, Contents, Manifest
from bellmark.studies.running.trial import Trial

RUNS_FILES = f"runs-{'[0-9a-f]' * 32}.parquet"
_BLANK_CURVE = pl.col("curve_gap").list.eval(pl.element() * math.nan)
# What stands for the columns that 0.1.0 did not keep.
UNKEPT = {
    "final_return": pl.lit(None),
    **dict.fromkeys(("curve_regret", "curve_value_error", "curve_seconds"), _BLANK_CURVE),
}


class StudyStore:
    """Opening it refuses a directory that holds another study. It then holds these `runs`."""

    def __init__(
        self, directory: str | os.PathLike[str], trials: Sequence[Trial], schema: pl.Schema
    ) -> None:
        self._folder, manifest = Path(directory).expanduser(), Manifest(trials)
        self._unwritten: list[pl.DataFrame] = []
        self._fault = ""
        path, frames = self._folder / "study.json", {}
        for file in self._folder.glob(RUNS_FILES):
            with suppress(OSError, pl.exceptions.PolarsError):  # Its runs count as not done.
                runs = pl.read_parquet(file.read_bytes())
                runs = runs.with_columns(**{k: v for k, v in UNKEPT.items() if k not in runs})
                frames[file] = runs.select(*schema).cast(schema)
        self.runs = pl.concat([schema.to_frame(), *frames.values()]).unique(["variant", "seed"])
        with self._refusing_faults():
            self._folder.mkdir(parents=True, exist_ok=True)
            if not path.exists() and not any(self._folder.glob(RUNS_FILES)):
                self._write_manifest(manifest.contents)
            text = path.read_bytes() if path.exists() else b""
        try:
            difference = manifest.difference(kept := json.loads(text))
        except (ValueError, LookupError, TypeError, AttributeError):
            difference = "its study.json is missing, damaged or not bellmark's"
        if difference := difference or manifest.replayed_difference(kept, self.runs):
            raise SettingError(
                f"{self._folder} holds a different study: {difference}. Choose another directory"
            )
        self._outdated = manifest.outdated
        with suppress(OSError, SettingError):  # Tidying can wait for a disk that has room.
            if len(frames) > 1:
                self._write_runs(self.runs)
                for file in frames:
                    file.unlink(missing_ok=True)
            if kept["format"] != FORMAT:
                self._write_manifest(manifest.contents | {"began as": kept["format"]})

    @property
    def trouble(self) -> str | None:
        if count := sum(map(len, self._unwritten)):
            return (
                f"{count:,} finished runs could not be written to the disk in {self._folder} "
                f"({self._fault}); they are in this study, but would have to be run again"
            )
        return None

    def check_room(self) -> None:
        """Refuse now if more runs cannot be kept."""
        if self._outdated:
            raise SettingError(
                f"bellmark 0.1.0 learned {self._outdated!r} in another way, so the study in "
                f"{self._folder} can be read but not added to. Choose another directory"
            )
        with self._refusing_faults(), tempfile.TemporaryFile(dir=self._folder) as file:
            file.write(b"bellmark")

    def keep(self, runs: pl.DataFrame) -> None:
        """Failed runs are left out, to be tried again. What cannot be written waits its turn."""
        if len(finished := runs.filter(pl.col("error").is_null())):
            self._unwritten.append(finished)
        try:
            while self._unwritten:
                self._write_runs(self._unwritten[-1])
                self._unwritten.pop()
        except (OSError, SettingError) as fault:
            self._fault = getattr(fault, "strerror", None) or str(fault)

    def _write_manifest(self, contents: Contents) -> None:
        with replacing(self._folder / "study.json") as draft:
            draft.write(json.dumps(contents, indent=2).encode())

    def _write_runs(self, runs: pl.DataFrame) -> None:
        runs.write_parquet(parquet := io.BytesIO())  # Polars would hide what the disk says.
        with replacing(self._folder / f"runs-{uuid.uuid4().hex}.parquet") as draft:
            draft.write(parquet.getbuffer())

    @contextmanager
    def _refusing_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as fault:
            raise SettingError(
                f"cannot keep a study on the disk in {self._folder}: {fault.strerror}"
            ) from None
