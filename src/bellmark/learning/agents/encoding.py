"""What an agent holds, as JSON and arrays.

Code is only named. To read it back, the user passes the agent again, and names are looked up in
what that holds and in the user's own code. A library's function is found only if the agent given
holds it, or it does nothing but compute: a file could otherwise have it called with any arguments.
"""

import builtins
import collections
import copyreg
import enum
import functools
import json
import math
import random
import zlib
from collections.abc import Iterator
from contextlib import suppress
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from bellmark.base.ownership import is_users_code, package_of
from bellmark.learning.agents import copying
from bellmark.learning.agents.agent import Agent, Step
from bellmark.learning.engine.state import Arrays

NEW = copyreg.__newobj__  # type: ignore[attr-defined]
CONTAINERS = (
    collections.defaultdict,
    collections.deque,
    collections.Counter,
    collections.OrderedDict,
)
BUILDERS = NEW, *CONTAINERS, set, frozenset, range, complex, functools.partial, random.Random
USUAL = *BUILDERS, bool, int, float, str, tuple, list, dict, Step
HARMLESS = max, min, sum, abs, len, np.zeros, np.ones, np.full, np.empty, np.max, np.mean, np.argmax
# What may be held by one of its methods, besides instances of the user's classes.
OWNERS = *CONTAINERS, dict, list, set, random.Random, np.random.Generator
ATOMS = bool, int, float, str, type(None)


def encoded(thing: object, given: Agent) -> Arrays:
    """`given` is the agent as the user made it. Raises ValueError for what is not data."""
    writer = _Writer(_known(given))
    try:
        text = json.dumps(writer.write(thing), separators=(",", ":"))
    except (TypeError, RecursionError) as fault:
        raise ValueError(fault) from None
    arrays = {f"memory.{at}": array for at, array in enumerate(writer.arrays)}
    return {"memory": np.frombuffer(text.encode(), np.uint8), **arrays}


def decoded(arrays: Arrays, given: Agent) -> Any:
    return _Reader(_known(given), arrays).read(json.loads(arrays["memory"].tobytes()))


