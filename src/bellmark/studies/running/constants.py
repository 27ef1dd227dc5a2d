"""Digests, by name, of what a study depends on and a `fingerprint` cannot see from its values."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from bellmark.models.problem import is_environment
from bellmark.studies.running.fingerprint import fingerprint
from bellmark.studies.running.pickling import can_pickle, pickles_its_own_way
from bellmark.studies.running.references import (
    PLAIN,
    References,
    is_users,
    is_users_code,
    is_users_file,
)

# Code that uses one of these may look up names that it does not spell out.
LOOKUPS = {"getattr", "vars", "__dict__", "globals", "eval"}
DATA = (*PLAIN, np.ndarray, tuple, list, dict)
TRUSTED = sys.stdlib_module_names | {"bellmark", "gymnasium", "numba", "numpy", "scipy"}


def constants(graph: References) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for name, value in (*_in_modules(graph), *_in_files(graph), *_in_attributes(graph)):
        found.setdefault(name, []).append(fingerprint(value))
    return {name: fingerprint(sorted(set(digests))) for name, digests in found.items()}


def has_outside_code(graph: References) -> bool:
    return any(map(_is_outside_code, graph.objects.values()))


def _in_modules(graph: References) -> Iterator[tuple[str, Any]]:
    """What code may look up in a module, however it came by that module."""
    scopes = [vars(module) for module in graph.users(ModuleType)]
    if graph.names & {"globals", "eval"}:
        scopes += [function.__globals__ for function in graph.users(FunctionType)]
    for scope in {id(scope): scope for scope in scopes}.values():
        module = scope.get("__name__")
        for name, value in scope.items():
            # A script's other variables hold its results too.
            is_open = graph.names & LOOKUPS and (module != "__main__" or name.isupper())
            if not name.startswith("__") and (name in graph.names or is_open):
                yield f"{module}.{name}", value


def _in_files(graph: References) -> Iterator[tuple[str, Any]]:
    """The source of modules that are imported late, and of other people's installed code."""
    files = {name: _users_file(name) for name in graph.imports}
    for value in filter(_is_outside_code, graph.objects.values()):
        is_behaviour = isinstance(value, FunctionType) or hasattr(value, "step")
        if is_behaviour and not is_users_code(value):
            files[value.__module__] = getattr(sys.modules.get(value.__module__), "__file__", None)
    for name, file in files.items():
        with suppress(OSError, SyntaxError, ValueError):
            yield f"the module {name}", file and ast.dump(ast.parse(Path(file).read_bytes()))


def _in_attributes(graph: References) -> Iterator[tuple[str, Any]]:
    """Those of functions, of the user's wrappers, and those that a class does not pickle."""
    for value in graph.objects.values():
        is_function = isinstance(value, FunctionType) and is_users_code(value)
        is_users_env = is_environment(value) and is_users_code(type(value))
        if is_function or is_users_env or pickles_its_own_way(value):
            owner = (value if is_function else type(value)).__qualname__
            for name, attribute in vars(value).items():
                # A library's other objects, such as a physics engine, hold timers and addresses.
                counts = is_function or is_users_code(type(value)) or isinstance(attribute, DATA)
                if counts and not name.startswith(("__", "_cached")) and can_pickle(attribute):
                    yield f"{owner}.{name}", attribute


def _is_outside_code(value: Any) -> bool:
    is_code = isinstance(value, FunctionType | type)
    return is_code and str(value.__module__).partition(".")[0] not in TRUSTED


def _users_file(module: str) -> str | None:
    """Where a module of the user's is, found without running it."""
    first, *rest = module.split(".")
    if not is_users(first):
        return None
    spec = None
    with suppress(ValueError):  # It was made in memory.
        spec = importlib.util.find_spec(first)
    for name in rest:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(name, folders) if folders else None
    return spec.origin if spec and spec.origin and is_users_file(spec.origin) else None
