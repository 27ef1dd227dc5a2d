"""A digest of what a value is made of, the same in every process.

It tells whether a directory holds this very study. A user's function counts by its code and by
all that it refers to, so an edit is noticed and a moved line is not. A library's counts by name.
"""

import dis
import functools
import hashlib
import numbers
import sys
from collections.abc import Iterator, Mapping, Set
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from bellmark.compile.bytecode import names_in
from bellmark.models.mdp import MDP
from bellmark.studies.running.references import is_users


def fingerprint(value: Any) -> str:
    return _Digester().digest(value, ()).hex()[:32]


class _Digester:
    def __init__(self) -> None:
        self._met: dict[Any, tuple[bytes, Any]] = {}  # Values are held, so no id is used again.
        self._depth = 0

    def digest(self, value: Any, attributes: tuple[str, ...]) -> bytes:
        """`attributes` are those that the code which refers to this value may look up."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, numbers.Number | str | bytes | range | None):
            return _hashed(repr(value).encode())
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return _hashed(repr((value.dtype, value.shape)).encode(), value.tobytes())
        key = id(value), attributes if isinstance(value, ModuleType) else ()
        if key not in self._met:
            self._met[key] = _hashed(b"cycle %d deep" % self._depth), value
            self._depth += 1
            parts = [self.digest(part, attributes) for part in self._parts(value, attributes)]
            self._depth -= 1
            self._met[key] = _hashed(*(sorted(parts) if isinstance(value, Set) else parts)), value
        return self._met[key][0]

    def _parts(self, value: Any, attributes: tuple[str, ...]) -> Iterator[Any]:
        if is_jitted(value):
            yield value.py_func
        elif isinstance(value, CodeType):
            yield [(step.opname, step.argval) for step in dis.get_instructions(value)]
        elif isinstance(value, FunctionType):
            yield from self._function(value)
        elif isinstance(value, ModuleType):
            yield value.__name__
            if is_users(value.__name__):
                yield {name: vars(value)[name] for name in attributes if name in vars(value)}
        elif isinstance(value, type):
            yield from _class(value)
        elif isinstance(value, BuiltinFunctionType | np.ufunc):
            yield value.__name__
        elif isinstance(value, MethodType):
            yield value.__func__, value.__self__
        elif isinstance(value, tuple | list | set | frozenset):
            yield type(value).__name__
            yield from value
        elif type(value) is dict:
            for item in value.items():
                yield from item
        else:
            yield from _instance(value)

    def _function(self, function: FunctionType) -> Iterator[Any]:
        code, scope = function.__code__, function.__globals__
        referred = [cell.cell_contents for cell in function.__closure__ or ()]
        if is_users(function.__module__ or "__main__"):
            yield code, function.__defaults__, function.__kwdefaults__
            referred += [scope[name] for name in names_in(code, "LOAD_GLOBAL") if name in scope]
        else:
            yield function.__module__, function.__qualname__
        yield self.digest(referred, tuple(names_in(code, "LOAD_ATTR", "LOAD_METHOD")))


def _class(kind: type) -> Iterator[Any]:
    yield kind.__qualname__
    if is_users(kind.__module__):
        yield kind.__bases__
        for name, member in vars(kind).items():
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc")):
                yield name, member


def _instance(value: Any) -> Iterator[Any]:
    yield type(value)
    gymnasium = sys.modules.get("gymnasium")
    if gymnasium and isinstance(value, gymnasium.Space):
        yield repr(value)
    elif gymnasium and isinstance(value, gymnasium.Wrapper) and hasattr(value, "_saved_kwargs"):
        yield value._saved_kwargs, value.env  # Its other attributes only track its use.
    elif isinstance(value, property | staticmethod | classmethod | functools.cached_property):
        yield [getattr(value, name, None) for name in ("fget", "__func__", "func")]
    elif hasattr(value, "__wrapped__"):
        yield value.__wrapped__
    else:
        yield from _state(value)


def _state(value: Any) -> Iterator[Any]:
    """What pickling would store, less what is only cached."""
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:  # A lock, a file or the like says nothing of the study.
        return
    for part in [reduced] if isinstance(reduced, str) else reduced[1:]:
        if isinstance(part, Mapping):
            cached = functools.cached_property
            part = {
                key: member
                for key, member in part.items()
                if not isinstance(getattr(type(value), str(key), None), cached)
                and not (isinstance(value, MDP) and key == "doubt")  # It alters no run.
            }
        yield list(part) if isinstance(part, Iterator) else part


def _hashed(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()
