"""Give each run its own copy of an environment, and of all that refers to it.

`copy.deepcopy` leaves functions as they are. A reward wrapper or an action mask that refers to the
environment would then read the original, which never moves.
"""

import copy
import io
import pickle
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

from numba.extending import is_jitted

from bellmark.base.errors import ModelError
from bellmark.models.problem import is_environment
from bellmark.studies.running.pickling import WholePickler, can_pickle
from bellmark.studies.running.references import (
    PLAIN,
    References,
    globals_of,
    is_users_code,
    parts_of,
)


class Copies:
    """Call it for a new copy of an environment, as that stood when this was made.

    Args:
        env: The original.
        companions: Values that are copied along with it, if they refer to it.
    """

    def __init__(self, env: Any, companions: Any = None) -> None:
        try:
            graph, file = References(env, companions), io.BytesIO()
            self._own, copied = _to_copy(graph, env)
            copier = _Copier(file, graph, copied)
            copier.dump((env, companions))
            self._pickle, self._shared = file.getvalue(), copier.shared
            self.is_whole: bool = copier.is_whole
        except Exception as fault:
            raise uncopyable(fault) from None

    def __call__(self) -> Any:
        return self.with_companions()[0]

    def with_companions(self) -> tuple[Any, Any]:
        return _Loader(self._pickle, self._shared).load()

    def is_referred_to_by(self, value: Any) -> bool:
        return not self._own.isdisjoint(References(value).objects)


def uncopyable(cause: Exception | str) -> ModelError:
    return ModelError(
        f"each run needs its own environment, and this one cannot be copied ({cause}); "
        "pass a function that makes a new one"
    )


def _to_copy(graph: References, env: Any) -> tuple[set[int], set[int]]:
    """The ids of the environment's own changeable parts, and of all that has to be copied."""
    held = _held(env)
    bound = graph.above([key for key in held if is_environment(held[key])], lambda _: True)
    for value in map(graph.objects.__getitem__, bound):
        if isinstance(value, ModuleType) or _is_wrapped_code(value):
            raise ValueError(f"code refers to it by way of {value.__name__}")
    # Other classes and modules stay as they are, and so does all that they refer to.
    fixed = [each for each in graph.users(type) + graph.users(ModuleType) if id(each) not in bound]
    members = [v for each in fixed for name, v in vars(each).items() if name != "__init__"]
    members += filter(_is_wrapped_code, graph.objects.values())
    shared = graph.below(map(id, members), lambda value: not isinstance(value, type))

    def can_change(value: Any) -> bool:
        is_fixed = isinstance(value, type | ModuleType) or _is_wrapped_code(value)
        return id(value) in bound or not (is_fixed or id(value) in shared)

    # A bare object is a sentinel, which is compared by identity.
    own = {
        key
        for key, value in held.items()
        if key not in shared
        and not isinstance(value, tuple | frozenset | FunctionType)
        and type(value) is not object
    }
    return own, graph.above(own, can_change)


def _held(env: Any) -> dict[int, Any]:
    """By id, what it holds in attributes, items and closures, and does not merely name."""
    held, waiting = {}, [env]
    while waiting:
        value = waiting.pop()
        is_closure = isinstance(value, FunctionType) and "<locals>" in value.__qualname__
        is_held = is_closure or (isinstance(value, FunctionType) and is_users_code(value))
        if id(value) not in held and (is_held or not (isinstance(value, PLAIN) or _is_code(value))):
            held[id(value)] = value
            waiting += parts_of(value)
    return held


def _is_code(value: Any) -> bool:
    return isinstance(value, type | ModuleType | FunctionType) or _is_wrapped_code(value)


def _is_wrapped_code(value: Any) -> bool:
    """Compiled or cached functions, which cannot be copied."""
    return is_jitted(value) or hasattr(type(value), "cache_info")


class _Original(NamedTuple):
    """Stands for the value itself, where its copy is otherwise meant."""

    value: Any


class _Copier(WholePickler):
    def __init__(self, file: io.BytesIO, graph: References, copied: set[int]) -> None:
        super().__init__(file)
        self.shared: list[Any] = []
        self._graph, self._copied = graph, copied

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, _Original):
            value = value.value
        elif id(value) in self._copied or not (id(value) in self._graph.objects or _is_code(value)):
            return None
        self.shared.append(value)
        return len(self.shared) - 1

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            members = {
                name: member
                for name, member in vars(value).items()
                if name not in ("__dict__", "__weakref__", "_abc_impl")
            }
            arguments = value.__name__, value.__bases__, {"__qualname__": value.__qualname__}
            return type(value), arguments, members, None, None, _set_attributes
        if is_users_code(type(value)) and hasattr(value, "__deepcopy__") and not can_pickle(value):
            self.is_whole = False
            return copy.deepcopy, (_Original(value),)
        return super().reducer_override(value)

    def _function(self, function: FunctionType) -> Any:
        named = globals_of(function) if is_users_code(function) else {}
        rebound = {name: value for name, value in named.items() if id(value) in self._copied}
        if rebound and (assigned := sorted(self._graph.assigned & named.keys())):
            raise ValueError(f"{function.__name__} uses it with the global variable {assigned[0]}")
        names = "__defaults__", "__kwdefaults__", "__dict__", "__qualname__"
        state = rebound, {name: getattr(function, name) for name in names}
        arguments = _Original(function), function.__closure__, bool(rebound)
        return _new_function, arguments, state, None, None, _fill_function


class _Loader(pickle.Unpickler):
    def __init__(self, pickled: bytes, shared: list[Any]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._shared = shared

    def persistent_load(self, at: int) -> Any:
        return self._shared[at]


def _new_function(
    original: FunctionType, cells: tuple[CellType, ...] | None, has_own_globals: bool
) -> FunctionType:
    scope = dict(original.__globals__) if has_own_globals else original.__globals__
    return FunctionType(original.__code__, scope, original.__name__, None, cells)


def _fill_function(function: FunctionType, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    function.__globals__.update(state[0])
    _set_attributes(function, state[1])


def _set_attributes(value: Any, attributes: dict[str, Any]) -> None:
    for name, each in attributes.items():
        setattr(value, name, each)
