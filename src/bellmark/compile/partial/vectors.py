"""Rules for short NumPy arrays that a function makes. Each member is a variable of its own."""

import functools
import operator
from typing import Any

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.arithmetic import OPERATORS, apply, cast
from bellmark.compile.partial.purity import item
from bellmark.compile.partial.rules import rule
from bellmark.compile.partial.sequences import INDICES, length_of, members_of, pinned_index
from bellmark.compile.partial.tables import numbers_in
from bellmark.compile.partial.trace import Trace
from bellmark.compile.partial.values import (
    NUMBERS,
    SHORT,
    TRUTHS,
    WHOLES,
    Call,
    List,
    Row,
    Variable,
    Vector,
    is_constant,
    is_tuple,
    kind_of,
)

_KINDS = np.bool_, np.int64, np.float64  # Each holds those before it.
_PYTHONS: dict[Any, type] = dict(zip(_KINDS, (bool, int, float), strict=True))
_MAKERS = {np.array, np.zeros, np.ones, np.full, np.arange, np.copy, np.zeros_like, np.ones_like}
_PAIRWISE = 8  # NumPy adds fewer floats than this in order.


def fresh(function: Any, result: Any) -> Any:
    """Let the function change a short array that a library has just made for it."""
    is_new = function in _MAKERS or getattr(function, "name", None) in ("copy", "astype")
    if is_new and _is_short(result) and result.flags.owndata:
        return Vector((result.dtype.type, False), result)
    return result


def _is_short(value: Any) -> bool:
    is_array = type(value) is np.ndarray and value.ndim == 1
    return is_array and value.size <= SHORT and value.dtype.type in _KINDS


def _vector(trace: Trace, value: Any) -> list[Any] | None:
    """The members of a short sequence of numbers as NumPy would hold them, or None."""
    is_sequence = is_tuple(value) or type(value) in (List, list, Vector) or _is_short(value)
    is_row = type(value) is Row or (type(value) is Variable and value.kind is np.ndarray)
    if is_row and value.kind is np.ndarray:
        is_sequence = _is_short_by_python(trace, value)
    if not is_sequence or not 0 < trace.pin(length_of(trace, value)) <= SHORT:
        return None
    members = members_of(trace, value)
    if not NUMBERS.issuperset(map(kind_of, members)):
        return None
    kind = _common_kind(members)
    return [cast(member, kind) for member in members]


def _is_short_by_python(trace: Trace, value: Any) -> bool:
    if type(value) is Row and (table := numbers_in(trace.program, trace.pin(value.parts[0]))):
        return len(table.shape) == len(value.parts)
    return trace.decide(trace.ask(_is_short, value))


def _common_kind(numbers: list[Any]) -> type:
    kinds = set(map(kind_of, numbers))
    return _KINDS[(not kinds <= TRUTHS) + (not kinds <= WHOLES)]


def _converted(trace: Trace, number: Any, kind: type) -> Any:
    if type(number) is not Variable:
        return kind(number)
    if kind is np.bool_:
        return trace.calculate(op.UNEQUAL, kind, number, 0)
    if kind is np.int64 and number.kind not in WHOLES:
        return trace.calculate(op.TRUNCATE, kind, number)
    return cast(number, kind)


def _made(members: list[Any]) -> Any:
    kinds = set(map(kind_of, members))
    return Vector((kinds.pop(), False), members) if kinds <= set(_KINDS) else NotImplemented


