"""Python's arithmetic as machine code, with a check wherever 64 bits could give another answer."""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic

from bellmark.compile.internals import cgutils, llvm, types

_OVERFLOW = "an integer needs more than 64 bits"
_WITH_OVERFLOW = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}


class Value(NamedTuple):
    kind: Any  # Its Numba type.
    code: Any  # Its LLVM value.


class Arithmetic:
    """Emits operations. `require(condition, fault)` emits the refusal for when one fails."""

    def __init__(self, context: Any, builder: Any, require: Callable[[Any, str], None]) -> None:
        self.context, self.builder, self.require = context, builder, require

    def cast(self, value: Value, kind: Any) -> Any:
        return self.context.cast(self.builder, value.code, value.kind, kind)

    def call(self, function: Any, result: Any, *values: Value) -> Any:
        """Call a small Python function, compiled with Numba's own meaning."""
        signature = result(*(value.kind for value in values))
        codes = [value.code for value in values]
        return self.context.compile_internal(self.builder, function, signature, codes)

    def require_exact(self, value: Value, kind: Any) -> None:
        """That a cast to `kind` leaves the value, or each member of a tuple, as it is."""
        builder, (given, code) = self.builder, value
        if isinstance(given, types.BaseTuple) and isinstance(kind, types.BaseTuple):
            for position, (old, new) in enumerate(zip(given, kind, strict=False)):
                if (old := types.unliteral(old)) != new:
                    self.require_exact(Value(old, builder.extract_value(code, position)), new)
        elif isinstance(given, types.Integer) and isinstance(kind, types.Float):
            fault = "an integer beyond 2 ** 53 is held or compared as a float"
            self._require_between(value, -(2**53), 2**53, fault)
        elif isinstance(given, types.Integer | types.Float) and _is_whole(kind):
            self.require_fit(value, kind)
            if isinstance(given, types.Float):
                again = self.cast(Value(kind, self.cast(value, kind)), given)
                fault = "a float is put among integers; start them as floats"
                self.require(builder.fcmp_ordered("==", code, again), fault)

    def require_fit(self, value: Value, kind: Any) -> None:
        """That an integer type can hold the whole part of a number."""
        low, high = (0, 1) if kind == types.boolean else (kind.minval, kind.maxval)
        if isinstance(value.kind, types.Integer):
            self._require_between(value, low, high, f"an integer does not fit in {kind}")
        elif isinstance(value.kind, types.Float):
            code = self.cast(value, types.float64)
            above = self.builder.fcmp_ordered(">", code, code.type(float(low - 1)))
            below = self.builder.fcmp_ordered("<", code, code.type(float(high + 1)))
            fault = f"a float that is NaN, infinite or too large for {kind} is made an integer"
            self.require(self.builder.and_(above, below), fault)

    def _require_between(self, value: Value, low: int, high: int, fault: str) -> None:
        kind, code = value
        compare = self.builder.icmp_signed if kind.signed else self.builder.icmp_unsigned
        if low > kind.minval:
            self.require(compare(">=", code, code.type(low)), fault)
        if high < kind.maxval:
            self.require(compare("<=", code, code.type(high)), fault)

    def whole(self, function: Any, kind: Any, left: Value, right: Value) -> Any:
        """An operator on integers. None if Numba's own is right, once these checks pass."""
        for operand in left, right:
            self.require_exact(operand, kind)
        builder, a, b = self.builder, self.cast(left, kind), self.cast(right, kind)
        if function in _WITH_OVERFLOW:
            name = f"{'s' if kind.signed else 'u'}{_WITH_OVERFLOW[function]}_with_overflow"
            pair = getattr(builder, name)(a, b)
            self.require(builder.not_(builder.extract_value(pair, 1)), _OVERFLOW)
            return builder.extract_value(pair, 0)
        if function in (operator.lshift, operator.rshift):
            self._require_between(Value(kind, b), 0, 2**64, "a shift is negative")
            last = b.type(kind.bitwidth - 1)
            is_short = builder.icmp_unsigned("<=", b, last)
            b = builder.select(is_short, b, last)
            shift_right = builder.ashr if kind.signed else builder.lshr
            if function is operator.rshift:
                beyond = shift_right(shift_right(a, last), b.type(1))
                return builder.select(is_short, shift_right(a, b), beyond)
            shifted = builder.shl(a, b)
            is_whole = builder.icmp_unsigned("==", shift_right(shifted, b), a)
            self.require(builder.and_(is_short, is_whole), _OVERFLOW)
            return shifted
        if function is operator.pow:
            fault = "an integer has a negative power; write the base as a float, as in 2.0 ** k"
            self._require_between(Value(kind, b), 0, 2**64, fault)
            fits = self.call(_power_fits, types.boolean, Value(kind, a), Value(kind, b))
            self.require(fits, _OVERFLOW)
        elif function in (operator.floordiv, divmod) and kind.signed:
            is_usual = builder.icmp_signed("!=", a, a.type(kind.minval))
            self.require(builder.or_(is_usual, builder.icmp_signed("!=", b, b.type(-1))), _OVERFLOW)
        return None

    def power(self, base: Value, exponent: Value, is_square: bool) -> Any:
        """By the C library, as in Python. A square is one product, which is far quicker."""
        a, b = self.cast(base, types.float64), self.cast(exponent, types.float64)
        if is_square:
            result = self.builder.fmul(a, a)
        else:
            shape = llvm.FunctionType(a.type, [a.type, a.type])
            function = cgutils.get_or_insert_function(self.builder.module, shape, "pow")
            result = self.builder.call(function, [a, b])
            # Else LLVM swaps in exp2, sqrt and the like. llvmlite's own `add` lacks this name.
            set.add(result.attributes, "nobuiltin")
        self.require_defined(result, (base, exponent), "a power is complex or too large")
        return result

    def require_defined(self, result: Any, arguments: Iterable[Value], fault: str) -> None:
        """As `math` does: only NaN may give NaN, and only NaN or infinity may give infinity."""
        builder = self.builder
        with cgutils.if_unlikely(builder, builder.not_(self._is_finite(result))):
            is_infinite, is_excused = builder.fcmp_ordered("ord", result, result), cgutils.false_bit
            for code in (self.cast(argument, types.float64) for argument in arguments):
                passes_on = builder.and_(is_infinite, builder.not_(self._is_finite(code)))
                is_nan = builder.fcmp_unordered("uno", code, code)
                is_excused = builder.or_(is_excused, builder.or_(is_nan, passes_on))
            self.require(is_excused, fault)

    def _is_finite(self, code: Any) -> Any:
        size = self.builder.call(
            self.builder.module.declare_intrinsic("llvm.fabs", [code.type]), [code]
        )
        return self.builder.fcmp_ordered("<", size, code.type(math.inf))

    def extreme(self, function: Any, kind: Any, values: list[Value]) -> Any:
        """`min` or `max`, which in Python keep the first of two that NaN leaves unordered."""
        best, *others = (self.cast(value, kind) for value in values)
        for other in others:
            is_better = self.builder.fcmp_ordered("<" if function is min else ">", other, best)
            best = self.builder.select(is_better, other, best)
        return best

    def rounded(self, number: Value, digits: Value) -> Any:
        self._require_between(digits, -22, 22, "round() is asked for more than 22 digits")
        self.require_exact(number, types.float64)
        number = Value(types.float64, self.cast(number, types.float64))
        return self.call(_rounded, types.float64, number, digits)


def _is_whole(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Boolean)


def _power_fits(base: int, exponent: int) -> bool:
    return abs(float(base)) ** exponent < 9.2e18  # Just under 2 ** 63, to allow for rounding.


def _rounded(number: float, digits: int) -> float:
    """Python rounds the exact value, so what only looks like a tie once scaled is not one."""
    scale = 10.0 ** abs(digits)
    scaled = number * scale if digits >= 0 else number / scale
    if not abs(scaled) < 2.0**53:
        return number
    lost = _fused(number, scale, -scaled) if digits >= 0 else _fused(-scaled, scale, number)
    whole = np.rint(scaled)
    if abs(scaled - whole) == 0.5 and lost != 0:
        whole = math.copysign(scaled + math.copysign(0.5, lost), number)
    return whole / scale if digits >= 0 else whole * scale


@intrinsic  # type: ignore[untyped-decorator]
def _fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, rounded once."""
    return a(a, a, a), lambda _, builder, __, arguments: builder.fma(*arguments)
