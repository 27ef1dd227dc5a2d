"""Decide what a call comes to: a value, or a frame for the interpreter to step into."""

import functools
import inspect
import operator
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.base.ownership import is_users_code, package_of
from bellmark.compile.partial import mappings, objects, prelude, vectors  # noqa: F401
from bellmark.compile.partial.bytecode import Routine
from bellmark.compile.partial.program import Listed
from bellmark.compile.partial.purity import is_pure, item, users_method
from bellmark.compile.partial.rules import RULES, STAND_INS
from bellmark.compile.partial.trace import Trace
from bellmark.compile.partial.values import (
    NULL,
    Call,
    Closure,
    Dict,
    Frame,
    Keys,
    Method,
    Node,
    kind_of,
)

_CHANGES = "setitem", "delitem", "setattr", "append", "add", "update", "extend", "pop", "iadd"


class Entry(NamedTuple):
    frame: Frame


class Caller:
    def __init__(self) -> None:
        self._routines: dict[tuple[int, int], Routine] = {}

    def routine(self, code: CodeType, scope: dict[str, Any]) -> Routine:
        if (key := (id(code), id(scope))) not in self._routines:
            self._routines[key] = Routine(code, scope)
        return self._routines[key]

    def result(self, trace: Trace, call: Call) -> Any:
        """A value or an `Entry`."""
        result: Any = call
        while type(result) is Call:
            function, arguments, keywords = result
            result = self._one(trace, trace.pin(function), arguments, keywords or {})
            if kind_of(result) is Listed:
                result = Call(iter, (result,))
        return result

    def _one(self, trace: Trace, function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        if type(function) is Closure:
            defaults, keyword_defaults, *cells = function.parts
            own = dict(keyword_defaults.parts) if keyword_defaults else {}
            return _enter(function.tag, arguments, keywords, defaults, own, cells)
        if unbound := _unbound(function, arguments, keywords):
            return unbound
        if isinstance(function, Node) or type(function).__hash__ is None:
            raise CompileError(f"it calls a {kind_of(function).__name__}")
        for rule in RULES.get(np.ufunc if isinstance(function, np.ufunc) else function, ()):
            if len(arguments) in rule.counts and (rule.takes_keywords or not keywords):
                told = (function,) * rule.takes_function
                result = rule.apply(trace, *told, *arguments, **keywords)
                if result is not NotImplemented:
                    return result
        if function is operator.getitem:
            return trace.ask(item, *arguments)
        if function in STAND_INS:
            function = STAND_INS[function]
        elif objects.is_pure_by_name(function) or (
            (not is_users_code(function) or isinstance(function, type)) and is_pure(function)
        ):
            return vectors.fresh(function, trace.ask(function, *arguments, **keywords))
        if isinstance(function, FunctionType) and package_of(function) not in ("numpy", "scipy"):
            routine = self.routine(function.__code__, function.__globals__)
            defaults = function.__defaults__, function.__kwdefaults__ or {}
            return _enter(routine, arguments, keywords, *defaults, function.__closure__ or ())
        made = objects.construct(trace, function, arguments, keywords)
        if made is not NotImplemented:
            return made
        name = getattr(function, "__name__", type(function).__name__)
        if name in _CHANGES and arguments and not isinstance(arguments[0], Node):
            raise CompileError(
                f"it changes a {kind_of(arguments[0]).__name__} that it did not make"
            )
        raise CompileError(f"it calls {name}, which might not give the same result each time")


def _unbound(function: Any, arguments: Any, keywords: dict[str, Any]) -> Call | None:
    """The same call with the function's own arguments spelled out, if it has some."""
    if type(function) is Method:
        return Call(function.parts[0], (function.parts[1], *arguments), keywords)
    if type(function) is functools.partial:
        return Call(function.func, (*function.args, *arguments), function.keywords | keywords)
    if not isinstance(function, type) and (method := users_method(function, "__call__")):
        return Call(method, (function, *arguments), keywords)
    if isinstance(function, MethodType) and (
        is_users_code(function.__func__) or not is_pure(function)
    ):
        return Call(function.__func__, (function.__self__, *arguments), keywords)
    owner = function.__self__ if isinstance(function, BuiltinFunctionType | MethodType) else None
    if owner is not None and not isinstance(owner, ModuleType | type):
        method = objects.method_of(type(owner), function.__name__)
        return Call(method, (owner, *arguments), keywords)
    return None


def _enter(
    routine: Routine,
    arguments: Any,
    keywords: dict[str, Any],
    defaults: Any,
    keyword_defaults: dict[str, Any],
    cells: Any,
) -> Any:
    """Bind a call's arguments as Python does."""
    code, keywords = routine.code, dict(keywords)
    count, names = code.co_argcount, code.co_varnames
    given = dict(zip(names[:count], arguments, strict=False))
    for name in names[code.co_posonlyargcount : count + code.co_kwonlyargcount]:
        if name in keywords:
            if name in given:
                raise TypeError(f"{name} is given twice")
            given[name] = keywords.pop(name)
    named = names[: count + code.co_kwonlyargcount]
    by_default = dict(zip(reversed(names[:count]), reversed(defaults or ()), strict=False))
    given = by_default | keyword_defaults | given
    parts, surplus = [given[name] for name in named], tuple(arguments[count:])
    if code.co_flags & inspect.CO_VARARGS:
        parts, surplus = [*parts, surplus], ()
    if code.co_flags & inspect.CO_VARKEYWORDS:
        parts, keywords = [*parts, Dict(Keys(dict, None), keywords.items())], {}
    if surplus or keywords or code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise TypeError(f"{code.co_name} is given the wrong arguments")
    parts += [NULL] * (len(routine.names) - len(parts))
    for name, cell in zip(code.co_freevars, cells, strict=True):
        parts[routine.names.index(name)] = cell
    frame = Frame((routine, 0), parts)
    return frame if routine.is_generator else Entry(frame)
