"""Find all that some values hold, and all that the user's code among them refers to."""

import functools
import gc
import importlib.util
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType, UnionType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from bellmark.base.ownership import is_users_code
from bellmark.compile.bytecode import instructions

PLAIN = (int, float, complex, str, bytes, range, type(None), np.generic, np.dtype)

Objects = dict[int, Any]  # By id.


def walk(
    roots: Iterable[Any],
    neighbours: Callable[[Any], Iterable[Any]],
    admits: Callable[[Any], bool] = lambda _: True,
) -> Objects:
    """All that the roots lead to, by way of admitted objects only."""
    found, waiting = {}, list(roots)
    while waiting:
        value = waiting.pop()
        if not isinstance(value, PLAIN) and id(value) not in found and admits(value):
            found[id(value)] = value
            waiting += neighbours(value)
    return found


class References:
    """A graph of objects.

    Attributes:
        objects: All that the roots lead to.
        names: Every name and string in the user's code among them. Whichever way a module gets to
            that code, these are the attributes that it may look up.
        imports: The modules that the code imports when it runs.
    """

    def __init__(self, *roots: object) -> None:
        self.names: set[str] = set()
        self.imports: set[str] = set()
        known = 0
        self.objects = walk(roots, self.children)
        while len(self.names) > known and self.users(ModuleType):  # They may lead further now.
            known, self.objects = len(self.names), walk(roots, self.children)

    def users(self, kind: type | UnionType) -> list[Any]:
        """The user's functions, classes or modules."""
        return [v for v in self.objects.values() if isinstance(v, kind) and is_users_code(v)]

    def children(self, value: Any) -> list[Any]:
        """What a value holds, or its code names."""
        if isinstance(value, type) or not is_users_code(value):
            return held_by(value)
        if isinstance(value, ModuleType):
            return [member for name, member in vars(value).items() if name in self.names]
        imports = _imports(value)
        self.imports |= imports
        self.names |= {name for _, name in operations(value.__code__) if isinstance(name, str)}
        return [*held_by(value), *globals_of(value).values(), *map(sys.modules.get, imports)]

    def parents(self, value: object) -> list[Any]:
        return self._parents.get(id(value), [])

    @functools.cached_property
    def _parents(self) -> dict[int, list[Any]]:
        parents: dict[int, list[Any]] = {key: [] for key in self.objects}
        for value in self.objects.values():
            for child in self.children(value):
                parents.get(id(child), []).append(value)
        return parents


def held_by(value: Any) -> list[Any]:
    """What a value has in its attributes, items and closure."""
    if isinstance(value, ModuleType | CodeType):
        return []
    if isinstance(value, type):
        return [*value.__bases__, *vars(value).values()] if is_users_code(value) else []
    if is_jitted(value):
        return [value.py_func]
    if isinstance(value, FunctionType):
        if not is_users_code(value) and not value.__closure__:
            return []
        attributes = vars(value) or None
        return [*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__, attributes]
    if isinstance(value, np.ndarray):
        return [value.base, *(value.flat if value.dtype.hasobject else ())]
    return gc.get_referents(value)


def globals_of(function: FunctionType) -> dict[str, Any]:
    """The global variables that a function reads or assigns to."""
    names = (name for kind, name in operations(function.__code__) if kind.endswith("_GLOBAL"))
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


@functools.lru_cache(1024)
def operations(code: CodeType) -> list[tuple[str, Any]]:
    """The name and the argument of each instruction."""
    return [(op.opname, op.argval) for op in instructions(code) if op.opname != "EXTENDED_ARG"]


def _imports(function: FunctionType) -> set[str]:
    found, steps = set(), operations(function.__code__)
    for at, (operation, name) in enumerate(steps):
        if operation == "IMPORT_NAME":
            (_, level), (_, members) = steps[at - 2 : at]
            with suppress(ImportError):
                package = function.__globals__.get("__package__")
                module = importlib.util.resolve_name("." * level + name, package)
                found |= {module, *(f"{module}.{member}" for member in members or ())}
    return found
