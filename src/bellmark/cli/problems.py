"""Turn the PROBLEM argument into a problem."""

import functools
import inspect
import operator
import os
import reprlib
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import bellmark as bm
from bellmark.base import settings
from bellmark.base.errors import MissingColumnsError, NoModelError
from bellmark.cli import expressions, scripts
from bellmark.cli.session import spelling
from bellmark.evaluation.table_result import TableResult
from bellmark.formats.catalogue import RECORDS, TABLES, is_umb
from bellmark.models.mdp import MDP
from bellmark.models.problem import Problem, Source, as_problem, is_problem
from bellmark.models.sets import StateSet, select

GYM, LOG = "gym:", "log:"
UNUSED_DISCOUNT = 0.99  # A model must have one, though the average criterion ignores it.
LEARNERS_SETTINGS = ". A learner's settings go in its call: --learner 'sarsa(step_size=0.5)'"


def built_in() -> dict[str, str]:
    """Each built-in problem's name on the command line, and in Python."""
    names = (name for name in dir(bm.problems) if callable(getattr(bm.problems, name)))
    return {name.replace("_", "-"): name for name in names}


def load(
    source: str, assigned: list[str] | None, discount: float | None, criterion: str = "total"
) -> Problem:
    is_read = source.startswith(LOG) or _is_table(source)
    if criterion == "average" and is_read and "discount" not in expressions.assignments(assigned):
        discount = UNUSED_DISCOUNT if discount is None else discount
    make = maker(source, assigned, discount)
    made = expressions.call(make, source) if callable(make) else make
    return as_problem(_named(made, source), discount)


def maker(
    source: str, assigned: list[str] | None, discount: float | None
) -> "Source | Callable[..., Source]":
    """The function that makes the problem, with its settings filled in; or else the problem."""
    texts = expressions.assignments(assigned)
    keywords = {name: expressions.read_value(text) for name, text in texts.items()}
    if discount is not None:
        settings.number("--discount", discount, 0, 1)
        if "discount" in keywords:
            raise bm.SettingError("give either --discount or --set discount, not both")
    if source.startswith(GYM):
        return functools.partial(_environment, source.removeprefix(GYM), **keywords)
    if source.startswith(LOG):
        return _read(bm.estimate, existing_file(source.removeprefix(LOG)), keywords, discount)
    if scripts.is_reference(source):
        thing = scripts.find(source)
    elif name := expressions.look_up(source, built_in()):
        thing = getattr(bm.problems, name)
    elif os.path.lexists(source) or Path(source).suffix or os.sep in source:
        return _from_file(existing_file(source), keywords, discount)
    else:
        raise expressions.unknown("there is no file or built-in problem", source, built_in())
    expressions.check_names(thing, source, keywords, LEARNERS_SETTINGS)
    if not callable(thing):
        return _named(thing, source)
    if discount is not None and "discount" in inspect.signature(thing).parameters:
        keywords["discount"] = discount
    return functools.partial(thing, **keywords)


def load_policy(source: str, problem: Problem, columns: str | None = None) -> Any:
    if scripts.is_reference(source):
        return scripts.find(source)
    if _is_table(existing_file(source)):
        model = None
        with suppress(NoModelError):
            model = problem.model()
        named = None if columns is None else expressions.read_value(columns)
        with spelling(columns="--policy-columns"):
            return bm.read_policy(source, model, columns=named)
    try:
        saved = bm.load(source, problem.source)
    except bm.SettingError:  # A run's policy may be tried on another problem than its own.
        saved = bm.load(source)
    return getattr(saved, "policy", saved)


def goal(
    problem: Problem, target: list[str] | None, avoid: list[str] | None, minimise: bool
) -> dict[str, Any]:
    """The keywords for a target."""
    return {**state_sets(problem.model, target=target, avoid=avoid), "minimise": minimise}


def state_sets(model: Callable[[], MDP], **options: list[str] | None) -> dict[str, StateSet]:
    """The options that were given. Each text names a set, or spells a state or a list of states."""
    model = functools.cache(model)

    def states(option: str, texts: list[str]) -> StateSet:
        mdp = model()
        given = (
            t if t in mdp.sets or t in mdp.states else expressions.read_value(t) for t in texts
        )
        parts = [select(option, each, mdp.states, mdp.sets).flags for each in given]
        return StateSet(mdp.states, functools.reduce(operator.or_, parts))

    return {name: states(f"--{name}", texts) for name, texts in options.items() if texts}


def is_saved_run(source: str) -> bool:
    is_other = _is_table(source) or is_umb(source) or scripts.is_reference(source)
    is_saved = os.path.isfile(source) and not is_other  # noqa: PTH113
    return (
        is_saved
        and not expressions.look_up(source, built_in())
        and isinstance(bm.load(source), bm.Run)
    )


def existing_file(path: str) -> str:
    if not os.path.lexists(path):
        raise bm.ModelError(f"there is no file {path!r}")
    if not Path(path).is_file():  # Reading a pipe or a device might never end.
        raise bm.ModelError(f"{path} is a folder or a device, not a file")
    return path


def _read(
    reader: Callable[..., Source], path: str, keywords: dict[str, Any], discount: float | None
) -> Source:
    if (discount := keywords.pop("discount", discount)) is None:
        raise bm.SettingError(f"{path} holds no discount; give one, such as --discount 0.95")
    try:
        return _named(expressions.call(reader, path, path, discount=discount, **keywords), path)
    except MissingColumnsError as error:
        if error.roles != ["probability"]:
            raise
        raise bm.ModelError(f"{error}. If it is a log of steps, give it as {LOG}{path}") from None


def _from_file(path: str, keywords: dict[str, Any], discount: float | None) -> Source:
    if is_umb(path) and discount is None:  # PRISM and Storm do not discount.
        keywords.setdefault("discount", 1)
    if _is_table(path) or is_umb(path):
        return _read(bm.read_model, path, keywords, discount)
    expressions.check_names(None, path, keywords)
    saved: Any = bm.load(path)
    if not isinstance(saved, bm.Run):
        return saved.mdp if isinstance(saved, TableResult) else saved
    if not is_problem(saved.problem):
        raise bm.SettingError(
            f"{path} does not hold its environment; give that, and --resume {path}"
        )
    return saved.problem


def _is_table(path: str) -> bool:
    suffix = Path(path).suffix.lower()
    return suffix in (*TABLES, ".txt") or (suffix in RECORDS and not zipfile.is_zipfile(path))


def _named(made: object, name: str) -> Source:
    if not is_problem(made):
        kinds = "an MDP, a Simulator or a Gymnasium environment"
        raise bm.ModelError(f"{name} gives {reprlib.repr(made)}, which is not {kinds}")
    return as_problem(made).named(name)


def _environment(name: str, /, **keywords: Any) -> Source:
    import gymnasium

    try:
        return gymnasium.make(name, **keywords)
    except (gymnasium.error.Error, TypeError) as error:
        raise bm.ModelError(f"Gymnasium cannot make {name!r}: {error}") from None
