"""A hash of what a Python value is made of, which is the same in every process.

A user's function counts by its bytecode and by all that it refers to, so an edit is noticed and a
moved line is not. A library's counts by name. Study directories hold these hashes, so a change to
what counts makes them unreadable.
"""

import dis
import functools
import gc
import hashlib
import numbers
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from bellmark.base.ownership import is_users_code
from bellmark.compile.bytecode import names_in


class Digester:
    """Call it for a value's hash, in hexadecimal. Subclasses choose the `parts` that count."""

    def __init__(self) -> None:
        self._met: dict[int, tuple[bytes, object]] = {}  # Values are held, so no id is used again.
        self._depth = 0

    def __call__(self, value: object) -> str:
        return self.digest(value).hex()[:32]

    def digest(self, value: object) -> bytes:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, numbers.Number | str | bytes | range | None):
            return _hashed(repr(value).encode())
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return _hashed(repr((value.dtype, value.shape)).encode(), value.tobytes())
        if (key := id(value)) not in self._met:
            self._met[key] = _hashed(b"cycle %d deep" % self._depth), value
            self._depth += 1
            parts = list(map(self.digest, self.parts(value)))
            self._depth -= 1
            self._met[key] = _hashed(*(sorted(parts) if isinstance(value, Set) else parts)), value
        return self._met[key][0]

    def parts(self, value: Any) -> Iterable[Any]:
        if is_jitted(value):
            return [value.py_func]
        if isinstance(value, CodeType):
            return [[(step.opname, step.argval) for step in dis.get_instructions(value)]]
        if isinstance(value, FunctionType):
            return _function_parts(value)
        if isinstance(value, type):
            return _class_parts(value)
        if isinstance(value, ModuleType | BuiltinFunctionType | np.ufunc):
            return [value.__name__]
        if isinstance(value, MethodType):
            return [(value.__func__, value.__self__)]
        if isinstance(value, tuple | list | set | frozenset):
            return [type(value).__name__, *value]
        if type(value) is dict:
            return [part for item in value.items() for part in item]
        return [type(value), *_instance_parts(value)]


def uncached(value: object, attributes: Mapping[Any, object]) -> dict[Any, object]:
    """Those of a value's attributes that are not cached properties."""
    return {
        name: attribute
        for name, attribute in attributes.items()
        if not isinstance(getattr(type(value), str(name), None), functools.cached_property)
    }


def _function_parts(function: FunctionType) -> Iterator[object]:
    yield gc.get_referents(*function.__closure__ or ())  # What its cells hold, unless empty.
    if is_users_code(function):
        yield function.__code__, function.__defaults__, function.__kwdefaults__
        yield list(map(function.__globals__.get, names_in(function.__code__, "LOAD_GLOBAL")))
    else:
        yield function.__module__, function.__qualname__


def _class_parts(kind: type) -> Iterator[object]:
    yield kind.__qualname__
    if is_users_code(kind):
        yield kind.__bases__
        for name, member in vars(kind).items():
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc")):
                yield name, member


def _instance_parts(value: Any) -> Iterator[object]:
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
        with suppress(Exception):  # What cannot be pickled, such as a lock, counts by its type.
            reduced = value.__reduce_ex__(4)
            for part in [reduced] if isinstance(reduced, str) else reduced[1:]:
                part = uncached(value, part) if isinstance(part, Mapping) else part
                yield list(part) if isinstance(part, Iterator) else part


def _hashed(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()