class _Writer:
    """All but atoms become ``[kind, ...]``. What may change is numbered as it is first met."""

    def __init__(self, known: dict[str, Any]) -> None:
        self._names = {id(thing): name for name, thing in known.items()}
        self._known = known
        self._met: dict[int, tuple[int, Any]] = {}  # Holds each, so that its id stays its own.
        self.arrays: list[Any] = []

    def write(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in ATOMS:
            return thing
        if kind is tuple:
            return ["tuple", *map(self.write, thing)]
        if kind is bytes:
            return ["bytes", thing.hex()]
        if isinstance(thing, np.number | np.bool_ | np.str_):
            return ["number", thing.dtype.str, self.write(thing.item())]
        if copying.is_code(thing) or copying.is_shared(thing):
            name = self._names.get(id(thing)) or (copying.is_code(thing) and _name(thing))
            if name not in self._known:
                raise ValueError(f"it holds {name or f'a {kind.__name__}'}, which is not its own")
            return ["known", name]
        if id(thing) in self._met:
            return ["again", self._met[id(thing)][0]]
        self._met[id(thing)] = len(self._met), thing
        return self._mutable(thing)

    def _mutable(self, thing: Any) -> list[Any]:
        if type(thing) is list:
            return ["list", *map(self.write, thing)]
        if type(thing) is dict:
            return ["dict", *(self.write(part) for item in thing.items() for part in item)]
        if type(thing) is np.ndarray and not thing.dtype.hasobject:
            self.arrays.append(thing)
            return ["array", len(self.arrays) - 1]
        if isinstance(thing, np.random.Generator):
            return ["generator", self.write(thing.bit_generator.state)]
        if isinstance(thing, FunctionType) and (name := _name(thing.__code__)) in self._known:
            return ["function", name, self.write(copying.held_by(thing))]
        build, arguments, state, items, pairs = _reduced(thing)
        if build is getattr and _method(*arguments):
            return ["method", self.write(arguments[0]), arguments[1]]
        if not _may_call(build):
            raise ValueError(f"it holds a {type(thing).__name__}, which is not plain data")
        parts = build, arguments, state, tuple(items or ()), tuple(pairs or ())
        return ["object", *map(self.write, parts)]


class _Reader:
    def __init__(self, known: dict[str, Any], arrays: Arrays) -> None:
        self._known, self._arrays = known, arrays
        self._met: list[Any] = []

    def read(self, data: Any) -> Any:
        if not isinstance(data, list):
            return data
        match data:
            case ["tuple", *members]:
                return tuple(map(self.read, members))
            case ["bytes", digits]:
                return bytes.fromhex(digits)
            case ["number", kind, value]:
                return np.dtype(kind).type(self.read(value))
            case ["known", name]:
                return self._look_up(name)
            case ["again", position]:
                return self._met[position]
        position = len(self._met)
        self._met.append(None)
        stages = self._mutable(data)
        self._met[position] = next(stages)
        next(stages, None)
        return self._met[position]

    def _mutable(self, data: list[Any]) -> Iterator[Any]:
        """Yields the thing before filling it in, since its members may refer to it."""
        thing: Any
        match data:
            case ["list", *members]:
                yield (thing := [])
                thing += map(self.read, members)
            case ["dict", *members]:
                yield (thing := {})
                parts = map(self.read, members)
                thing.update(zip(parts, parts, strict=True))
            case ["array", position]:
                yield self._arrays[f"memory.{position}"].copy()
            case ["generator", state]:
                state = self.read(state)
                kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
                yield (thing := np.random.Generator(kinds[state["bit_generator"]]()))
                thing.bit_generator.state = state
            case ["function", name, held]:
                code, around = self._look_up(name)
                cells = (CellType() for _ in code.co_freevars)
                yield (thing := copying.function_like(around, cells, code))
                copying.fill_function(thing, self.read(held))
            case ["method", owner, str(name)] if method := _method(self.read(owner), name):
                yield method
            case ["object", build, arguments, *rest] if _may_call(build := self.read(build)):
                yield (thing := build(*self.read(arguments)))
                _fill(thing, *map(self.read, rest))
            case _:
                raise ValueError("its agent holds a part of an unknown kind")

    def _look_up(self, name: str) -> Any:
        if name not in self._known:
            raise ValueError(f"its agent holds {name}, which the agent given does not refer to")
        return self._known[name]


def _reduced(thing: object) -> tuple[Any, ...]:
    """How pickling would build it: the function, its arguments, a state, items and pairs."""
    return (*thing.__reduce_ex__(4), None, None, None, None)[:5]


def _may_call(build: object) -> bool:
    return isinstance(build, enum.EnumType) or any(build is builder for builder in BUILDERS)


def _method(owner: object, name: str) -> Any:
    """A container's, a generator's or the user's own method, bound to its owner; or else None."""
    unbound = getattr(type(owner), name, None)
    is_own = isinstance(unbound, FunctionType) and is_users_code(unbound)
    is_plain = type(owner) in OWNERS and callable(unbound) and not name.startswith("_")
    return MethodType(unbound, owner) if unbound and (is_own or is_plain) else None


def _is_harmless(code: Any) -> bool:
    owner = getattr(code, "__self__", None)
    return (
        is_users_code(code)
        or isinstance(code, np.ufunc)
        or any(code is each for each in HARMLESS)
        or any(owner is each for each in (math, *copying.GLOBAL_STREAMS))
    )


def _fill(thing: Any, state: Any, items: Any, pairs: Any) -> None:
    """As unpickling does, but by its class's methods: its own attributes come from the file."""
    kind = type(thing)
    if state is not None and hasattr(kind, "__setstate__"):
        kind.__setstate__(thing, state)
    elif state is not None:
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        for name, value in {**(attributes or {}), **slots}.items():
            object.__setattr__(thing, name, value)
    for item in items:
        kind.append(thing, item)
    for key, value in pairs:
        thing[key] = value


def _name(code: Any) -> str:
    """A user's code goes without its module, which may be a script's or a notebook's."""
    if isinstance(code, CodeType):  # Lambdas share a name, so their instructions tell them apart.
        constants = [each for each in code.co_consts if type(each) in ATOMS]
        body = repr((code.co_code, code.co_names, code.co_freevars, constants))
        return f"{code.co_qualname}#{zlib.crc32(body.encode()):08x}"
    name = getattr(code, "__qualname__", None) or code.__name__
    owner = type(code.__self__) if isinstance(code, MethodType) else code
    return name if is_users_code(code) else f"{package_of(owner)}.{name}"


def _known(given: Agent) -> dict[str, Any]:
    """All the code that an agent refers to, and the shared objects that it was given, by name."""
    known: dict[str, Any] = {}
    met: dict[int, Any] = {}
    waiting: list[Any] = [*USUAL, given]
    while waiting:
        if type(thing := waiting.pop()) in ATOMS or id(thing) in met:
            continue
        met[id(thing)] = thing
        if copying.is_code(thing):
            known.setdefault(_name(thing), thing)
        elif copying.is_shared(thing):
            names = (f"{type(thing).__name__} {number}" for number in range(len(known) + 1))
            known[next(name for name in names if name not in known)] = thing
            continue
        if isinstance(thing, FunctionType) and is_users_code(thing):
            known |= {_name(code): (code, thing) for code in _nested(thing.__code__)}
        waiting += _referred_to_by(thing)
    return known


def _referred_to_by(thing: Any) -> list[Any]:
    if isinstance(thing, FunctionType) and is_users_code(thing):
        names = [name for code in _nested(thing.__code__) for name in code.co_names]
        spaces = [thing.__globals__, vars(builtins)]
        spaces += [vars(m) for name in names if isinstance(m := spaces[0].get(name), ModuleType)]
        named = [space[name] for space in spaces for name in names if name in space]
        return [*copying.held_by(thing), *filter(_is_harmless, filter(callable, named))]
    if isinstance(thing, type) and is_users_code(thing):
        members = [getattr(each, "__func__", each) for each in vars(thing).values()]
        return [*thing.__bases__, *filter(callable, members)]
    if copying.is_code(thing) or isinstance(thing, np.ndarray | np.generic):
        return []
    if type(thing) in (tuple, list, dict):
        return [*thing, *thing.values()] if isinstance(thing, dict) else list(thing)
    with suppress(TypeError):
        _, arguments, state, items, pairs = _reduced(thing)
        return [type(thing), arguments, state, *(items or ()), *(pairs or ())]
    return []


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _nested(each)
