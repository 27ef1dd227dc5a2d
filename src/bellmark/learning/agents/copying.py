"""Copy an agent with all that it has learned.

`copy.deepcopy` is ten times as slow, and leaves a closure such as ``defaultdict(lambda:
self.rng.random())`` tied to the original.
"""

import io
import logging
import pickle
import random
from collections.abc import Iterable
from contextlib import suppress
from types import BuiltinFunctionType, CellType, FunctionType, MethodType, ModuleType
from typing import Any, TypeVar

import numpy as np

from bellmark.base.errors import SettingError
from bellmark.base.ownership import is_users_code, package_of
from bellmark.learning.agents.agent import Agent, arguments_of

T = TypeVar("T")

GLOBAL_STREAMS = random.random.__self__, np.random.random.__self__  # type: ignore[attr-defined]


def is_code(thing: object) -> bool:
    """Whether it is a module, a class, or a function that holds nothing of its own."""
    if isinstance(thing, FunctionType):
        return not (is_users_code(thing) and "<" in thing.__code__.co_qualname)
    if isinstance(thing, BuiltinFunctionType | MethodType):
        owner = thing.__self__
        return isinstance(owner, ModuleType | type | None) or any(
            owner is stream for stream in GLOBAL_STREAMS
        )
    return isinstance(thing, type | ModuleType | np.ufunc | type(np.max))


def is_shared(thing: object) -> bool:
    """Whether it is a file, a logger, or one of bellmark's objects, which never change."""
    is_ours = package_of(type(thing)) == "bellmark" and not isinstance(thing, tuple)
    return is_ours or isinstance(thing, io.IOBase | logging.Logger)


def copied(thing: T, agent: Agent) -> T:
    """A copy of something that holds this agent. Functions that it was made with stay the same."""
    kept: list[Any] = []
    cells: dict[int, CellType] = {}  # Closures that share a variable go on sharing it.
    buffer = io.BytesIO()
    given = {id(each) for each in arguments_of(agent).values() if isinstance(each, FunctionType)}

    def keep(each: object) -> int:
        kept.append(each)
        return len(kept) - 1

    class Writer(pickle.Pickler):
        def reducer_override(self, each: Any) -> Any:
            if each is _kept:
                return NotImplemented
            if is_code(each) or is_shared(each) or id(each) in given:
                return _kept, (keep(each),)
            if isinstance(each, FunctionType):
                own = (cells.setdefault(id(cell), CellType()) for cell in each.__closure__ or ())
                blank = function_like(each, own)
                return _kept, (keep(blank),), held_by(each), None, None, fill_function
            return NotImplemented

    class Reader(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return kept.__getitem__ if found is _kept else found

    try:
        Writer(buffer, pickle.HIGHEST_PROTOCOL).dump(thing)
    except (TypeError, AttributeError, RecursionError, pickle.PicklingError) as fault:
        raise SettingError(
            f"{agent!r} is copied for each run and each grade, but cannot be ({fault}); keep that "
            "part outside the agent, or leave it out in __getstate__"
        ) from None
    return Reader(io.BytesIO(buffer.getbuffer())).load()


def _kept(position: int) -> Any:
    """Stands in the pickle for a look-up among the things that are not copied."""


def function_like(function: Any, cells: Iterable[CellType], code: Any = None) -> FunctionType:
    return FunctionType(code or function.__code__, function.__globals__, closure=tuple(cells))


def held_by(function: FunctionType) -> tuple[Any, ...]:
    """Its defaults, its attributes, and its closure's values by position."""
    values = {}
    for at, cell in enumerate(function.__closure__ or ()):
        with suppress(ValueError):  # The variable has no value yet.
            values[at] = cell.cell_contents
    return function.__defaults__, function.__kwdefaults__, vars(function), values


def fill_function(function: Any, held: tuple[Any, ...]) -> None:
    function.__defaults__, function.__kwdefaults__, attributes, values = held
    vars(function).update(attributes)
    for at, value in values.items():
        function.__closure__[at].cell_contents = value
