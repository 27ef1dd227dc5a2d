"""Find all that some values hold, and all that the user's code among them refers to."""

import dis
import functools
import gc
import importlib.util
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

PLAIN = (int, float, complex, str, bytes, range, type(None), np.generic, np.dtype)


def is_users(module_name: str) -> bool:
    """Whether a module is the user's own, and not an installed library's."""
    package = module_name.partition(".")[0]
    if package == "__main__":
        return True
    if package == "bellmark" or package in sys.stdlib_module_names:
        return False
    module = sys.modules.get(module_name)
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return module is None if file is None else is_users_file(file)


def is_users_file(file: str) -> bool:
    return file.endswith(".py") and not {"site-packages", "dist-packages"} & set(Path(file).parts)


def is_users_code(value: Any) -> bool:
    """Whether it is a function, a class or a module of the user's."""
    if isinstance(value, FunctionType):  # A decorator may have given it another's __module__.
        return is_users(value.__globals__.get("__name__") or "__main__")
    if isinstance(value, ModuleType):
        return is_users(value.__name__)
    return isinstance(value, type) and is_users(value.__module__)


class References:
    """A graph of objects, by id.

    Attributes:
        objects: All that the roots lead to.
        names: Every name and string in the user's code among them. Whichever way a module gets to
            that code, these are the attributes that it may look up.
        imports: The modules that the code imports when it runs.
        assigned: The global variables that it assigns to.
    """

    def __init__(self, *roots: Any) -> None:
        self.objects: dict[int, Any] = {}
        self.names: set[str] = set()
        self.imports: set[str] = set()
        self.assigned: set[str] = set()
        self._children: dict[int, set[int]] = defaultdict(set)
        self._parents: dict[int, set[int]] = defaultdict(set)
        waiting: list[tuple[Any, Any]] = [(None, root) for root in roots]
        while waiting:
            while waiting:
                waiting += self._visit(*waiting.pop())
            waiting = [
                (module, value)
                for module in self.users(ModuleType)
                for name, value in vars(module).items()
                if name in self.names
                and not isinstance(value, PLAIN)
                and id(value) not in self._children[id(module)]
            ]

    def users(self, kind: type) -> list[Any]:
        """The user's functions, classes or modules."""
        return [v for v in self.objects.values() if isinstance(v, kind) and is_users_code(v)]

    def below(self, starts: Iterable[int], is_open: Callable[[Any], bool]) -> set[int]:
        """These objects and all that they lead to, by way of open ones only."""
        return self._spread(starts, self._children, is_open)

    def above(self, starts: Iterable[int], is_open: Callable[[Any], bool]) -> set[int]:
        """These objects and all that lead to them, likewise."""
        return self._spread(starts, self._parents, is_open)

    def _spread(
        self, starts: Iterable[int], edges: dict[int, set[int]], is_open: Callable[[Any], bool]
    ) -> set[int]:
        found, waiting = set(), list(starts)
        while waiting:
            key = waiting.pop()
            if key not in found and key in self.objects and is_open(self.objects[key]):
                found.add(key)
                waiting += edges[key]
        return found

    def _visit(self, parent: Any, value: Any) -> list[tuple[Any, Any]]:
        if isinstance(value, PLAIN):
            return []
        self._children[id(parent)].add(id(value))
        self._parents[id(value)].add(id(parent))
        if id(value) in self.objects:
            return []
        self.objects[id(value)] = value
        parts = parts_of(value)
        if isinstance(value, FunctionType) and is_users_code(value):
            parts += self._read(value)
        return [(value, part) for part in parts]

    def _read(self, function: FunctionType) -> list[Any]:
        """Note the names in a function's code, and give what it refers to by name."""
        scope, imports = function.__globals__, set()
        level: Any = 0  # This and the next are the two constants that come before an import.
        members: Any = ()
        for operation, argument in operations(function.__code__):
            if operation == "IMPORT_NAME":
                with suppress(ImportError):
                    name = importlib.util.resolve_name(
                        "." * level + argument, scope.get("__package__")
                    )
                    imports |= {name, *(f"{name}.{member}" for member in members or ())}
            elif operation == "STORE_GLOBAL":
                self.assigned.add(argument)
            if isinstance(argument, str):
                self.names.add(argument)
            if operation != "EXTENDED_ARG":
                level, members = members, argument
        self.imports |= imports
        modules = [sys.modules.get(name) for name in imports]
        return [*globals_of(function).values(), *modules]


def globals_of(function: FunctionType) -> dict[str, Any]:
    """The global variables that a function reads or assigns to."""
    names = (name for kind, name in operations(function.__code__) if kind.endswith("_GLOBAL"))
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


@functools.lru_cache(1024)
def operations(code: CodeType) -> tuple[tuple[str, Any], ...]:
    """The name and the argument of each instruction, with those of inner functions."""

    def listed() -> Iterator[tuple[str, Any]]:
        yield from ((step.opname, step.argval) for step in dis.get_instructions(code))
        for constant in code.co_consts:
            yield from operations(constant) if isinstance(constant, CodeType) else ()

    return tuple(listed())


def parts_of(value: Any) -> list[Any]:
    """What a value holds directly."""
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
