"""What a study's code may look up in modules, which the identity of that code does not cover."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import FunctionType, ModuleType

from bellmark.base.ownership import is_users_code, is_users_file, is_users_module, package_of
from bellmark.models.identity import identity
from bellmark.studies.running.references import References

# Code that uses one of these may look up names that it does not spell out.
LOOKUPS = {"getattr", "vars", "__dict__", "globals", "eval"}
TRUSTED = sys.stdlib_module_names | {"bellmark", "gymnasium", "numba", "numpy", "scipy"}


def constants(graph: References) -> dict[str, str]:
    """The identity of each, by name."""
    return {name: identity(value) for name, value in (*_variables(graph), *_sources(graph))}


def has_outside_code(graph: References) -> bool:
    """Whether it holds a function or a class that might do anything, such as read a file."""
    return bool(_outside_code(graph))


def _outside_code(graph: References) -> list[FunctionType | type]:
    code = (value for value in graph.objects.values() if isinstance(value, FunctionType | type))
    return [value for value in code if package_of(value) not in TRUSTED]


def _variables(graph: References) -> Iterator[tuple[str, object]]:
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


def _sources(graph: References) -> Iterator[tuple[str, object]]:
    """Those of modules that are imported late, and of installed functions and environments."""
    files = {name: _users_file(name) for name in graph.imports}
    for code in _outside_code(graph):
        if (isinstance(code, FunctionType) or hasattr(code, "step")) and not is_users_code(code):
            files[code.__module__] = getattr(sys.modules.get(code.__module__), "__file__", None)
    for name, file in files.items():
        with suppress(OSError, SyntaxError, ValueError):
            yield f"the module {name}", file and ast.dump(ast.parse(Path(file).read_bytes()))


def _users_file(module: str) -> str | None:
    """Where a module of the user's is, found without running it."""
    first, *rest = module.split(".")
    spec = None
    with suppress(ValueError):  # It was made in memory.
        spec = importlib.util.find_spec(first) if is_users_module(first) else None
    for name in rest:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(name, folders) if folders else None
    return spec.origin if spec and spec.origin and is_users_file(spec.origin) else None
