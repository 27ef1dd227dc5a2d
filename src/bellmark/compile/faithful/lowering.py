"""Turn a typed function into machine code, with a check at each step that could leave Python."""

import inspect
import math
import operator
from typing import Any

from bellmark.base.errors import CompileError
from bellmark.compile.faithful.arithmetic import Arithmetic, Value
from bellmark.compile.faithful.draws import DOMAINS
from bellmark.compile.faithful.rewriting import as_int, operation
from bellmark.compile.faithful.vetting import callee, operator_of, plain
from bellmark.compile.internals import Lower, cgutils, ir, types

_REMEDY = (
    "To run it as plain Python, pass compiled=False to the Simulator or set NUMBA_DISABLE_JIT=1."
)
_TRUNCATING = as_int, round, math.floor, math.ceil, math.trunc
_REAL = types.Integer, types.Float, types.Boolean


class CheckedLowering(Lower):
    @property
    def numbers(self) -> Arithmetic:
        return Arithmetic(self.context, self.builder, self._require)

    def _require(self, condition: Any, fault: str) -> None:
        place = f"{self.loc.filename}, line {self.loc.line}"
        with cgutils.if_unlikely(self.builder, self.builder.not_(condition)):
            self.return_exception(
                CompileError, (f"In compiled code ({place}), {fault}. {_REMEDY}",)
            )

    def _value(self, variable: Any) -> Value:
        kind = plain(self.typeof(variable.name))
        return Value(kind, self._cast_var(variable, kind))

    def _require_exact(self, variable: Any, kind: Any) -> None:
        given = types.unliteral(self.typeof(variable.name))
        if given != plain(kind) and isinstance(given, (*_REAL, types.BaseTuple)):
            self.numbers.require_exact(self._value(variable), plain(kind))

    def lower_assign(self, kind: Any, assignment: Any) -> Any:
        value = assignment.value
        if isinstance(value, ir.Var):  # Where paths meet, Numba picks one type for all.
            self._require_exact(value, kind)
        elif operation(value) == "cast":
            self._require_exact(value.value, kind)
        elif operation(value) == "build_list" and isinstance(kind, types.List):
            for member in value.items:
                self._require_exact(member, kind.dtype)
        result = super().lower_assign(kind, assignment)
        is_arithmetic = operation(value) in ("binop", "inplace_binop", "unary", "call")
        if is_arithmetic and isinstance(kind, types.Integer):  # NumPy's narrow integers wrap round.
            for narrow in sorted(self.metadata["numpy_types"][assignment.target.name], key=str):
                if isinstance(narrow, types.Integer):
                    self.numbers.require_fit(Value(plain(kind), result), narrow)
        return result

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        container = plain(self.typeof(target.name))
        if isinstance(container, types.DictType):
            self._require_exact(index, container.key_type)
            self._require_exact(value, container.value_type)
        elif isinstance(container, types.List):
            self._require_exact(value, container.dtype)
        elif isinstance(container, types.Array) and isinstance(container.dtype, types.Integer):
            self.numbers.require_fit(self._value(value), container.dtype)
        return super().lower_setitem(target, index, value, signature)

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        own = {
            "binop": self._binary,
            "inplace_binop": self._binary,
            "unary": self._unary,
            "call": self._call,
        }.get(expression.op)
        if own is not None:
            signature = self.fndesc.calltypes[expression]
            if (code := own(expression, signature)) is not None:
                return self.context.cast(self.builder, code, signature.return_type, kind)
        return super().lower_expr(kind, expression)

    # Each of these emits checks, and gives the result, or None if Numba's own code will do.

    def _unary(self, expression: Any, signature: Any) -> Any:
        if expression.fn is not operator.neg or not isinstance(
            signature.return_type, types.Integer
        ):
            return None
        return self._negated(self._value(expression.value), signature.return_type)

    def _negated(self, value: Value, kind: Any) -> Any:
        zero = Value(kind, self.context.get_constant(kind, 0))
        return self.numbers.whole(operator.sub, kind, zero, value)

    def _binary(self, expression: Any, signature: Any) -> Any:
        function, kind = operator_of(expression), signature.return_type
        operands = expression.lhs, expression.rhs
        if kind == types.boolean:
            for operand, wanted in zip(operands, signature.args, strict=True):
                self._require_exact(operand, wanted)
        if not isinstance(kind, types.Integer | types.Float):
            return None
        left, right = map(self._value, operands)
        if not (isinstance(left.kind, _REAL) and isinstance(right.kind, _REAL)):
            return None
        exponent = getattr(self.typeof(expression.rhs.name), "literal_value", None)
        is_square = function is operator.pow and exponent == 2
        if isinstance(kind, types.Integer):
            if is_square:
                function, right = operator.mul, left
            return self.numbers.whole(function, kind, left, right)
        if function is operator.pow and kind == types.float64:
            return self.numbers.power(left, right, is_square)
        return None

    def _call(self, call: Any, signature: Any) -> Any:
        called, kind = self.typeof(call.func.name), signature.return_type
        function, numbers = callee(called), self.numbers
        if isinstance(called, types.BoundFunction):
            return self._method(call, called, signature)
        if isinstance(called, types.NumberClass):
            function = as_int
        is_math = getattr(function, "__module__", None) == "math"
        if not (is_math or function in (*_TRUNCATING, abs, divmod, min, max)):
            return None
        values = self._arguments(call) + [self._value(variable) for _, variable in call.kws]
        if function in (min, max) and len(values) == 1:
            values = self._members(values[0])
        if not (values and all(isinstance(value.kind, _REAL) for value in values)):
            return None

        if function in (min, max):
            for value in values:
                numbers.require_exact(value, kind)
        elif function in _TRUNCATING and len(values) == 1 and values[0].kind == kind == types.int64:
            return values[0].code  # Numba would take it through a float.
        if isinstance(kind, types.Integer):
            if function in _TRUNCATING:
                numbers.require_fit(values[0], kind)
            elif function in (abs, math.gcd) and kind.signed:
                for value in values:
                    self._negated(value, kind)
        elif function is divmod and isinstance(kind.dtype, types.Integer):
            numbers.whole(divmod, kind.dtype, *values)
        elif kind == types.float64:
            return self._float_call(call, function, values, is_math)
        return None

    def _float_call(self, call: Any, function: Any, values: list[Value], is_math: bool) -> Any:
        numbers = self.numbers
        if function in (min, max):
            return numbers.extreme(function, types.float64, values)
        if function is round and not self.metadata["numpy_types"][call.args[0].name]:
            return numbers.rounded(*values)  # NumPy's floats round as Numba's do.
        if function is math.pow:
            return numbers.power(values[0], values[1], is_square=False)
        if not is_math:
            return None
        result = super().lower_expr(types.float64, call)
        fault = f"math.{function.__name__} is outside its domain, or overflows"
        numbers.require_defined(result, values, fault)
        return result

    def _method(self, call: Any, method: Any, signature: Any) -> None:
        name = callee(method)
        if isinstance(method.this, types.NumPyRandomGeneratorType):
            if name in DOMAINS:
                self._require_domain(call, name)
        elif isinstance(method.this, types.List | types.Set | types.DictType):
            for argument, wanted in zip(call.args, signature.args, strict=False):
                self._require_exact(argument, wanted)

    def _require_domain(self, call: Any, name: str) -> None:
        parameters = inspect.signature(DOMAINS[name]).parameters
        positional = (key for key, each in parameters.items() if each.kind != each.KEYWORD_ONLY)
        given = dict(zip(positional, self._arguments(call), strict=False))
        given |= {keyword: self._value(variable) for keyword, variable in call.kws}
        codes = [
            self.numbers.cast(given[keyword], types.float64)
            if keyword in given
            else self.context.get_constant(types.float64, parameter.default)
            for keyword, parameter in parameters.items()
        ]
        values = (Value(types.float64, code) for code in codes)
        is_valid = self.numbers.call(DOMAINS[name], types.boolean, *values)
        self._require(is_valid, f"rng.{name} is given a parameter that is invalid or extreme")

    def _arguments(self, call: Any) -> list[Value]:
        starred = self._members(self._value(call.vararg)) if call.vararg else []
        return [*map(self._value, call.args), *starred]

    def _members(self, value: Value) -> list[Value]:
        if not isinstance(value.kind, types.BaseTuple):
            return []
        codes = cgutils.unpack_tuple(self.builder, value.code, len(value.kind))
        return list(map(Value, map(types.unliteral, value.kind), codes))
