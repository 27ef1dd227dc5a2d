"""Tell whether a directory holds this very study: by digests, and then by replaying its runs."""

import random
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

import bellmark
from bellmark.models.gymnasium.seeding import global_streams
from bellmark.models.labels import Labels
from bellmark.models.mdp import MDP
from bellmark.models.problem import as_problem, is_problem
from bellmark.models.simulator import Simulator
from bellmark.studies.running.constants import constants, has_outside_code
from bellmark.studies.running.fingerprint import fingerprint
from bellmark.studies.running.references import References
from bellmark.studies.running.trial import CURVES, Trial
from bellmark.studies.variant import Totals, Variant

FIRST_FORMAT, FORMAT = "bellmark study 1", "bellmark study 2"  # The first had no constants.
# Steps to replay, over all variants. Each variant gets at least its first checkpoint.
PYTHON_REPLAY, COMPILED_REPLAY = 1_000_000, 100_000_000


class Manifest:
    """Its `contents` are those of ``study.json``."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self._variants = [trial.variant for trial in trials]
        self._opaque: set[Variant] = set()  # Those whose code might do anything.
        problems = {id(variant.problem): variant for variant in self._variants}
        digests = {key: _problem_digests(variant) for key, variant in problems.items()}
        variants, found = {}, {}
        for trial in trials:
            variant = trial.variant
            digest, in_problem = digests[id(variant.problem)]
            variants[variant.name] = {
                "problem": digest,
                **{key: fingerprint(value) for key, value in variant.keywords.items()},
                "checkpoints": fingerprint(trial.marks),
                "games": trial.games,
                "measures": fingerprint(sorted(variant.measures.items())),
            }
            settings = References(variant.keywords)
            found[variant.name] = in_problem | constants(settings)
            found[variant.name] |= constants(References(variant.measures))
            if has_outside_code(settings) or not isinstance(variant.problem, MDP):
                self._opaque.add(variant)
        self.contents: dict[str, Any] = {
            "format": FORMAT,
            "version": bellmark.__version__,
            "variants": variants,
            "constants": {name: each for name, each in found.items() if each},
        }

    def difference(self, kept: dict[str, Any]) -> str | None:
        if kept["format"] not in (FIRST_FORMAT, FORMAT):
            return f"its format is {kept['format']!r}, and not {FORMAT!r}"
        if odd := sorted(kept["variants"].keys() ^ self.contents["variants"].keys()):
            return f"only one of the two has the variant {odd[0]!r}"
        variants = {variant.name: variant for variant in self._variants}
        for name, ours in self.contents["variants"].items():
            theirs = kept["variants"][name]
            if kept["format"] == FIRST_FORMAT and _is_exported(variants[name]):
                theirs = theirs | {"problem": ours["problem"]}  # It had other parts; replay tells.
            if changed := [key for key in ours | theirs if ours.get(key) != theirs.get(key)]:
                return f"{name!r} differs in its {changed[0]}"
        for name, ours in self.contents["constants"].items():
            theirs = kept.get("constants", {}).get(name, {})
            # A module that is imported late may have been there on one occasion only.
            if changed := [key for key in ours if ours[key] != theirs.get(key, ours[key])]:
                return f"{name!r} depends on {changed[0]}, which has changed"
        return None

    def replayed_difference(self, kept: dict[str, Any], runs: pl.DataFrame) -> str | None:
        """No digest sees a file that code reads, say. So repeat each variant's shortest run."""
        shortest = runs.sort("steps", "seed").unique("variant", keep="first")
        rows = shortest.rows_by_key("variant", named=True, unique=True)
        is_same_version = kept.get("version") == self.contents["version"]
        replayed = [v for v in self._variants if v in self._opaque or not is_same_version]
        for variant in (variant for variant in replayed if variant.name in rows):
            row = rows[variant.name]
            most = (
                COMPILED_REPLAY
                if (is_problem(variant.problem) and as_problem(variant.problem).is_compiled)
                else PYTHON_REPLAY
            )
            curves = zip(*(row[name] for name in CURVES), strict=True)
            first, *later = (Totals(row["seed"], *point) for point in curves)
            totals = [first, *(each for each in later if each.steps <= most / len(replayed))][-1]
            difference = variant.departure(totals)
            if difference and _can_repeat(variant, totals, kept["format"]):
                return f"{variant.name!r} no longer gives the runs that it holds: {difference}"
        return None


def _problem_digests(variant: Variant) -> tuple[str, dict[str, str]]:
    with variant.opened() as (problem, _, _):
        if isinstance(problem, MDP):  # Labels count too, as settings and measures may use them.
            pairs = problem.pairs
            layout = pairs.first, pairs.action, Labels(pairs.states[:]), Labels(pairs.actions[:])
            parts = layout, problem.transitions, problem.start, problem.discount, problem.step_limit
            return fingerprint(parts), {}
        if not isinstance(problem, Simulator):
            with global_streams(np.random.default_rng(0)):
                problem.reset(seed=0)  # So that it no longer matters where it was left.
        return fingerprint(problem), constants(References(problem))


def _is_exported(variant: Variant) -> bool:
    with variant.opened() as (problem, _, _):
        return type(getattr(problem, "unwrapped", None)).__module__.startswith("bellmark.")


def _can_repeat(variant: Variant, totals: Totals, form: str) -> bool:
    """Whether a seed fixes the variant's runs. If not, a replay that differs shows nothing."""
    if form == FIRST_FORMAT and callable(variant.problem) and not _is_exported(variant):
        # Others' environments were seeded otherwise.
        with suppress(Exception):
            return _wander(variant, 0) == _wander(variant, 1)
        return False
    with suppress(Exception):
        return not variant.departure(variant.totals(totals.seed, totals.steps))
    return True


def _wander(variant: Variant, seed: int) -> str:
    """A digest of what the environment answers to a fixed series of actions."""
    with variant.opened() as (env, _, _):
        seen, rng, space = [env.reset(seed=seed)[0]], random.Random(0), env.action_space
        for _ in range(2000):
            *answer, _ = env.step(int(space.start) + rng.randrange(space.n))
            seen.append(fingerprint([answer, env.reset()[0] if any(answer[2:]) else None]))
        return fingerprint(seen)
