"""Tell whether a directory holds this very study: by identities, and then by replaying its runs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

import bellmark
from bellmark.models.gymnasium.seeding import global_streams
from bellmark.models.identity import identity
from bellmark.models.problem import as_problem, is_environment
from bellmark.studies.running import version_1
from bellmark.studies.running.constants import constants, has_outside_code
from bellmark.studies.running.references import References
from bellmark.studies.running.trial import CURVES, Row, Trial
from bellmark.studies.variant import Totals, Variant

FORMAT = "bellmark study 2"
# Steps to replay, over all variants. Each variant gets at least its first checkpoint.
PYTHON_REPLAY, COMPILED_REPLAY = 1_000_000, 100_000_000

Contents = dict[str, Any]  # Of a study.json.


class Manifest:
    """All that a study's runs depend on."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self._trials = {trial.variant.name: trial for trial in trials}
        self._opaque: set[str] = set()  # The variants whose code might do anything.
        self._unlisted: set[str] = set()  # Those whose hashes in format 1 cannot be worked out.
        self.outdated: str | None = None  # A variant whose runs can be read, but not added to.
        found, in_problems = {}, self._by_problem(_problem_constants)
        for name, trial in self._trials.items():
            settings, in_problem = References(trial.variant.keywords), in_problems[name]
            in_measures = constants(References(trial.variant.measures))
            found[name] = (in_problem or {}) | constants(settings) | in_measures
            if in_problem is not None or has_outside_code(settings):
                self._opaque.add(name)
        self.contents: Contents = {
            "format": FORMAT,
            "version": bellmark.__version__,
            "variants": self._hashes(identity, identity),
            "constants": {name: each for name, each in found.items() if each},
        }

    def difference(self, kept: Contents) -> str | None:
        """The first way in which the study that was kept is another one, if it is."""
        variants = self.contents["variants"]
        if kept["format"] == version_1.FORMAT:
            old = {each.get("problem") for each in kept["variants"].values()}
            variants = self._hashes(lambda p: version_1.problem_digest(p, old), version_1.digest)
            self._unlisted = {name for name, ours in variants.items() if None in ours.values()}
        elif kept["format"] != FORMAT:
            return f"its format is {kept['format']!r}, and not {FORMAT!r}"
        if odd := sorted(kept["variants"].keys() ^ variants.keys()):
            return f"only one of the two has the variant {odd[0]!r}"
        for name, ours in variants.items():
            theirs = kept["variants"][name]
            for key in ours | theirs:
                if key not in theirs or ours.get(key, "") not in (theirs[key], None):
                    return f"{name!r} differs in its {key}"
        for name, theirs in kept.get("constants", {}).items():
            # A module that is imported late may have been there on one occasion only.
            for key, ours in self.contents["constants"].get(name, {}).items():
                if ours != theirs.get(key, ours):
                    return f"{name!r} depends on {key}, which has changed"
        return None

    def replayed_difference(self, kept: Contents, runs: pl.DataFrame) -> str | None:
        """No hash sees a file that code reads, say. So repeat each variant's shortest run."""
        is_same_version = kept.get("version") == self.contents["version"]
        names = self._opaque | self._unlisted if is_same_version else set(self._trials)
        is_old = version_1.FORMAT in (kept["format"], kept.get("began as"))
        shortest = runs.sort("steps", "seed").unique("variant", keep="first", maintain_order=True)
        for row in shortest.filter(pl.col("variant").is_in(names)).iter_rows(named=True):
            trial = self._trials[name := row["variant"]]
            if is_old and version_1.took_a_recommendation(trial.variant):
                self.outdated = name
                continue
            if name in self._unlisted:
                difference = _whole_run_difference(trial, row)
            else:
                most = (COMPILED_REPLAY if trial.is_compiled else PYTHON_REPLAY) / len(names)
                difference = _opening_difference(trial.variant, row, most, is_old)
            if difference and is_old and version_1.was_learned_otherwise(trial.variant):
                self.outdated = name
            elif difference:
                return f"{name!r} no longer gives the runs that it holds: {difference}"
        return None

    def _hashes(
        self, of_problem: Callable[[Any], str | None], of_setting: Callable[[Any], str | None]
    ) -> dict[str, Contents]:
        problems = self._by_problem(of_problem)
        return {
            name: {
                "problem": problems[name],
                **{key: of_setting(value) for key, value in trial.variant.keywords.items()},
                "checkpoints": of_setting(trial.marks),
                "games": trial.games,
                "measures": of_setting(sorted(trial.variant.measures.items())),
            }
            for name, trial in self._trials.items()
        }

    def _by_problem(self, read: Callable[[Any], Any]) -> dict[str, Any]:
        """For each variant, what is read from its problem. Each problem is read once."""
        found = {}
        for trial in self._trials.values():
            if id(trial.variant.problem) not in found:
                with trial.variant.opened() as (problem, _, _):
                    if is_environment(problem):  # So that it no longer matters where it was left.
                        with global_streams(np.random.default_rng(0)):
                            problem.reset(seed=0)
                    found[id(trial.variant.problem)] = read(problem)
        return {name: found[id(trial.variant.problem)] for name, trial in self._trials.items()}


def _problem_constants(problem: Any) -> dict[str, str] | None:
    """None for a model, which has no code."""
    return None if as_problem(problem).own_model else constants(References(problem))


def _opening_difference(variant: Variant, row: Row, steps: float, is_old: bool) -> str | None:
    curves = zip(*(row[name] for name in CURVES), strict=True)
    first, *later = (Totals(row["seed"], *point) for point in curves)
    totals = [first, *(each for each in later if each.steps <= steps)][-1]
    if not (difference := variant.departure(totals)):
        return None
    with suppress(Exception):  # A replay shows nothing unless a seed fixes the run.
        again = variant.totals(totals.seed, totals.steps)
        if variant.departure(again) or (is_old and not version_1.can_replay(variant)):
            return None
    return difference


def _whole_run_difference(trial: Trial, row: Row) -> str | None:
    (again,) = trial.run([row["seed"]]).rows
    for name in "steps", "episodes", "mean_reward", *trial.variant.measures:
        if name not in again or not np.isclose(again[name], row[name], 1e-6, equal_nan=True):
            return again.get("error") or f"its {name} is {again[name]}, and not {row[name]}"
    return None
