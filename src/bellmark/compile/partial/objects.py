"""Rules for attributes, classes, identity, equality and truth."""

import copy
import dataclasses
import enum
import functools
import inspect
import operator
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.base.ownership import is_users_code
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.arithmetic import OPERATORS, apply, cast, is_singleton
from bellmark.compile.partial.purity import is_pure_method, users_method, vetted
from bellmark.compile.partial.rules import RULES, STAND_INS, intrinsic, rule
from bellmark.compile.partial.sequences import is_iterator, length_of, members_of
from bellmark.compile.partial.trace import Trace
from bellmark.compile.partial.values import (
    NUMBERS,
    SHORT,
    WHOLES,
    Call,
    Closure,
    Deque,
    Dict,
    Huge,
    Instance,
    Keys,
    List,
    Method,
    Node,
    Range,
    Variable,
    Vector,
    View,
    fields_of,
    is_changeable,
    is_constant,
    is_generated,
    is_named_tuple,
    is_tuple,
    kind_of,
    opened,
    rebuilt,
)

_MISSING = object()
_COPYING = "__copy__", "__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__"
_BINARY = "add sub mul truediv floordiv mod pow matmul lshift rshift and or xor"
_IN_PLACE = {
    getattr(operator, f"__i{name}__"): getattr(operator, f"__{name}__") for name in _BINARY.split()
}
_EDITS: dict[Any, Any] = {(list, operator.iadd): list.extend, (set, operator.ior): set.update}
_EDITS |= {(set, operator.isub): set.difference_update, (dict, operator.ior): dict.update}


def class_of(trace: Trace, value: Any) -> type:
    return trace.pin(trace.ask(type, value)) if kind_of(value) is Huge else kind_of(value)


def construct(trace: Trace, kind: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    """Call a named tuple's class, or one of the user's."""
    if kind_of(kind).__call__ is not type.__call__:
        return NotImplemented
    if is_named_tuple(kind) and is_generated(kind.__new__):
        bound = inspect.signature(kind).bind(*arguments, **keywords)
        bound.apply_defaults()
        return tuple.__new__(kind, bound.args)
    is_simple = kind.__new__ is object.__new__
    if is_simple and isinstance(kind.__init__, FunctionType) and not hasattr(kind, "__del__"):
        return Call(_initialised, (Instance((kind, ()), ()), *arguments), keywords)
    return NotImplemented


def _initialised(made: Any, /, *arguments: Any, **keywords: Any) -> Any:
    type(made).__init__(made, *arguments, **keywords)
    return made


@rule(type)
def _type(trace: Trace, value: Any) -> type:
    return NotImplemented if is_iterator(value) else class_of(trace, value)


@rule(isinstance)
def _is_instance(trace: Trace, value: Any, classes: Any) -> Any:
    if is_constant(value) or not is_constant(classes):
        return NotImplemented
    return issubclass(class_of(trace, value), classes)


@rule(operator.or_)
def _union_of_classes(trace: Trace, x: Any, y: Any) -> Any:
    return x | y if isinstance(x, type) and isinstance(y, type) else NotImplemented


@rule(callable)
def _is_callable(trace: Trace, value: Any) -> Any:
    return _member(kind_of(value), "__call__") is not _MISSING


def _member(kind: type, name: str) -> Any:
    """What a class gives its objects under this name."""
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), _MISSING)


@rule(hasattr)
def _has_attribute(trace: Trace, value: Any, name: Any) -> Any:
    """Python is asked about any object whose class may be the user's."""
    is_built_in = type(value) is tuple or (isinstance(value, Node) and type(value) is not Instance)
    if is_built_in or kind_of(value) in NUMBERS:
        return _member(kind_of(value), trace.pin(name)) is not _MISSING
    return NotImplemented


@rule(getattr)
def _attribute_or_default(trace: Trace, owner: Any, name: Any, default: Any) -> Any:
    return Call(_attribute_if_any, (owner, name, default))


def _attribute_if_any(owner: Any, name: str, default: Any) -> Any:
    return getattr(owner, name) if hasattr(owner, name) else default


@rule(getattr)
def _attribute(trace: Trace, owner: Any, name: Any) -> Any:
    name, kind = trace.pin(name), class_of(trace, owner)
    if isinstance(owner, ModuleType | type):
        return getattr(owner, name)
    if users_method(owner, "__getattribute__"):
        raise CompileError(f"it relies on {kind.__name__}.__getattribute__")
    member = _member(kind, name)
    if isinstance(member, property) and is_users_code(member.fget):
        return Call(member.fget, (owner,))
    if type(owner) is Instance and name in owner.tag[1]:
        return owner.parts[owner.tag[1].index(name)]
    if is_tuple(owner) and name in getattr(kind, "_fields", ()):
        return owner[kind._fields.index(name)]  # type: ignore[attr-defined]
    if is_tuple(owner) and name in ("_replace", "_asdict") and not is_users_code(member):
        return Method(None, [_replaced if name == "_replace" else _as_dict, owner])
    if isinstance(member, FunctionType | MethodDescriptorType) and not is_constant(owner):
        if type(owner) is Variable and is_users_code(kind) and not issubclass(kind, enum.Enum):
            return getattr(trace.pin(owner), name)  # It may have a method of its own.
        return Method(None, [method_of(kind, name), owner])
    if type(owner) is Vector and name in ("size", "shape", "ndim", "dtype"):
        return getattr(np.empty(len(owner.parts), owner.tag[0]), name)
    if type(owner) is Instance:
        is_of_class = isinstance(member, staticmethod | classmethod)
        if is_of_class or not (member is _MISSING or hasattr(member, "__get__")):
            return getattr(kind, name)
        if fields_of(kind) is None:  # Python would be asked about a copy.
            raise CompileError(f"it relies on {kind.__name__}.{name}")
    if not is_constant(owner):
        return trace.ask(getattr, owner, name)
    if member is _MISSING and name not in getattr(owner, "__dict__", ()):
        vetted(owner)
    elif is_users_code(type(member)) and hasattr(member, "__get__"):
        raise CompileError(f"it relies on {type(member).__name__}.__get__")
    return getattr(owner, name)


