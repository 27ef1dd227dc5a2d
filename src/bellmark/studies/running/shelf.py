"""A study's directory: ``study.json`` says which study it is, and Parquet files hold its runs.

Every file is written whole or not at all, so a kill loses only the runs under way.
"""

import json
import os
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import polars as pl

from bellmark.base.errors import SettingError
from bellmark.files.writing.atomic import replacing
from bellmark.models.mdp import MDP
from bellmark.models.simulator import Simulator
from bellmark.studies.running.fingerprint import fingerprint
from bellmark.studies.running.trial import Trial

FORMAT = "bellmark study 1"
RUNS_FILES = f"runs-{'[0-9a-f]' * 32}.parquet"


class Shelf:
    def __init__(self, directory: str | os.PathLike[str], trials: Sequence[Trial]) -> None:
        self._folder = Path(directory).expanduser()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._claim(_manifest(trials))
        except OSError as fault:
            raise SettingError(f"cannot keep a study in {self._folder}: {fault.strerror}") from None

    def runs(self, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
        """Merge the runs kept so far. Those of a damaged file count as not done."""
        frames = {}
        for path in self._folder.glob(RUNS_FILES):
            with suppress(OSError, pl.exceptions.PolarsError):
                frames[path] = (
                    pl.read_parquet(path.read_bytes()).select(list(schema)).cast(pl.Schema(schema))
                )
        runs = pl.concat([pl.DataFrame(schema=schema), *frames.values()])
        runs = runs.unique(["variant", "seed"])
        if len(frames) > 1:
            self.keep(runs)
            for path in frames:
                path.unlink(missing_ok=True)
        return runs

    def keep(self, runs: pl.DataFrame) -> None:
        """Failed runs are left out, to be tried again."""
        if len(finished := runs.filter(pl.col("error").is_null())):
            with replacing(self._folder / f"runs-{uuid.uuid4().hex}.parquet") as draft:
                finished.write_parquet(draft)

    def _claim(self, manifest: dict[str, Any]) -> None:
        path = self._folder / "study.json"
        if not path.exists() and not any(self._folder.glob(RUNS_FILES)):
            with replacing(path) as draft:
                draft.write(json.dumps(manifest, indent=2).encode())
        try:
            difference = _difference(json.loads(path.read_bytes()), manifest)
        except (ValueError, LookupError, TypeError, AttributeError, FileNotFoundError):
            difference = "its study.json is missing, damaged or not bellmark's"
        if difference:
            raise SettingError(
                f"{self._folder} holds a different study: {difference}. Choose another directory"
            )


def _manifest(trials: Sequence[Trial]) -> dict[str, Any]:
    problems = {id(trial.variant.problem): trial for trial in trials}
    digests = {key: _problem_digest(trial.variant.new_problem()) for key, trial in problems.items()}
    variants = {
        trial.variant.name: {
            "problem": digests[id(trial.variant.problem)],
            **{key: fingerprint(value) for key, value in trial.variant.keywords.items()},
            "checkpoints": fingerprint(trial.marks),
            "games": trial.games,
            "measures": fingerprint(sorted(trial.measures.items())),
        }
        for trial in trials
    }
    version = next((found.version for found in metadata.distributions(name="bellmark")), None)
    return {"format": FORMAT, "version": version, "variants": variants}


def _problem_digest(problem: Any) -> str:
    if isinstance(problem, MDP):  # Labels count too, as settings and measures may refer to them.
        pairs = problem.pairs
        layout = pairs.first, pairs.action, pairs.states, pairs.actions
        return fingerprint(
            (layout, problem.transitions, problem.start, problem.discount, problem.step_limit)
        )
    if isinstance(problem, Simulator):
        return fingerprint(problem)
    problem.reset(seed=0)  # So that it no longer matters where it was left.
    return fingerprint(problem)


def _difference(kept: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    for key in "format", "version":
        if kept[key] != wanted[key]:
            return f"its {key} is {kept[key]!r}, and not {wanted[key]!r}"
    if odd := sorted(kept["variants"].keys() ^ wanted["variants"].keys()):
        return f"only one of the two has the variant {odd[0]!r}"
    for name, ours in wanted["variants"].items():
        theirs = kept["variants"][name]
        if changed := [key for key in ours | theirs if ours.get(key) != theirs.get(key)]:
            return f"{name!r} differs in its {changed[0]}"
    return None
