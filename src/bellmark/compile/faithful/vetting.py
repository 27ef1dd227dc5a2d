"""Refuse, once types are known, what no check at run time could make equal to Python.

Numba has one type for Python's numbers and NumPy's, whose arithmetic differs: ``True + True`` is
2, but True in NumPy. So each variable is traced to the NumPy types that it could have in Python.
"""

import operator
from collections import defaultdict
from typing import Any

import numpy as np

from bellmark.compile.faithful.rewriting import assignments, operation
from bellmark.compile.internals import errors, ir, types

NumpyTypes = defaultdict[str, set[Any]]

_PYTHON_TYPES = types.int64, types.float64, types.boolean
_READS = "getitem", "static_getitem", "getiter", "iternext", "pair_first", "exhaust_iter"
_GROWING = operator.add, operator.sub, operator.mul, operator.pow, operator.lshift


def vet(function: Any, typemap: Any) -> NumpyTypes:
    numpy_types = _trace(function, typemap)
    for assignment in assignments(function):
        if reason := _objection(assignment, typemap, numpy_types):
            raise errors.TypingError(reason, assignment.loc)
    return numpy_types


def plain(numba_type: Any) -> Any:
    """The type of a value that is not None, whatever constant it holds."""
    return types.unliteral(getattr(numba_type, "type", numba_type))


def callee(numba_type: Any) -> Any:
    """The function that has this type, or the name of the method."""
    key = getattr(numba_type, "typing_key", None)
    if isinstance(numba_type, types.BoundFunction):
        return key[1] if isinstance(key, tuple) else str(key).rpartition(".")[2]
    return key


def operator_of(expression: Any) -> Any:
    return expression.immutable_fn if expression.op == "inplace_binop" else expression.fn


def _element(numba_type: Any) -> Any:
    return numba_type.dtype if isinstance(numba_type, types.Array) else plain(numba_type)


def _trace(function: Any, typemap: Any) -> NumpyTypes:
    found: NumpyTypes = defaultdict(set)
    flows = []
    for assignment in assignments(function):
        name, value = assignment.target.name, assignment.value
        kind = _element(typemap[name])
        is_narrow = isinstance(kind, types.Integer | types.Float) and kind not in _PYTHON_TYPES
        if is_narrow or isinstance(typemap[name], types.Array) or _calls_numpy(value, typemap):
            found[name].add(kind)
        if not isinstance(typemap[name], types.Array):
            flows += [(source.name, name) for source in _sources(value, typemap)]

    def passed(source: str, name: str) -> set[Any]:
        is_flag = found[source] and plain(typemap[name]) == types.boolean
        return {types.boolean} if is_flag else found[source]

    while news := [(source, name) for source, name in flows if passed(source, name) - found[name]]:
        for source, name in news:
            found[name] |= passed(source, name)
    return found


def _calls_numpy(value: Any, typemap: Any) -> bool:
    if isinstance(value, ir.Global | ir.FreeVar):
        return type(value.value).__module__ == "numpy" and not callable(value.value)
    if operation(value) != "call":
        return False
    called = typemap[value.func.name]
    if isinstance(called, types.BoundFunction):
        return isinstance(called.this, types.Array) or callee(called) == "integers"
    module = getattr(callee(called), "__module__", None) or type(callee(called)).__module__
    return isinstance(called, types.NumberClass) or module.startswith("numpy")


def _sources(value: Any, typemap: Any) -> list[Any]:
    """The variables whose NumPy types a value takes on."""
    if isinstance(value, ir.Var):
        return [value]
    if operation(value) in _READS:
        return [value.value]
    if operation(value) == "call":
        return value.args if callee(typemap[value.func.name]) in (abs, min, max) else []
    if operation(value) == "phi":
        return [each for each in value.incoming_values if isinstance(each, ir.Var)]
    return value.list_vars() if operation(value) in ("binop", "inplace_binop", "unary") else []


def _objection(assignment: Any, typemap: Any, numpy_types: NumpyTypes) -> str | None:
    value, result = assignment.value, typemap[assignment.target.name]
    match operation(value):
        case "binop" | "inplace_binop":
            names = value.lhs.name, value.rhs.name
            origins = numpy_types[names[0]] | numpy_types[names[1]]
            return _binary(operator_of(value), [typemap[name] for name in names], origins)
        case "unary" if value.fn is operator.invert:
            if plain(typemap[value.value.name]) == types.boolean:
                return "~True is -2 in Python and False in NumPy; write `not`"
        case "getiter" if isinstance(typemap[value.value.name], types.Set):
            return _SET_ORDER
        case "call":
            given = [typemap[argument.name] for argument in value.args]
            return _call(typemap[value.func.name], given, result)
    return None


_SET_ORDER = "it would go through a set in another order than Python; use sorted()"
_WHOLE_POWER = "NumPy's integers need a constant power of 0 or more; use floats"
_FLOAT32 = "it would round a float32 otherwise than Python; use float64, or float(x)"


def _binary(function: Any, operands: list[Any], origins: set[Any]) -> str | None:
    if function is operator.add and all(isinstance(each, types.List) for each in operands):
        is_mixed = operands[0].dtype != operands[1].dtype
        return (
            "it would join two lists as one type of number; use floats in both"
            if is_mixed
            else None
        )
    kinds = set(map(_element, operands))
    if not all(isinstance(kind, types.Number | types.Boolean) for kind in kinds):
        return None
    if types.float32 in kinds and len(kinds) > 1:
        return _FLOAT32
    if not any(isinstance(operand, types.Array) for operand in operands):
        if function is operator.add and kinds == {types.boolean} and origins:
            return "True + True is 2 in Python and True in NumPy; write int(a) + int(b)"
        is_float = any(isinstance(kind, types.Float) for kind in kinds)
        return _FLOAT32 if is_float and types.float32 in origins - kinds else None
    if all(isinstance(kind, types.Integer) for kind in kinds) and function in _GROWING:
        if len(kinds) > 1:
            return "NumPy would keep this array's narrow integers; use int64"
        if function is operator.pow and getattr(operands[1], "literal_value", -1) < 0:
            return _WHOLE_POWER
    return None


def _call(called: Any, given: list[Any], result: Any) -> str | None:
    function = callee(called)
    if function is map and not isinstance(given[0], types.Dispatcher):
        return "it cannot check a built-in function inside map(); write a comprehension"
    if function is np.power and all(isinstance(_element(each), types.Integer) for each in given):
        return None if getattr(given[1], "literal_value", -1) >= 0 else _WHOLE_POWER
    if function in (list, iter, enumerate, zip) and any(isinstance(g, types.Set) for g in given):
        return _SET_ORDER
    if function == "pop" and isinstance(called.this, types.Set):
        return _SET_ORDER
    if getattr(function, "__module__", None) == "math" and result == types.float32:
        return _FLOAT32
    return None
