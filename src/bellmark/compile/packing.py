"""Carry a user's arrays, lists and nested tuples through lean kernels as flat tuples of numbers.

Compiled code can index a mixed tuple only with constants, so the converters are written out as
source text, from an example value.
"""

import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.compile import jit
from bellmark.compile.internals import types

_KINDS = bool, int, float  # Each can hold the ones before it.


def is_numeric(value: Any) -> bool:
    """Whether this is a number, or is made of nothing else."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuf"
    if isinstance(value, tuple | list):
        return all(map(is_numeric, value))
    return isinstance(value, numbers.Real | np.bool_)


def flatten(value: Any) -> list[Any]:
    """The numbers in a value, in order."""
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    if isinstance(value, tuple | list):
        return [number for member in value for number in flatten(member)]
    return [value]


def refilled(example: Any, flat: Sequence[Any]) -> Any:
    """The reverse of `flatten`: a value of the example's form and types, with these numbers."""
    if len(flat) != len(flatten(example)) or not is_numeric(np.array(flat)):
        raise ValueError("the problem's state has another form")
    rest = iter(flat)

    def like(part: Any) -> Any:
        if isinstance(part, tuple | list):
            return getattr(part, "_make", type(part))(map(like, part))
        given = np.array([next(rest) for _ in flatten(part)]).reshape(np.shape(part))
        typed = given.astype(np.asarray(part).dtype)
        if not np.array_equal(typed, given, equal_nan=True):
            if jit.ENABLED:  # Uncompiled, a number that began whole need not stay so.
                raise ValueError("the problem's state holds other kinds of number")
            typed = given
        if isinstance(part, np.ndarray):
            return typed
        return typed[()] if isinstance(part, np.generic) else typed.item()

    return like(example)


def widened(example: Any, other: Any) -> Any:
    """The example, with its numbers made wide enough to hold those of a Numba type too."""
    if isinstance(example, tuple):
        members = other if isinstance(other, types.BaseTuple) else [other] * len(example)
        return getattr(example, "_make", tuple)(map(widened, example, members))
    kind = max(*map(_kind, flatten(example)), *_kinds_in(other), bool, key=_KINDS.index)
    if isinstance(example, np.ndarray):
        given = np.dtype(str(other.dtype)) if isinstance(other, types.Array) else kind
        return example.astype(np.result_type(example.dtype, given))
    return np.array(example, kind).tolist()


def packer(example: Any, role: str, kind: type | None = None) -> Callable[[Any], Any]:
    """A function from values shaped like the example to flat tuples, all of `kind` if given."""
    checks = " or ".join(_misfits(example, "value")) or "False"
    members = [
        f"{(kind or _kind(number)).__name__}({path}), "
        for path, number in zip(_paths(example, "value"), flatten(example), strict=True)
    ]
    fault = f"{role} changed its size; it must always hold {len(members)} numbers"
    body = f"if {checks}: raise ModelError({fault!r})\n return ({''.join(members)})"
    return _function(body, {"ModelError": ModelError})


def unpacker(example: Any) -> Callable[[Any], Any]:
    """The reverse of `packer`."""
    scope: dict[str, Any] = {"np": np}
    numbers = (f"value[{position}]" for position in range(len(flatten(example))))

    def spell(part: Any) -> str:
        if isinstance(part, np.ndarray):
            members = "".join(f"{next(numbers)}, " for _ in part.flat)
            flat = f"np.array(({members}), np.{part.dtype.type.__name__})"
            return flat if part.ndim == 1 else f"{flat}.reshape({part.shape})"
        if not isinstance(part, tuple | list):
            return next(numbers)
        members = "".join(f"{spell(member)}, " for member in part)
        if hasattr(part, "_make"):
            scope[name := f"Named{len(scope)}"] = type(part)
            return f"{name}({members})"
        return f"[{members}]" if isinstance(part, list) else f"({members})"

    return _function(f"return {spell(example)}", scope)


def _paths(part: Any, path: str) -> Iterator[str]:
    if np.iterable(part):
        for position, member in enumerate(part):
            yield from _paths(member, f"{path}[{position}]")
    else:
        yield path


def _misfits(part: Any, path: str) -> Iterator[str]:
    if np.iterable(part):
        yield f"len({path}) != {len(list(part))}"
        for position, member in enumerate(part):
            yield from _misfits(member, f"{path}[{position}]")


def _kind(number: Any) -> type:
    if isinstance(number, bool | np.bool_):
        return bool
    return int if isinstance(number, numbers.Integral) else float


def _kinds_in(numba_type: Any) -> list[type]:
    if isinstance(numba_type, types.BaseTuple):
        return [kind for member in numba_type for kind in _kinds_in(member)]
    if hasattr(numba_type, "dtype"):
        return _kinds_in(numba_type.dtype)
    if isinstance(numba_type, types.Boolean):
        return [bool]
    return [int if isinstance(numba_type, types.Integer) else float]


def _function(body: str, scope: dict[str, Any]) -> Callable[[Any], Any]:
    scope["__name__"] = "generated"
    exec(f"def convert(value):\n {body}", scope)
    return scope["convert"]
