"""Rules for numbers. Python or NumPy says what type a result has, by doing the sum on ones."""

import enum
import functools
import math
import operator
from typing import Any

import numpy as np

from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.rules import rule
from bellmark.compile.partial.trace import Trace
from bellmark.compile.partial.ufuncs import loop_of
from bellmark.compile.partial.values import (
    NUMBERS,
    TRUTHS,
    WHOLES,
    Call,
    Variable,
    is_constant,
    kind_of,
)

# The instruction for a whole result, and the one for a float.
_BINARY: dict[Any, tuple[int | None, int | None]] = {
    operator.add: (op.WHOLE_ADD, op.ADD),
    operator.sub: (op.WHOLE_SUBTRACT, op.SUBTRACT),
    operator.mul: (op.WHOLE_MULTIPLY, op.MULTIPLY),
    operator.truediv: (None, op.DIVIDE),
    operator.floordiv: (op.WHOLE_QUOTIENT, op.QUOTIENT),
    operator.mod: (op.WHOLE_REMAINDER, op.REMAINDER),
}
_LOGICAL = {operator.and_: op.AND, operator.or_: op.OR, operator.xor: op.XOR}
_LOGICAL |= {operator.lt: op.LESS, operator.le: op.AT_MOST, operator.eq: op.EQUAL}
_LOGICAL |= {operator.ne: op.UNEQUAL}
_MIRRORED = {operator.gt: operator.lt, operator.ge: operator.le}
_OF_FLOATS = {math.log: op.LOG, math.exp: op.EXP, math.sqrt: op.ROOT, math.sin: op.SINE}
_OF_FLOATS |= {math.cos: op.COSINE, math.fabs: op.ABSOLUTE}
_TO_WHOLE: dict[Any, int] = {int: op.TRUNCATE, np.int64: op.TRUNCATE, math.trunc: op.TRUNCATE}
_TO_WHOLE |= {math.floor: op.FLOOR, round: op.ROUND}
_OF_WHOLES: dict[Any, Any] = {np.minimum: min, np.maximum: max, np.absolute: abs}
_OF_WHOLES |= {np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul}
OPERATORS = (*_BINARY, *_LOGICAL, *_MIRRORED)


def apply(trace: Trace, function: Any, *numbers: Any) -> Any:
    """One of `OPERATORS` on numbers, whether or not they are constants."""
    result = _binary(trace, function, *numbers)
    return trace.ask(function, *numbers) if result is NotImplemented else result


def result_kind(function: Any, *values: Any) -> type | None:
    """The kind of a function of numbers that are not all constants; otherwise None."""
    kinds = tuple(map(kind_of, values))
    if NUMBERS.issuperset(kinds) and Variable in map(type, values):
        return _kind_on_ones(function, kinds)
    return None


def cast(value: Any, kind: type) -> Any:
    """A number as another kind that holds it exactly."""
    return Variable(value.register, kind) if type(value) is Variable else kind(value)


def is_singleton(kind: Any) -> bool:
    """Whether two objects of this kind are equal only if they are one."""
    is_enum = enum.Enum in kind.__mro__ and enum.Flag not in kind.__mro__
    return kind is type(None) or (is_enum and kind.__eq__ is object.__eq__)


@functools.cache
def _kind_on_ones(function: Any, kinds: tuple[type, ...]) -> type | None:
    try:
        with np.errstate(all="ignore"):
            kind = type(function(*(kind(1) for kind in kinds)))
    except (TypeError, ValueError):
        return None
    return kind if kind in NUMBERS else None


@rule(*OPERATORS)
def _binary(trace: Trace, function: Any, x: Any, y: Any) -> Any:
    if (kind := result_kind(function, x, y)) is None:
        return NotImplemented
    if function in _MIRRORED:
        return trace.calculate(_LOGICAL[_MIRRORED[function]], kind, y, x)
    if function in _LOGICAL:
        return trace.calculate(_LOGICAL[function], kind, x, y)
    if kind in TRUTHS:  # NumPy adds and multiplies its truth values as sets.
        return trace.calculate(op.OR if function is operator.add else op.AND, kind, x, y)
    for kept, other in (x, y), (y, x):
        is_neutral = type(other) is not Variable and (function, other) in _neutral(kind)
        if is_neutral:
            return cast(kept, kind)
    return trace.calculate(_BINARY[function][kind not in WHOLES], kind, x, y)  # type: ignore[arg-type]


def _neutral(kind: type) -> list[tuple[Any, int]]:
    return [(operator.mul, 1), *[(operator.add, 0)] * (kind in WHOLES)]  # 0 + -0.0 is not -0.0.


@rule(operator.pow, pow, math.pow)
def _power(trace: Trace, function: Any, x: Any, y: Any) -> Any:
    if (kind := result_kind(function, x, y)) is None:
        return NotImplemented
    if kind in WHOLES:
        if trace.decide(apply(trace, operator.ge, y, 0)):
            return trace.calculate(op.WHOLE_POWER, kind, x, y)
        return trace.calculate(op.POWER, float, x, y) if kind is int else NotImplemented
    kinds = {kind_of(x), kind_of(y)}
    if kind is np.float64 and np.float64 not in kinds:  # NumPy treats these as arrays.
        return NotImplemented
    return trace.calculate(op.POWER, kind, x, y)


@rule(operator.lshift, operator.rshift)
def _shift(trace: Trace, function: Any, x: Any, y: Any) -> Any:
    if (kind := result_kind(function, x, y)) is None:
        return NotImplemented
    operation = op.WHOLE_MULTIPLY if function is operator.lshift else op.WHOLE_QUOTIENT
    is_small = type(y) is not Variable and 0 <= y < 53
    scale = 2 ** int(y) if is_small else trace.calculate(op.WHOLE_POWER, int, 2, y)
    return trace.calculate(operation, kind, x, scale)


