"""Spell a study's learners and grid out as variants, each the arguments of one `learn` call."""

import dataclasses
import functools
import inspect
import itertools
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.learning.learner import Learner
from bellmark.models.mdp import MDP
from bellmark.models.simulator import Simulator
from bellmark.studies.running.copying import Copies, uncopyable
from bellmark.studies.variant import LENGTHS, Keywords, Lent, Measures, Variant, close

MAX_VARIANTS = 10_000
KEYWORDS = ("learner", "representation", "action_mask", "discount", "start", "step_limit", *LENGTHS)


def expand(
    problem: Any, learners: Any, grid: Mapping[str, Any], shared: Keywords, measures: Measures
) -> list[Variant]:
    """Every learner with every combination of those of the grid's settings that it has."""
    named = {name: keywords_for(shared, entry) for name, entry in _named(learners).items()}
    axes = {key: _labelled(key, values) for key, values in grid.items()}
    if (count := len(named) * math.prod(map(len, axes.values()))) > MAX_VARIANTS:
        raise SettingError(
            f"the grid makes {count:,} variants, and the limit is {MAX_VARIANTS:,}; try bm.tune"
        )
    maker, variants, used = Maker(problem, measures), {}, set()
    for (learner, keywords), *picks in itertools.product(named.items(), *axes.values()):
        chosen = dict(zip(axes, picks, strict=True))
        made, changed, applied = maker.apply(
            keywords, {k: value for k, (_, value) in chosen.items()}
        )
        labels = {key: label for key, (label, _) in chosen.items() if key in applied}
        parts = [learner] * (len(named) > 1 or not labels) + [f"{k}={v}" for k, v in labels.items()]
        name = ", ".join(parts)
        variants[name] = maker.variant(name, {"learner": learner, **labels}, made, changed)
        used |= applied
    for key in axes.keys() - used:
        raise maker.unknown(key, next(iter(named.values())))
    return list(variants.values())


class Maker:
    """Applies settings by name, and builds each distinct problem once."""

    def __init__(self, problem: Any, measures: Measures) -> None:
        self._problem, self._measures = problem, measures
        self._originals: dict[Copies, Any] = {}
        self._made: dict[Any, tuple[Any, Any]] = {}

    def apply(self, keywords: Keywords, chosen: Keywords) -> tuple[Any, Keywords, set[str]]:
        """The problem and keywords with these settings, and the names of those that had a place."""
        keywords, arguments, applied = dict(keywords), {}, set()
        paths = {key: self._path(key) for key in chosen}
        for key in sorted(chosen, key=lambda key: len(paths[key])):  # A whole before its parts.
            head, *rest = paths[key]
            if head == "problem":
                arguments[".".join(rest)] = chosen[key]
            elif _has(keywords.get(head), rest):
                keywords[head] = _replaced(keywords.get(head), rest, chosen[key])
            else:
                continue
            applied.add(key)
        identity = tuple((name, id(value)) for name, value in arguments.items())
        if identity not in self._made:  # The arguments are kept, so that no id is used again.
            self._made[identity] = self._make(arguments), arguments
        return self._made[identity][0], keywords, applied

    def variant(self, name: str, labels: Keywords, problem: Any, keywords: Keywords) -> Variant:
        if not isinstance(problem, Copies):
            return Variant(name, labels, problem, keywords, self._measures)
        env, companions = self._originals[problem], (keywords, self._measures)
        if problem.is_referred_to_by(companions):  # As an action mask may, or features.
            problem = Copies(env, companions)
        variant = Variant(name, labels, problem, keywords, self._measures)
        if not problem.is_whole and (opening := variant.opening()):
            original = dataclasses.replace(variant, problem=Lent(lambda: env))
            if original.departure(opening):
                raise uncopyable("a copy of it plays differently")
        return variant

    def unknown(self, key: str, keywords: Keywords) -> SettingError:
        known = [*_setting_names(keywords.get("learner")), *self._parameters, *KEYWORDS[1:]]
        known += _setting_names(keywords.get("representation"), "representation.")
        return SettingError(f"there is no setting {key!r} to vary; there are {', '.join(known)}")

    @functools.cached_property
    def _parameters(self) -> list[str]:
        return list(inspect.signature(self._problem).parameters) if callable(self._problem) else []

    def _path(self, key: str) -> list[str]:
        path = str(key).split(".")
        if path[0] in (*KEYWORDS, "problem"):
            return path
        return ["problem" if key in self._parameters else "learner", *path]

    def _make(self, arguments: Keywords) -> Any:
        problem = arguments.get("", self._problem)
        arguments = {name: value for name, value in arguments.items() if name}
        if not callable(problem):
            if arguments:
                raise SettingError(
                    f"to vary the problem's {next(iter(arguments))}, pass the function that "
                    "makes the problem, such as bm.problems.egg_drop, without calling it"
                )
            if isinstance(problem, MDP | Simulator):
                return problem
            self._originals[copies := Copies(problem)] = problem
            return copies
        try:
            inspect.signature(problem).bind(**arguments)
        except TypeError as fault:
            raise SettingError(f"cannot call the problem's function: {fault}") from None
        made = problem(**arguments)
        if isinstance(made, MDP | Simulator):
            return made
        if _core(again := problem(**arguments)) is _core(made):
            return Lent(problem, **arguments)
        close(made)
        close(again)
        return functools.partial(problem, **arguments)


