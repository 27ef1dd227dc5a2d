"""Spell a study's learners and grid out as variants, each the arguments of one `learn` call."""

import functools
import inspect
import itertools
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import ModelError, SettingError
from bellmark.learning.agents import varying
from bellmark.learning.agents.agent import Agent
from bellmark.learning.learn import check_learner
from bellmark.learning.learner import Learner
from bellmark.models.problem import as_problem, is_environment, is_problem
from bellmark.studies.running.copying import UNCOPYABLE, Copies
from bellmark.studies.variant import (
    LENGTHS,
    Keywords,
    LearnKeywords,
    Lent,
    Measures,
    ProblemOrMaker,
    Variant,
    close,
)

MAX_VARIANTS = 10_000
KEYWORDS = ("learner", *LearnKeywords.__annotations__, *LENGTHS)


def expand(
    problem: ProblemOrMaker,
    learners: object,
    grid: Mapping[str, Any] | None,
    shared: Keywords,
    measures: Measures | None,
) -> list[Variant]:
    """Every learner with every combination of those of the grid's settings that it has."""
    if not isinstance(grid, Mapping | None):
        raise SettingError(f"grid must be a dict such as {{'step_size': [0.1, 0.5]}}, not {grid!r}")
    named = {name: keywords_for(shared, entry) for name, entry in _named(learners).items()}
    axes = {key: _labelled(key, values) for key, values in (grid or {}).items()}
    if (count := len(named) * math.prod(map(len, axes.values()))) > MAX_VARIANTS:
        raise SettingError(
            f"the grid makes {count:,} variants, and the limit is {MAX_VARIANTS:,}; try bm.tune"
        )
    builder, variants, used = VariantBuilder(problem, measures), {}, set()
    for learner, *picks in itertools.product(named, *axes.values()):
        chosen = {key: axes[key][label] for key, label in zip(axes, picks, strict=True)}
        variant, applied = builder.build(named[learner], chosen)
        labels = {key: label for key, label in zip(axes, picks, strict=True) if key in applied}
        parts = [learner] * (len(named) > 1 or not labels) + [f"{k}={v}" for k, v in labels.items()]
        name = ", ".join(parts)
        variants[name] = replace(variant, name=name, labels={"learner": learner, **labels})
        used |= applied
    for key in axes.keys() - used:
        raise builder.unknown(key, next(iter(named.values())))
    return list(variants.values())


class VariantBuilder:
    """Applies settings by name, and builds each distinct problem once."""

    def __init__(self, problem: ProblemOrMaker, measures: Measures | None) -> None:
        if measures and not (
            isinstance(measures, Mapping) and all(map(callable, measures.values()))
        ):
            raise SettingError(f"measures must be a dict of functions of a run, not {measures!r}")
        self._problem, self._measures = problem, dict(measures or {})
        self._parameters = list(inspect.signature(problem).parameters) if callable(problem) else []
        self._made: dict[object, tuple[Any, Keywords]] = {}

    def build(self, keywords: Keywords, chosen: Keywords) -> tuple[Variant, set[str]]:
        """A nameless variant with these settings, and the names of those that had a place."""
        keywords, arguments, applied = dict(keywords), {}, set()
        paths = {key: self._path(key) for key in chosen}
        for key in sorted(chosen, key=lambda key: len(paths[key])):  # A whole before its parts.
            head, *rest = paths[key]
            if head == "problem":
                arguments[".".join(rest)] = chosen[key]
            elif not rest or ".".join(rest) in _setting_names(keywords.get(head)):
                keywords[head] = _replaced(keywords.get(head), rest, chosen[key])
            else:
                continue
            applied.add(key)
        ids, given = (
            tuple((k, id(v)) for k, v in arguments.items()),
            arguments.get("", self._problem),
        )
        if ids not in self._made:  # The arguments are kept, so that no id is used again.
            self._made[ids] = _made(given, {k: v for k, v in arguments.items() if k}), arguments
        variant = Variant("", {}, self._made[ids][0], keywords, self._measures)
        return _with_companions(variant, given), applied

    def unknown(self, key: str, keywords: Keywords) -> SettingError:
        known = [*_setting_names(keywords.get("learner")), *self._parameters, *KEYWORDS[1:]]
        known += _setting_names(keywords.get("representation"), "representation.")
        return SettingError(f"there is no setting {key!r} to vary; there are {', '.join(known)}")

    def _path(self, key: str) -> list[str]:
        path = str(key).split(".")
        if path[0] in (*KEYWORDS, "problem"):
            return path
        return ["problem" if key in self._parameters else "learner", *path]


def _made(problem: Any, arguments: Keywords) -> Any:
    """A model or a simulator, or else a function that gives each run its environment."""
    if not callable(problem):
        if arguments:
            raise SettingError(
                f"to vary the problem's {next(iter(arguments))}, pass the function that "
                "makes the problem, such as bm.problems.egg_drop, without calling it"
            )
        return Copies(problem) if is_environment(problem) else problem
    try:
        inspect.signature(problem).bind(**arguments)
    except TypeError as fault:
        raise SettingError(f"cannot call the problem's function: {fault}") from None
    if not is_environment(made := problem(**arguments)):
        return as_problem(made).source
    again = problem(**arguments)
    if getattr(again, "unwrapped", again) is getattr(made, "unwrapped", made):
        return Lent(problem, **arguments)
    close(made)
    close(again)
    return functools.partial(problem, **arguments)


def _with_companions(variant: Variant, env: object) -> Variant:
    """Let a mask, features or a measure that refers to an environment get each run's copy."""
    if not isinstance(copies := variant.problem, Copies):
        return variant
    if copies.is_referred_to_by(companions := (variant.keywords, variant.measures)):
        variant = replace(variant, problem=(copies := Copies(env, companions)))
    opening = None if copies.is_whole else variant.opening()
    if opening and replace(variant, problem=Lent(lambda: env)).departure(opening):
        raise ModelError(UNCOPYABLE.format("a copy of it plays differently"))
    return variant


def _named(learners: object) -> dict[str, object]:
    if learners is None:
        return {"default": None}
    if isinstance(learners, Learner | Agent | type):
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


def keywords_for(shared: Keywords, entry: object) -> Keywords:
    keywords = {**shared, **(entry if isinstance(entry, Mapping) else {"learner": entry})}
    for key in keywords:
        settings.one_of("a keyword for each run", key, KEYWORDS)
    check_learner(keywords.get("learner"))
    return {key: value for key, value in keywords.items() if value is not None}


def _labelled(key: str, values: object) -> dict[Any, Any]:
    """The values by the labels that stand for them."""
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
    return dict(zip(labels, values, strict=False))


def labels_for(values: list[Any]) -> list[Any]:
    """What stands for settings in a table: all numbers, all flags, or else all text."""
    kinds = {bool if isinstance(v, bool) else isinstance(v, numbers.Real) for v in values}
    if kinds in ({bool}, {True}):
        return values
    return [getattr(value, "__name__", None) or str(value) for value in values]


def _replaced(record: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    part = _replaced(getattr(record, path[0], None), path[1:], value)
    if isinstance(record, Agent):
        return varying.with_setting(record, path[0], part)
    return replace(record, **{path[0]: part})


def _setting_names(record: Any, prefix: str = "") -> Iterator[str]:
    names = [field.name for field in fields(record)] if is_dataclass(record) else []
    for name in varying.setting_names(record) if isinstance(record, Agent) else names:
        yield prefix + name
        if not is_problem(part := getattr(record, name, None)):
            yield from _setting_names(part, f"{prefix}{name}.")