def method_of(kind: type, name: str) -> Any:
    """A class's method as a function that the interpreter can call."""
    method = getattr(kind, name)
    if method not in RULES and method not in STAND_INS and is_pure_method(kind, name):
        return _PureMethod(name)
    return method


@dataclasses.dataclass(frozen=True)
class _PureMethod:
    name: str

    def __call__(self, owner: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return getattr(owner, self.name)(*arguments, **keywords)


def is_pure_by_name(function: Any) -> bool:
    return type(function) is _PureMethod


@rule(setattr, object.__setattr__)
def _set_attribute(trace: Trace, function: Any, owner: Any, name: Any, value: Any) -> Any:
    if type(owner) is not Instance:
        return NotImplemented
    (kind, names), name = owner.tag, trace.pin(name)
    member = getattr(kind, name, None)
    if function is setattr and kind.__setattr__ is not object.__setattr__:
        return NotImplemented
    if not inspect.ismemberdescriptor(member) and (
        hasattr(type(member), "__set__") or not kind.__dictoffset__
    ):
        return NotImplemented
    if name in names:
        owner.parts[names.index(name)] = value
    else:
        owner.tag = kind, (*names, name)
        owner.parts.append(value)
    return None


@intrinsic
def _replaced(trace: Trace, value: Any, /, **changes: Any) -> Any:
    members = [changes.pop(name, own) for name, own in zip(value._fields, value, strict=True)]
    return NotImplemented if changes else tuple.__new__(type(value), members)


@intrinsic
def _as_dict(trace: Trace, value: Any) -> Dict:
    return Dict(Keys(dict, None), zip(value._fields, value, strict=True))


@rule(dataclasses.replace)
def _replace_fields(trace: Trace, value: Any, /, **changes: Any) -> Any:
    fields = dataclasses.fields(kind := kind_of(value))
    if not all(field.init for field in fields):
        return NotImplemented
    own = {field.name: _attribute(trace, value, field.name) for field in fields}
    return Call(kind, (), own | changes)


@rule(copy.copy, copy.deepcopy)
def _copied(trace: Trace, function: Any, value: Any) -> Any:
    if function is copy.copy and kind_of(value) in (list, dict):
        return Call(kind_of(value), (value,))
    flat = trace.whole(value)
    if not (all(map(_is_copied_by_parts, flat.nodes)) and all(map(_family, flat.leaves))):
        return NotImplemented
    if function is copy.deepcopy:
        return rebuilt(flat.form, iter(flat.leaves))
    return type(value)(value.tag, value.parts) if isinstance(value, Node) else value


def _is_copied_by_parts(node: Node) -> bool:
    if type(node) is Instance:
        return all(_member(node.kind, name) is _member(object, name) for name in _COPYING)
    return isinstance(node, List | Dict | Deque)


@rule(operator.is_)
def _is(trace: Trace, x: Any, y: Any) -> Any:
    kind = kind_of(x)
    if kind is not kind_of(y):
        return False
    if all(isinstance(z, Node) and is_changeable(z) for z in (x, y)):
        return x is y
    if kind is bool or issubclass(kind, enum.Enum) or _member(kind, "__eq__") is object.__eq__:
        is_known = Variable not in map(type, (x, y))
        return x is y if is_known else trace.calculate(op.EQUAL, bool, x, y)
    if x is None or (kind is BuiltinFunctionType and is_constant((x, y))):
        return x is y
    raise CompileError(f"it compares two of {kind.__name__} with `is`")


def _family(value: Any) -> Any:
    """Values of different families are never equal. None if that is not known."""
    kind = kind_of(value)
    if is_tuple(value) or type(value) is List:
        return type(value) is List or tuple
    if kind in NUMBERS:
        return float
    return kind if kind is str or is_singleton(kind) or fields_of(kind) else None


def equal(trace: Trace, x: Any, y: Any) -> Any:
    """``x == y``, without a branch where that can be done."""
    one, other = _family(x), _family(y)
    if one is other is float:
        return apply(trace, operator.eq, x, y)
    is_numpys = any(issubclass(kind_of(z), np.generic) for z in (x, y))  # They broadcast.
    if not (one and other) or is_numpys or is_constant((x, y)):
        return trace.ask(operator.eq, x, y)
    if one is not other:
        return False
    if one is str or is_singleton(kind_of(x)):
        return trace.calculate(op.EQUAL, bool, x, y)
    xs, ys = (_members(trace, z) for z in (x, y))
    return len(xs) == len(ys) and _combined(trace, op.AND, zip(xs, ys, strict=True))


def _members(trace: Trace, value: Any) -> list[Any]:
    if names := fields_of(kind_of(value)):
        return [_attribute(trace, opened(value), name) for name in names]
    return members_of(trace, value)


def _combined(trace: Trace, operation: int, pairs: Any) -> Any:
    """Whether all the pairs are equal, for AND, or any is, for OR."""
    decisive, results = operation == op.OR, []
    for x, y in pairs:
        if _may_be_nan(x) and _may_be_nan(y):  # Then Python would go by identity.
            trace.calculate(op.AS_KEY, float, x)
        if kind_of(result := equal(trace, x, y)) not in NUMBERS:
            result = trace.ask(bool, result)
        if type(result) is Variable:
            results.append(cast(result, bool))
        elif bool(result) is decisive:
            return decisive
    join = functools.partial(trace.calculate, op.GREATER if decisive else op.LESSER, bool)
    return functools.reduce(join, results) if results else not decisive


def _may_be_nan(value: Any) -> bool:
    return kind_of(value) in NUMBERS - WHOLES and (type(value) is Variable or value != value)


@rule(operator.eq, operator.ne)
def _equal(trace: Trace, function: Any, x: Any, y: Any) -> Any:
    if not (_family(x) and _family(y)):
        return NotImplemented
    if function is operator.eq or kind_of(result := equal(trace, x, y)) is not bool:
        return equal(trace, x, y) if function is operator.eq else NotImplemented
    return Call(operator.not_, (result,))


@rule(operator.contains)
def _contains(trace: Trace, container: Any, member: Any) -> Any:
    if type(container) is Range and kind_of(member) in (int, np.int64):
        return Call(_is_in_range, (member, *container.parts))
    is_short = type(container) in (list, tuple) and len(container) <= SHORT / 4
    if is_short or type(container) is List or (is_tuple(container) and not is_constant(container)):
        return _combined(trace, op.OR, ((each, member) for each in members_of(trace, container)))
    if is_iterator(container) or type(container) is View:
        return Call(_is_among, (member, container))
    return NotImplemented


def _is_in_range(number: Any, start: Any, stop: Any, step: Any) -> bool:
    is_between = start <= number < stop if step > 0 else stop < number <= start
    return bool(is_between and (number - start) % step == 0)


def _is_among(member: Any, items: Any) -> bool:
    return any(member in (each,) for each in items)


@rule(bool, operator.truth, operator.not_)
def _truth(trace: Trace, function: Any, value: Any) -> Any:
    if is_tuple(value) or isinstance(value, List | Deque | Dict | View | Range):
        return Call(function, (length_of(trace, value),))
    if isinstance(value, Closure | Method | FunctionType) or is_iterator(value):
        return function is not operator.not_
    return NotImplemented


@rule(*_IN_PLACE)
def _in_place(trace: Trace, function: Any, x: Any, y: Any) -> Any:
    if not hasattr(kind_of(x), f"__{function.__name__}__"):
        return Call(_IN_PLACE[function], (x, y))
    if type(x) is Vector:
        return Call(_assigned, (x, _IN_PLACE[function], y))
    edit = _EDITS.get((kind_of(x), function))
    if edit is list.extend and hasattr(kind_of(y), "__radd__"):  # As arrays do, it goes first.
        return NotImplemented if kind_of(y) is not np.ndarray else Call(operator.add, (x, y))
    if edit and (kind_of(x) is not set or kind_of(y) in (set, frozenset)):
        return Call(_edited, (x, edit, y))
    return NotImplemented


def _edited(value: Any, edit: Any, argument: Any) -> Any:
    edit(value, argument)
    return value


def _assigned(vector: Any, function: Any, argument: Any) -> Any:
    result = function(vector, argument)
    if result.dtype != vector.dtype or result.shape != vector.shape:
        raise TypeError
    vector[:] = result
    return vector


@rule(*OPERATORS, operator.getitem, operator.contains, operator.neg, abs)
def _by_the_users_method(trace: Trace, function: Any, value: Any, *rest: Any) -> Any:
    method = users_method(value, f"__{function.__name__.rstrip('_')}__")
    if method is None or is_generated(method):
        return NotImplemented
    if any(
        issubclass(kind_of(x), kind_of(value)) and kind_of(x) is not kind_of(value) for x in rest
    ):
        return NotImplemented  # Python would ask the subclass first.
    return Call(_implemented, (method, function is operator.contains, value, *rest))


def _implemented(method: Any, is_truth: bool, *arguments: Any) -> Any:
    result = method(*arguments)
    if isinstance(result, type(NotImplemented)):
        raise TypeError
    return bool(result) if is_truth else result