def _core(env: Any) -> Any:
    return getattr(env, "unwrapped", env)


def _named(learners: Any) -> dict[str, Any]:
    if learners is None:
        return {"default": None}
    if isinstance(learners, Learner):
        return {type(learners).__name__: learners}
    if isinstance(learners, list | tuple):
        kinds = [type(learner).__name__ for learner in learners]
        names = kinds if len(set(kinds)) == len(kinds) else list(map(repr, learners))
    elif isinstance(learners, Mapping):
        names, learners = list(map(str, learners)), list(learners.values())
    else:
        raise SettingError(f"expected learners such as {{'q': bm.QLearning()}}, not {learners!r}")
    if not 0 < len(set(names)) == len(names):
        raise SettingError(f"a study needs one or more learners with distinct names, not {names}")
    return dict(zip(names, learners, strict=True))


def keywords_for(shared: Keywords, entry: Any) -> Keywords:
    keywords = {**shared, **(entry if isinstance(entry, Mapping) else {"learner": entry})}
    for key in keywords:
        settings.one_of("a keyword for each run", key, KEYWORDS)
    if not isinstance(learner := keywords.get("learner"), Learner | None):
        raise SettingError(f"expected a learner such as bm.QLearning(), not {learner!r}")
    return {key: value for key, value in keywords.items() if value is not None}


def _labelled(key: str, values: Any) -> list[tuple[Any, Any]]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise SettingError(f"the grid needs a list of values for {key!r}, not {values!r}")
    if key == "learner":
        raise SettingError("pass several learners as the second argument, and not in the grid")
    listed = itertools.islice(values, MAX_VARIANTS + 1)
    labels = [value.item() if isinstance(value, np.generic) else value for value in listed]
    values = list(values.values()) if isinstance(values, Mapping) else labels
    labels = labels_for(labels)
    if not 0 < len(set(labels)) == len(labels):
        raise SettingError(
            f"the grid needs one or more values for {key!r} that print differently, not {labels}; "
            "to name them, pass a dict"
        )
    return list(zip(labels, values, strict=False))


def labels_for(values: list[Any]) -> list[Any]:
    """What stands for settings in a table: all numbers, all flags, or else all text."""
    kinds = {bool if isinstance(v, bool) else isinstance(v, numbers.Real) for v in values}
    if kinds in ({bool}, {True}):
        return values
    return [getattr(value, "__name__", None) or str(value) for value in values]


def _fields(record: Any) -> list[str]:
    return [f.name for f in dataclasses.fields(record)] if dataclasses.is_dataclass(record) else []


def _has(record: Any, path: list[str]) -> bool:
    return not path or (path[0] in _fields(record) and _has(getattr(record, path[0]), path[1:]))


def _replaced(record: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    part = _replaced(getattr(record, path[0]), path[1:], value)
    return dataclasses.replace(record, **{path[0]: part})


def _setting_names(record: Any, prefix: str = "") -> Iterator[str]:
    for name in _fields(record):
        yield prefix + name
        yield from _setting_names(getattr(record, name), f"{prefix}{name}.")
