"""Compile a function together with all that it refers to, as it stands at this moment.

Numba freezes globals and closed-over values when it compiles, and refuses to call plain helpers.
So it is given a copy of the function whose helpers are compiled too. Copies are filed under their
code and their frozen values: the same function gets the same dispatcher until one of those changes.

A plain function keeps Python's meaning. One that the user has jitted keeps Numba's, which it also
has when Python calls it.
"""

import functools
import hashlib
import random
import sys
from collections.abc import Callable, Hashable
from contextlib import suppress
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from bellmark.base.errors import CompileError
from bellmark.compile import jit
from bellmark.compile.bytecode import instructions, names_in
from bellmark.compile.cache import is_ours
from bellmark.compile.faithful import pipeline
from bellmark.compile.internals import cpu_target

Options = dict[str, Any] | None

_LIBRARIES = sys.stdlib_module_names | {"numba", "numpy", "scipy"}
_KEPT_OPTIONS = "fastmath", "error_model"
_LONGEST_TUPLE = 1000  # Numba's limit.

_dispatchers: dict[Hashable, Any] = {}
_with_jitted_parts: set[Any] = set()
_our_dispatcher = functools.cache(jit.as_argument)


def snapshot(function: Callable[..., Any]) -> Any:
    """A dispatcher for the function. Nothing is compiled until it is used."""
    if function in _dispatchers.values():
        return function
    source, options = _unwrapped(function)
    if _has_signatures(function):
        return snapshot(_calling(function))
    if not isinstance(source, FunctionType) or _is_library(source.__module__):
        return snapshot(_calling(source))
    if is_ours(source):
        return _dispatchers.setdefault(source, _our_dispatcher(source))
    copier = _Copier()
    dispatcher = copier.function(source, options)
    dispatcher = _dispatchers.setdefault(tuple(copier.fingerprint), dispatcher)
    if copier.met_jitted:
        _with_jitted_parts.add(dispatcher)
    return dispatcher


def is_unjitted(dispatcher: Any) -> bool:
    """Whether a snapshot holds nothing that the user jitted, which may have frozen older values."""
    return dispatcher not in _with_jitted_parts


def _unwrapped(function: Any) -> tuple[Any, Options]:
    """A function's Python source and, if it is jitted, its options that affect results."""
    if not is_jitted(function):
        return function, None
    given = function.targetoptions
    options = {name: given[name] for name in _KEPT_OPTIONS if name in given}
    return function.py_func, options | {"locals": function.locals}


def _has_signatures(function: Any) -> bool:
    """Whether the user has compiled it for good, for the types that they listed."""
    return is_jitted(function) and not function._can_compile


def _calling(target: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: target(*arguments)


class _Copier:
    """Copies functions and what they refer to, and notes all that it meets."""

    def __init__(self) -> None:
        self.fingerprint: list[Hashable] = []
        self.met_jitted = False
        self._copies: dict[Hashable, Any] = {}

    def function(self, original: FunctionType, options: Options) -> Any:
        if (key := (original, repr(options))) in self._copies:
            self.fingerprint.append(("again", list(self._copies).index(key)))
            return self._copies[key]
        code, closure = original.__code__, original.__closure__ or ()
        _refuse_global_chance(original)
        self.met_jitted |= options is not None
        self.fingerprint.append((code, code.co_filename, repr(options)))
        # The copy is registered while still empty, since it may refer to itself.
        scope: dict[str, Any] = {"__name__": original.__module__ or "__main__"}
        cells = tuple(CellType() for _ in closure)
        defaults = original.__defaults__ and self._value(original.__defaults__, [])
        copy = FunctionType(code, scope, original.__name__, defaults, cells)
        self._copies[key] = (
            pipeline.compiled(copy) if options is None else jit.as_guarded_argument(copy, **options)
        )

        attributes = names_in(code, "LOAD_ATTR", "LOAD_METHOD")
        for name in names_in(code, "LOAD_GLOBAL"):
            self.fingerprint.append(name in original.__globals__)
            if name in original.__globals__:
                scope[name] = self._value(original.__globals__[name], attributes)
        for cell, source in zip(cells, closure, strict=True):
            cell.cell_contents = self._value(source.cell_contents, attributes)
        return self._copies[key]

    def _value(self, value: Any, attributes: list[str]) -> Any:
        source, options = _unwrapped(value)
        is_function = isinstance(source, FunctionType) and not _is_library(source.__module__)
        if is_function and _has_signatures(value):
            _Copier().function(source, options)  # Only to refuse it if it draws from no seed.
        elif is_function and value not in _dispatchers.values():
            if not is_ours(source):
                return self.function(source, options)
            value = value if _is_known_to_numba(value) else snapshot(value)
        if isinstance(value, ModuleType) and not _is_library(value.__name__):
            return self._module(value, attributes)
        if isinstance(value, tuple | list) and len(value) <= _LONGEST_TUPLE:
            self.fingerprint.append((type(value), len(value)))
            members = [self._value(member, attributes) for member in value]
            return getattr(value, "_make", tuple)(members)  # Numba can freeze no list.
        self.fingerprint.append(_identity(value))
        return value.copy() if isinstance(value, np.ndarray) else value

    def _module(self, original: ModuleType, attributes: list[str]) -> ModuleType:
        key = original, *attributes
        if key not in self._copies:
            copy = self._copies[key] = ModuleType(original.__name__)
            for name in filter(vars(original).__contains__, attributes):
                self.fingerprint.append(name)
                setattr(copy, name, self._value(getattr(original, name), attributes))
        return self._copies[key]


def _refuse_global_chance(function: FunctionType) -> None:
    """Compiled, ``np.random.rand`` and its like would draw from a stream that no seed fixes."""
    code = function.__code__
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    scope = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
    value = None
    for step in instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            value = scope.get(step.argval)
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
            value = getattr(value, step.argval, None)
        else:
            value = None
        if isinstance(getattr(value, "__self__", None), random.Random | np.random.RandomState):
            line = step.positions and step.positions.lineno
            raise CompileError(
                f"{function.__name__} ({code.co_filename}, line {line}) draws from a global random "
                "stream, which no seed reaches in compiled code. In a simulator, draw from `rng`."
            )


def _identity(value: Any) -> Hashable:
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, int | float | complex | str | bytes | range):
        return repr(value)  # Unlike the values, these tell 1 from 1.0 and from True.
    return id(value)  # The copy keeps the value alive, so no other can take its address.


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def _is_known_to_numba(function: FunctionType) -> bool:
    cpu_target.typing_context.refresh()
    with suppress(ValueError):
        return cpu_target.typing_context.resolve_value_type(function) is not None
    return False
