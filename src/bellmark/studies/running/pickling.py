"""A pickler that loses nothing on which an environment's behaviour may depend."""

import io
import operator
import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import CellType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from bellmark.base.ownership import is_users_code, is_users_module
from bellmark.models.problem import is_environment

_GLOBAL_STREAM = operator.attrgetter("random.__self__")  # Of a module.


def dumps(value: object) -> bytes:
    WholePickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


@contextmanager
def users_modules_by_value() -> Iterator[None]:
    """A script's or a notebook's code travels anyway. So does that of the modules beside it."""
    registered = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    with ExitStack() as stack:
        for name in filter(is_users_module, sys.modules.keys() - registered):
            if getattr(module := sys.modules[name], "__name__", "") == name:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


class WholePickler(cloudpickle.Pickler):
    """Keeps what plain pickling drops or splits.

    That is: attributes that a class leaves out, as `EzPickle` does; a variable that two closures
    share; the tie between an array and a view of it; and the global random streams.

    Attributes:
        is_whole: False if an object had to be rebuilt by its own means, which may lose something.
    """

    is_whole = True

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CellType):
            with suppress(ValueError):  # It is empty.
                return _new_cell, (), (value.cell_contents,), None, None, _fill_cell
            return _new_cell, ()
        for module in random, np.random:
            if value is _GLOBAL_STREAM(module):
                return _GLOBAL_STREAM, (module,)
        if type(value) is np.ndarray and _is_small_view(value):
            offset = value.ctypes.data - value.base.ctypes.data  # type: ignore[union-attr]
            return np.ndarray, (value.shape, value.dtype, value.base, offset, value.strides)
        if _pickles_its_own_way(value):
            return self._with_all_attributes(value)
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            make, (*arguments, _), *rest = reduced  # Cloudpickle would give it cells of its own.
            return make, (*arguments, value.__closure__), *rest
        return reduced

    def _with_all_attributes(self, value: Any) -> Any:
        attributes = {name: each for name, each in vars(value).items() if can_pickle(each)}
        if len(attributes) == len(vars(value)):
            return object.__new__, (type(value),), (None, attributes), None, None, _restore
        self.is_whole = False
        make, arguments, *rest = value.__reduce_ex__(4)
        state = rest[0] if rest else None
        return make, arguments, (state, attributes), None, None, _restore


def _pickles_its_own_way(value: Any) -> bool:
    """Whether an environment or a user's object says for itself which attributes count."""
    kind: Any = type(value)
    hooks = "__getstate__", "__reduce__", "__reduce_ex__"
    return (
        kind.__new__ is object.__new__
        and any(getattr(kind, hook) is not getattr(object, hook) for hook in hooks)
        and (is_environment(value) or is_users_code(kind))
        and hasattr(value, "__dict__")
        and not any(vars(base).get("__slots__") for base in kind.__mro__)
    )


def can_pickle(value: Any) -> bool:
    try:
        _Tester(io.BytesIO()).dump(value)
    except Exception:
        return False
    return True


class _Tester(pickle.Pickler):
    """Passes over code, and over objects that get a test of their own."""

    def persistent_id(self, value: Any) -> int | None:
        is_code = isinstance(value, type | FunctionType | ModuleType)
        return 0 if is_code or _pickles_its_own_way(value) else None


def _is_small_view(array: Any) -> bool:
    """A view of a far larger array is not worth the larger's weight."""
    base = array.base
    return (
        type(base) is np.ndarray
        and base.flags.c_contiguous
        and not base.dtype.hasobject
        and array.flags.writeable
        and array.size > 0
        and base.nbytes <= max(2**24, 2 * array.nbytes)
    )


def _new_cell() -> CellType:
    return CellType()


def _fill_cell(cell: CellType, contents: tuple[Any]) -> None:
    cell.cell_contents = contents[0]


def _restore(value: Any, saved: tuple[Any, dict[str, Any]]) -> None:
    state, attributes = saved
    if state is not None:
        getattr(value, "__setstate__", vars(value).update)(state)
    vars(value).update(attributes)
