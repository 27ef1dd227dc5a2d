"""A study's directory: ``study.json`` says which study it is, and Parquet files hold its runs.

Every file is written whole or not at all, so a kill loses only the runs under way.
"""

import io
import json
import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from bellmark.base.errors import SettingError
from bellmark.formats.writing.atomic import replacing
from bellmark.studies.running.manifest import Manifest
from bellmark.studies.running.trial import Trial

RUNS_FILES = f"runs-{'[0-9a-f]' * 32}.parquet"


class Shelf:
    """Opening it refuses a directory that holds another study.

    Attributes:
        runs: Those that it held when it was opened.
    """

    def __init__(
        self,
        directory: str | os.PathLike[str],
        trials: Sequence[Trial],
        schema: Mapping[str, pl.DataType],
    ) -> None:
        self._folder, manifest = Path(directory).expanduser(), Manifest(trials)
        self._unwritten: list[pl.DataFrame] = []
        self._fault = ""
        with self._refusing_faults():
            self._folder.mkdir(parents=True, exist_ok=True)
            kept = self._claim(manifest.contents)
        try:
            difference = manifest.difference(kept)
        except (LookupError, TypeError, AttributeError):
            difference = "its study.json is missing, damaged or not bellmark's"
        frames = self._read(schema)
        self.runs = pl.concat([pl.DataFrame(schema=schema), *frames.values()])
        self.runs = self.runs.unique(["variant", "seed"])
        if difference := difference or manifest.replayed_difference(kept, self.runs):
            raise SettingError(
                f"{self._folder} holds a different study: {difference}. Choose another directory"
            )
        with suppress(OSError, SettingError):  # Tidying can wait for a disk that has room.
            if len(frames) > 1:
                self._write_runs(self.runs)
                for path in frames:
                    path.unlink(missing_ok=True)
            if "constants" not in kept:
                self._write_manifest(kept | {"constants": manifest.contents["constants"]})

    @property
    def trouble(self) -> str | None:
        if count := sum(map(len, self._unwritten)):
            return (
                f"{count:,} finished runs could not be written to the disk in {self._folder} "
                f"({self._fault}); they are in this study, but would have to be run again"
            )
        return None

    def check_room(self) -> None:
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

    def _claim(self, contents: dict[str, Any]) -> Any:
        path = self._folder / "study.json"
        if not path.exists() and not any(self._folder.glob(RUNS_FILES)):
            self._write_manifest(contents)
        with suppress(ValueError, FileNotFoundError):
            return json.loads(path.read_bytes())

    def _read(self, schema: Mapping[str, pl.DataType]) -> dict[Path, pl.DataFrame]:
        """The runs of a damaged file count as not done."""
        frames = {}
        for path in self._folder.glob(RUNS_FILES):
            with suppress(OSError, pl.exceptions.PolarsError):
                frames[path] = (
                    pl.read_parquet(path.read_bytes()).select(list(schema)).cast(pl.Schema(schema))
                )
        return frames

    def _write_manifest(self, contents: dict[str, Any]) -> None:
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