def _columns(trace: Trace, values: tuple[Any, ...]) -> list[tuple[Any, ...]] | None:
    """The operands of each member of a result, if the values broadcast to a short vector."""
    if is_constant(values) or not any(kind_of(v) not in NUMBERS for v in values):
        return None
    operands: list[Any] = []
    for value in values:
        if (members := [value] if kind_of(value) in NUMBERS else _vector(trace, value)) is None:
            return None
        operands.append(members)
    size = max(map(len, operands))
    if any(len(members) not in (1, size) for members in operands):
        return None
    return list(zip(*(members * (size // len(members)) for members in operands), strict=True))


@rule(np.array, np.asarray, np.copy, np.ndarray.copy, np.ndarray.astype)
def _array(trace: Trace, function: Any, value: Any, *kind: Any, **options: Any) -> Any:
    kinds = [*kind, *([options.pop("dtype")] if "dtype" in options else [])]
    is_shared = function is np.asarray and kind_of(value) is np.ndarray
    if is_shared and not (kinds or options):
        return value
    if is_shared or options or len(kinds) > 1 or (members := _vector(trace, value)) is None:
        return NotImplemented
    wanted = np.dtype(trace.pin(kinds[0])).type if kinds and kinds[0] is not None else None
    if wanted and wanted not in _KINDS:
        return NotImplemented
    return _made([_converted(trace, member, wanted) for member in members] if wanted else members)


@rule(*OPERATORS)
def _elementwise(trace: Trace, function: Any, x: Any, y: Any) -> Any:
    if np.ndarray not in (kind_of(x), kind_of(y)) or not (columns := _columns(trace, (x, y))):
        return NotImplemented
    return _made([apply(trace, function, *column) for column in columns])


@rule(operator.neg, operator.invert, abs)
def _each_member(trace: Trace, function: Any, value: Any) -> Any:
    return Call(_mapped, (function, value)) if type(value) is Vector else NotImplemented


def _mapped(function: Any, *vectors: Any) -> Any:
    return np.array(list(map(function, *vectors)))


@rule(np.ufunc, np.clip)
def _by_member(trace: Trace, function: Any, *values: Any) -> Any:
    """Only where a member's result cannot depend on how NumPy's loop is vectorised."""
    is_exact = function in (np.minimum, np.maximum, np.absolute, np.clip)
    if not is_exact or len(values) != getattr(function, "nin", 3):
        return NotImplemented
    if not (columns := _columns(trace, values)):
        return NotImplemented
    if _common_kind([x for column in columns for x in column]) is np.float64 and len(values) > 1:
        # Which of two zeros is the lesser may depend on it.
        for column in columns:
            zeros = [apply(trace, operator.eq, x, 0) for x in column[:2]]
            if function is np.clip or trace.decide(apply(trace, operator.and_, *zeros)):
                return NotImplemented
    return Call(_mapped, (function, *zip(*columns, strict=True)))


@rule(np.where)
def _where(trace: Trace, condition: Any, x: Any, y: Any) -> Any:
    if not (columns := _columns(trace, (condition, x, y))):
        return NotImplemented
    kind = _common_kind([number for column in columns for number in column[1:]])
    return _made([cast(x if trace.decide(test) else y, kind) for test, x, y in columns])


_REDUCTIONS = {
    getattr(owner, name): name
    for owner in (np, np.ndarray)
    for name in ("sum", "any", "all", "min", "max", "argmin", "argmax")
}


@rule(*_REDUCTIONS)
def _reduced(trace: Trace, function: Any, value: Any) -> Any:
    if is_constant(value) or type(value) is Variable or not (members := _vector(trace, value)):
        return NotImplemented
    name, kind = _REDUCTIONS[function], kind_of(members[0])
    if name == "sum":
        return _total(trace, members)
    if name in ("any", "all"):
        members, kind = [_converted(trace, member, np.bool_) for member in members], np.bool_
    elif kind is np.float64:  # NaN and the sign of zero need care.
        return NotImplemented
    operation = op.GREATER if name in ("any", "max", "argmax") else op.LESSER
    best = functools.reduce(functools.partial(trace.calculate, operation, kind), members)
    return Call(_position, (tuple(members), best)) if name.startswith("arg") else best


def _position(members: Any, wanted: Any) -> Any:
    return np.int64(members.index(wanted))


def _total(trace: Trace, members: list[Any]) -> Any:
    if kind_of(members[0]) is np.float64 and len(members) >= _PAIRWISE:
        return NotImplemented
    return functools.reduce(functools.partial(apply, trace, operator.add), members, np.int64(0))


@rule(np.dot, np.ndarray.dot, operator.matmul)
def _dot(trace: Trace, function: Any, x: Any, y: Any) -> Any:
    """BLAS adds in an order of its own, so only sums that need no rounding are compiled."""
    if function is operator.matmul and np.ndarray not in (kind_of(x), kind_of(y)):
        return NotImplemented
    if is_constant((x, y)) or not ((xs := _vector(trace, x)) and (ys := _vector(trace, y))):
        return NotImplemented
    if len(xs) != len(ys) or (kind := _common_kind(xs + ys)) is np.bool_:
        return NotImplemented
    scales = [_scale_to_whole(members) for members in (xs, ys)]
    if None in scales:
        return NotImplemented
    total = size = 0
    for one, other in zip(xs, ys, strict=True):
        term = trace.calculate(op.MULTIPLY, float, one, other)
        total = trace.calculate(op.ADD, float, total, term)
        size = trace.calculate(op.ADD, float, size, trace.calculate(op.ABSOLUTE, float, term))
    is_exact = trace.calculate(op.LESS, bool, size, op.MOST_WHOLE / scales[0] / scales[1])  # type: ignore[operator]
    if not trace.decide(is_exact) or (kind is np.float64 and not trace.decide(total)):
        return NotImplemented
    return cast(total, kind)


def _scale_to_whole(members: list[Any]) -> int | None:
    if kind_of(members[0]) in WHOLES:
        return 1
    return 1024 if is_constant(tuple(members)) and all(x * 1024 % 1 == 0 for x in members) else None


@rule(np.ndarray.tolist)
def _to_list(trace: Trace, value: Any) -> Any:
    if not (members := _vector(trace, value)):
        return NotImplemented
    return List(List.FIXED, [cast(member, _PYTHONS[kind_of(member)]) for member in members])


@rule(operator.getitem)
def _subscript(trace: Trace, vector: Any, index: Any) -> Any:
    if type(vector) is not Vector:
        return NotImplemented
    if kind_of(index) is not slice:
        return trace.ask(item, vector, index)
    members = vector.parts[pinned_index(trace, index)]
    vector.tag = vector.tag[0], True
    return Vector(vector.tag, members)


@rule(operator.setitem)
def _store(trace: Trace, vector: Any, index: Any, value: Any) -> Any:
    if type(vector) is not Vector or kind_of(index) not in (*INDICES, slice):
        return NotImplemented
    kind, is_shared = vector.tag
    if is_shared:
        raise CompileError("it changes an array that may share its memory with another")
    places = range(len(vector.parts))[pinned_index(trace, index)]
    is_one = kind_of(value) in NUMBERS
    places = [places] if isinstance(places, int) else places
    members = [value] * len(places) if is_one else _vector(trace, value)
    if members is None or len(members) != len(places) or not (is_one or kind_of(index) is slice):
        return NotImplemented
    for place, member in zip(places, [_converted(trace, x, kind) for x in members], strict=True):
        vector.parts[place] = member
    return None
