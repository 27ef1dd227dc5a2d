"""Which library calls may be made once and remembered: those that only read their arguments."""

import collections
import enum
import fractions
import functools
import operator
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.base.ownership import is_users_code
from bellmark.compile.partial.values import NUMBERS, is_generated, kind_of

_BUILT_IN = """abs all any ascii bin bool bytes callable chr complex dict divmod float format
    frozenset getattr hasattr hex int isinstance issubclass len list max min oct ord pow range repr
    reversed round set slice sorted str sum tuple type"""
_OPERATORS = """abs add and_ contains countOf eq floordiv ge getitem gt index indexOf invert le
    lshift lt matmul mod mul ne neg not_ or_ pos pow rshift sub truediv truth xor"""
_FUNCTIONS = {
    "builtins": set(_BUILT_IN.split()),
    "_operator": set(_OPERATORS.split()),
    "_bisect": {"bisect_left", "bisect_right"},
    "_heapq": {"nlargest", "nsmallest"},
    "heapq": {"nlargest", "nsmallest"},
    "operator": {"itemgetter", "attrgetter"},
    "collections": {"Counter", "OrderedDict"},
    "itertools": {"product", "permutations", "combinations", "combinations_with_replacement"},
}
_LIBRARIES = (
    *("math", "cmath", "fractions", "statistics", "numpy"),
    *("scipy.stats", "scipy.special", "scipy.interpolate", "scipy.linalg"),
)
# Parts of the names of those libraries' functions that draw, read, write or set something.
_IMPURE = """random rvs sample seed bootstrap permutation monte_carlo qmc vectorize frompyfunc empty
    ndarray save load file txt fromregex memmap dump seterr setbuf setflags set_ errstate
    printoptions resize datetime nditer"""
_READING = """all any argmax argmin argsort astype clip copy count cumprod cumsum difference dot
    elements flatten get index intersection isdisjoint issubset issuperset item items keys max mean
    min most_common nonzero prod ravel reshape round searchsorted squeeze std sum
    symmetric_difference take toarray tobytes tolist total transpose union values var"""
_CONTAINERS = "builtins", "collections", "numpy", "pandas", "scipy.sparse"
_VALUES = str, bytes, int, float, complex, tuple, frozenset, range, np.generic, fractions.Fraction
_PLAIN = NUMBERS | {str, frozenset}
_HARMLESS = "init new post_init repr str hash eq setattr delattr getnewargs getstate setstate "
_HARMLESS += "replace annotate annotate_func call"
_CACHED = type(functools.cache(len))


def is_pure(function: Any) -> bool:
    """Whether it is a library's, and is known to be pure. The user vouches for what they cache."""
    if isinstance(function, _CACHED | operator.itemgetter | enum.EnumMeta):
        return True
    if isinstance(function, np.vectorize):  # It takes its function's name.
        return False
    if isinstance(function, np.ufunc):
        return "vectorized" not in function.__name__
    name = getattr(function, "__name__", type(function).__name__.replace("rv_sample", "discrete"))
    owner = getattr(function, "__objclass__", getattr(function, "__self__", None))
    if owner is not None and not isinstance(owner, ModuleType):
        return is_pure_method(owner if isinstance(owner, type) else type(owner), name)
    module = str(getattr(function, "__module__", None))
    return name in _FUNCTIONS.get(module, ()) or _is_library(module, name)


def is_pure_method(kind: type, name: str) -> bool:
    """The same for a method that the class has from a library."""
    owner = next((base for base in kind.__mro__ if name in vars(base)), kind)
    if issubclass(owner, _VALUES) and not is_users_code(owner):
        return name != "tofile"
    if name in _READING.split():
        return _is_within(owner.__module__, _CONTAINERS) or _is_library(owner.__module__, name)
    return not _is_within(owner.__module__, ("numpy",)) and _is_library(owner.__module__, name)


def _is_library(module: str, name: str) -> bool:
    return _is_within(module, _LIBRARIES) and not any(
        part in name.lower() or part in module for part in _IMPURE.split()
    )


def _is_within(module: str, packages: tuple[str, ...]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def vetted(argument: Any) -> Any:
    """An argument as a library may be given it. Refuse one through which it could do anything."""
    if type(argument) in _PLAIN:
        return argument
    if isinstance(argument, np.ndarray) and argument.flags.writeable:
        argument = argument.view()
        argument.flags.writeable = False
    elif callable(argument) and not isinstance(argument, type):
        if not is_pure(argument):
            raise CompileError("it passes a function to a library")
    else:
        vet_class(kind_of(argument))
    return argument


def vet_class(kind: Any) -> None:
    if fault := _fault_of(kind):
        raise CompileError(fault)


@functools.lru_cache(1024)
def _fault_of(kind: type) -> str | None:
    if issubclass(kind, Iterator):
        return "it uses up an iterator from outside itself"
    harmless = {f"__{name}__" for name in _HARMLESS.split()}
    for base in filter(is_users_code, kind.__mro__):
        for name, member in vars(base).items():
            is_special = name.startswith("__") and name.endswith("__") and name not in harmless
            if is_special and isinstance(member, FunctionType) and not is_generated(member):
                return f"it relies on {base.__name__}.{name}"
    return None


def users_method(value: Any, name: str) -> FunctionType | None:
    """The method of this name, if the user wrote it."""
    method = getattr(kind_of(value), name, None)
    return method if isinstance(method, FunctionType) and is_users_code(method) else None


def item(container: Any, key: Any) -> Any:
    """``container[key]``, unless that would add to the container."""
    if isinstance(container, collections.defaultdict) and key not in container:
        raise CompileError("it adds to a defaultdict outside itself")
    return container[key]