@rule(operator.neg, operator.pos, operator.invert, abs, math.ceil)
def _unary(trace: Trace, function: Any, x: Any) -> Any:
    if (kind := result_kind(function, x)) is None:
        return NotImplemented
    if function is abs:
        return trace.calculate(op.ABSOLUTE, kind, x)
    if function is operator.pos:
        return cast(x, kind)
    if function is operator.invert:
        return trace.calculate(op.WHOLE_SUBTRACT, kind, 1 if kind in TRUTHS else -1, x)
    if function is math.ceil:
        x = trace.calculate(op.FLOOR, kind, trace.calculate(op.MULTIPLY, float, x, -1))
    return trace.calculate(op.WHOLE_MULTIPLY if kind in WHOLES else op.MULTIPLY, kind, x, -1)


@rule(*_OF_FLOATS, *_TO_WHOLE, float, np.float64, operator.index, np.generic.item)
def _converted(trace: Trace, function: Any, x: Any) -> Any:
    if (kind := result_kind(function, x)) is None:
        return NotImplemented
    if function in _OF_FLOATS:
        return trace.calculate(_OF_FLOATS[function], kind, x)
    if function in _TO_WHOLE and x.kind not in WHOLES:
        return trace.calculate(_TO_WHOLE[function], kind, x)
    return cast(x, kind)


@rule(bool, operator.truth, operator.not_)
def _truth(trace: Trace, function: Any, x: Any) -> Any:
    if kind_of(x) not in NUMBERS:
        return NotImplemented
    if function is not operator.not_ and kind_of(x) in TRUTHS:
        return cast(x, bool)
    if type(x) is not Variable:
        return function(x)
    return trace.calculate(op.EQUAL if function is operator.not_ else op.UNEQUAL, bool, x, 0)


@rule(min, max)
def _extreme(trace: Trace, function: Any, x: Any, y: Any) -> Any:
    if result_kind(function, x, y) is None:
        return trace.ask(function, x, y) if is_constant((x, y)) else NotImplemented
    if kind_of(x) is kind_of(y):
        return trace.calculate(op.LESSER if function is min else op.GREATER, kind_of(x), x, y)
    beats = operator.lt if function is min else operator.gt
    return y if trace.decide(apply(trace, beats, y, x)) else x


@rule(math.log, divmod)
def _in_two_steps(trace: Trace, function: Any, x: Any, y: Any) -> Any:
    if result_kind(operator.truediv, x, y) is None:
        return NotImplemented
    if function is divmod:
        return apply(trace, operator.floordiv, x, y), apply(trace, operator.mod, x, y)
    logarithms = (trace.calculate(op.LOG, float, number) for number in (x, y))
    return trace.calculate(op.DIVIDE, float, *logarithms)


@rule(round, np.round, np.around)
def _rounded(trace: Trace, function: Any, x: Any, digits: Any = 0) -> Any:
    """NumPy rounds x times a power of ten. Python's exact rounding agrees, except near a tie."""
    kind = result_kind(function, x, digits)
    if kind not in (float, np.float64) or not 0 <= (digits := trace.pin(digits)) < 16:
        return NotImplemented
    scaled = trace.calculate(op.MULTIPLY, float, x, 10.0**digits)
    size = trace.calculate(op.ABSOLUTE, float, scaled)
    if not trace.decide(trace.calculate(op.LESS, bool, size, 2.0**40)):
        return NotImplemented
    whole = trace.calculate(op.ROUND, float, scaled)
    miss = trace.calculate(op.ABSOLUTE, float, trace.calculate(op.SUBTRACT, float, whole, scaled))
    if kind is float and not trace.decide(trace.calculate(op.LESS, bool, miss, 0.4995)):
        return NotImplemented
    if not trace.decide(whole):
        return trace.calculate(op.MULTIPLY, kind, x, 0.0)  # It keeps its sign.
    return trace.calculate(op.DIVIDE, kind, whole, 10.0**digits)


@rule(np.ufunc)
def _ufunc(trace: Trace, function: Any, *numbers: Any) -> Any:
    kind = result_kind(function, *numbers) if len(numbers) == function.nin else None
    if kind is np.int64 and function in _OF_WHOLES:
        return Call(_OF_WHOLES[function], tuple(cast(number, kind) for number in numbers))
    # With whole arguments, SciPy may pick another loop.
    is_sure = getattr(np, function.__name__, None) is function or WHOLES.isdisjoint(
        map(kind_of, numbers)
    )
    if kind is np.float64 and is_sure and (loop := loop_of(function)):
        return trace.calculate_from(op.UFUNC, kind, (*loop.addresses, *numbers))
    return NotImplemented


@rule(np.clip)
def _clipped(trace: Trace, x: Any, low: Any, high: Any) -> Any:
    if (kind := result_kind(np.clip, x, low, high)) is None:
        return NotImplemented
    for number in () if kind in WHOLES else (x, low, high):
        if trace.decide(apply(trace, operator.ne, number, number)):
            return NotImplemented
    result = trace.calculate(op.LESSER, kind, trace.calculate(op.GREATER, kind, x, low), high)
    if kind in WHOLES or trace.decide(result):
        return result
    # The sign of a zero is NumPy's to choose. It is the same for every x below the range.
    is_below = trace.decide(apply(trace, operator.lt, x, low))
    return trace.ask(np.clip, -math.inf if is_below and kind_of(x) not in WHOLES else x, low, high)
