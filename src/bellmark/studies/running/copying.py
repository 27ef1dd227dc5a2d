"""Give each run its own copy of an environment, and of all that refers to it.

`copy.deepcopy` leaves functions as they are. A reward wrapper or an action mask that refers to the
environment would then read the original, which never moves.
"""

import copy
import io
import pickle
from types import CellType, FunctionType, ModuleType
from typing import Any

from numba.extending import is_jitted

from bellmark.base.errors import ModelError
from bellmark.base.ownership import is_users_code
from bellmark.models.problem import is_environment
from bellmark.studies.running.pickling import WholePickler, can_pickle
from bellmark.studies.running.references import References, globals_of, held_by, operations, walk

UNCOPYABLE = (
    "each run needs its own environment, and this one cannot be copied ({}); "
    "pass a function that makes a new one"
)


class Copies:
    """Call it for a new copy of an environment, as that stood when this was made.

    The `companions` are copied along with it, as far as they refer to it.
    """

    def __init__(self, env: object, companions: object = None) -> None:
        try:
            graph, file = References(env, companions), io.BytesIO()
            self._own, copied = _to_copy(graph, env)
            pickler = _SharingPickler(file, graph, copied)
            pickler.dump((env, companions))
        except Exception as fault:
            raise ModelError(UNCOPYABLE.format(fault)) from None
        self._pickle, self._shared, self.is_whole = (
            file.getvalue(),
            pickler.shared,
            pickler.is_whole,
        )

    def __call__(self) -> Any:
        return self.with_companions()[0]

    def with_companions(self) -> tuple[Any, Any]:
        unpickler = _SharingUnpickler(io.BytesIO(self._pickle))
        unpickler.shared = self._shared
        return unpickler.load()

    def is_referred_to_by(self, value: object) -> bool:
        return not self._own.isdisjoint(References(value).objects)


def _to_copy(graph: References, env: object) -> tuple[set[int], set[int]]:
    """The ids of the environment's own changeable parts, and of all that has to be copied."""
    held = walk([env], held_by, _may_hold_state)
    bound = walk(filter(is_environment, held.values()), graph.parents)
    for value in bound.values():
        if isinstance(value, ModuleType) or _is_wrapped_code(value):
            raise ValueError(f"code refers to it by way of {value.__name__}")
    # Other classes and modules stay as they are, and so does all that they refer to.
    fixed = [each for each in graph.users(type | ModuleType) if id(each) not in bound]
    members = [v for each in fixed for name, v in vars(each).items() if name != "__init__"]
    members += filter(_is_wrapped_code, graph.objects.values())
    shared = walk(
        members, graph.children, lambda v: id(v) in graph.objects and not isinstance(v, type)
    )
    own = {
        key: value
        for key, value in held.items()
        if key not in shared
        and not isinstance(value, tuple | frozenset | FunctionType)
        and type(value) is not object  # That is a sentinel, which is compared by identity.
    }

    def can_change(value: object) -> bool:
        return id(value) in bound or not (_is_fixed(value) or id(value) in shared)

    return set(own), set(walk(own.values(), graph.parents, can_change))


def _may_hold_state(value: object) -> bool:
    if isinstance(value, FunctionType):
        return is_users_code(value) or "<locals>" in value.__qualname__
    return not _is_fixed(value)


def _is_fixed(value: object) -> bool:
    return isinstance(value, type | ModuleType) or _is_wrapped_code(value)


def _is_wrapped_code(value: object) -> bool:
    """Compiled or cached functions, which cannot be copied."""
    return is_jitted(value) or hasattr(type(value), "cache_info")


class _SharingPickler(WholePickler):
    """What is not to be copied goes into `shared`, and the pickle holds its place there."""

    def __init__(self, file: io.BytesIO, graph: References, copied: set[int]) -> None:
        super().__init__(file)
        self.shared: list[object] = []
        self._graph, self._copied = graph, copied

    def persistent_id(self, value: object) -> int | None:
        is_known = id(value) in self._graph.objects or isinstance(value, FunctionType)
        if id(value) in self._copied or not (is_known or _is_fixed(value)):
            return None
        self.shared.append(value)
        return len(self.shared) - 1

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            automatic = "__dict__", "__weakref__", "_abc_impl"
            members = {name: each for name, each in vars(value).items() if name not in automatic}
            arguments = value.__name__, value.__bases__, {"__qualname__": value.__qualname__}
            return type(value), arguments, members, None, None, _set_attributes
        if is_users_code(type(value)) and hasattr(value, "__deepcopy__") and not can_pickle(value):
            self.is_whole = False
            return lambda: copy.deepcopy(value), ()
        return super().reducer_override(value)

    def _function(self, function: FunctionType) -> Any:
        named = globals_of(function) if is_users_code(function) else {}
        rebound = {name: value for name, value in named.items() if id(value) in self._copied}
        for other in self._graph.users(FunctionType) if rebound else ():
            for operation, name in operations(other.__code__):
                if operation == "STORE_GLOBAL" and name in named:
                    raise ValueError(f"{function.__name__} uses it with the global variable {name}")
        names = "__defaults__", "__kwdefaults__", "__dict__", "__qualname__"
        state = rebound, {name: getattr(function, name) for name in names}
        has_own_globals = bool(rebound)

        def new(cells: tuple[CellType, ...] | None) -> FunctionType:
            scope = dict(function.__globals__) if has_own_globals else function.__globals__
            return FunctionType(function.__code__, scope, function.__name__, None, cells)

        return new, (function.__closure__,), state, None, None, _fill_function


class _SharingUnpickler(pickle.Unpickler):
    shared: list[object]

    def persistent_load(self, place: int) -> object:
        return self.shared[place]


def _fill_function(function: FunctionType, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    function.__globals__.update(state[0])
    _set_attributes(function, state[1])


def _set_attributes(value: object, attributes: dict[str, Any]) -> None:
    for name, each in attributes.items():
        setattr(value, name, each)
