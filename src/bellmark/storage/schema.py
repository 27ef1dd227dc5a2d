"""From objects to the format's plain data, and back. A file can name only what is listed here."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

import bellmark
from bellmark.base.errors import ModelError, SettingError
from bellmark.base.settings import Settings
from bellmark.compile.cache import is_ours
from bellmark.models.labels import unwrapped
from bellmark.models.problem import is_environment
from bellmark.storage.graph import Node, memoised, with_members
from bellmark.storage.kind import Kind
from bellmark.storage.kinds import models, results
from bellmark.storage.left_out import LeftOut


def kinds() -> Iterator[Kind]:
    """The later ones are slow to import, and most files need none of them."""
    yield Kind("left-out", LeftOut, "name options")
    yield from models.KINDS + results.KINDS
    from bellmark.storage.kinds import runs

    yield from runs.KINDS
    from bellmark.storage.kinds import problems, spaces

    yield from problems.KINDS + spaces.KINDS
    from bellmark.storage.kinds import estimates

    yield from estimates.KINDS


def describe(whole: object, *, is_lenient: bool = False, derive: bool = True) -> Any:
    """The object as plain data. Code is left out; if lenient, so are users' other objects."""

    @memoised
    def plain(thing: Any) -> Any:
        cls, thing = type(thing), models.saveable(thing)
        if isinstance(thing, np.ndarray | np.number | np.bool_) and not thing.dtype.hasobject:
            return thing
        if cls in (tuple, list, dict, range):
            return with_members(thing, plain)
        if isinstance(thing, Settings) and _public_settings(cls.__name__) is cls:
            values = {field.name: getattr(thing, field.name) for field in dataclasses.fields(thing)}
            return Node("settings", {"name": cls.__name__, "values": plain(values)})
        if kind := next((kind for kind in kinds() if kind.cls is type(thing)), None):
            return Node(kind.name, with_members(kind.take_apart(thing, derive=derive), plain))
        if isinstance(thing, tuple | list | dict):
            return with_members(thing, plain)
        if isinstance(thing, int | float | str):
            return unwrapped(thing)
        if callable(thing) and (name := _function_name(thing)):
            return Node("function", {"name": name})
        if callable(thing) or isinstance(thing, Settings) or (is_lenient and not _is_lost(thing)):
            return plain(LeftOut.of(thing))
        if is_ours(cls):
            raise ModelError(f"the saved format has no name for a {cls.__name__}")
        raise models.unsaveable(thing)

    return plain(whole)


def build(node: Node) -> Any:
    """The object for a node whose parts are already objects."""
    if node.kind == "settings":
        return _settings(node["name"], node["values"])
    if node.kind == "function":
        return _functions().get(node["name"]) or LeftOut(node["name"])
    if kind := next((kind for kind in kinds() if kind.name == node.kind), None):
        return kind.put_together(node.parts)
    raise ValueError(f"it names {node.kind!r}, which saved files may not")


def _is_lost(thing: object) -> bool:
    """Whether it is the package's own data, which must never be left out silently."""
    return is_ours(type(thing)) and not is_environment(thing)


def _public_settings(name: str) -> type[Settings] | None:
    """Learners, representations and the like go by their public names and keywords."""
    found = getattr(bellmark, name) if name in dir(bellmark) else None
    return found if isinstance(found, type) and issubclass(found, Settings) else None


def _settings(name: str, values: dict[str, Any]) -> Settings | LeftOut:
    """Settings that this version does not take are left out, so that the result still loads."""
    if (cls := _public_settings(name)) is None:
        return LeftOut(name)
    if not any(isinstance(value, LeftOut) for value in values.values()):
        try:
            return cls(**values)
        except (TypeError, SettingError):
            return LeftOut(name)
    unchecked = object.__new__(cls)  # Its checks may call the code. It can never reach a kernel.
    vars(unchecked).update(values)
    return unchecked


def _functions() -> dict[str, Any]:
    from bellmark.storage.kinds.problems import FUNCTIONS

    return FUNCTIONS


def _function_name(function: object) -> str | None:
    return next((name for name, known in _functions().items() if known is function), None)
