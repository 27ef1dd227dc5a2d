"""Changes to a function before its types are inferred, where Numba would infer the wrong ones."""

import operator
from collections.abc import Iterator
from typing import Any

from numba.extending import intrinsic

from bellmark.compile.bytecode import instructions, names_in
from bellmark.compile.internals import cgutils, errors, ir, ir_utils, types

_OPERATORS = "add", "sub", "mul", "floordiv", "pow", "lshift", "rshift"
_BINARY = {pow: operator.pow} | {vars(operator)[name]: vars(operator)[name] for name in _OPERATORS}


def assignments(function: Any) -> Iterator[Any]:
    for block in function.blocks.values():
        yield from block.find_insts(ir.Assign)


def operation(value: Any) -> str | None:
    return value.op if isinstance(value, ir.Expr) else None


def inner_functions(function: Any) -> list[Any]:
    return [each for each in assignments(function) if operation(each.value) == "make_function"]


def rewrite(function: Any, checked_sum: Any) -> None:
    function._definitions = ir_utils.build_definitions(function.blocks)
    entry = min(function.blocks)
    scope, start = function.blocks[entry].scope, function.loc
    flags = {name: scope.redefine(f"{name}_is_bound", start) for name in _maybe_unbound(function)}

    for label, block in function.blocks.items():
        statements, block.body = block.body, []
        editor = _Editor(function, block, checked_sum)
        for flag in flags.values() if label == entry else ():
            editor.set_flag(flag, False, start)
        for statement in statements:
            is_assignment = isinstance(statement, ir.Assign)
            for variable in _reads(statement):
                if variable.name in flags:
                    editor.call(_require_bound, flags[variable.name], statement.loc)
            if is_assignment and isinstance(statement.value, ir.Expr):
                statement.value = editor.expression(statement.value)
            block.append(statement)
            if is_assignment and statement.target.name in flags:
                editor.set_flag(flags[statement.target.name], True, statement.loc)
    function._definitions = ir_utils.build_definitions(function.blocks)


def _maybe_unbound(function: Any) -> list[str]:
    """The variables that some path from the start reads before it assigns them."""
    needed: dict[int, set[str]] = {label: set() for label in function.blocks}
    is_settled = False
    while not is_settled:
        is_settled = True
        for label, block in reversed(function.blocks.items()):
            names = {name for after in block.terminator.get_targets() for name in needed[after]}
            for statement in reversed(block.body):
                if isinstance(statement, ir.Assign):
                    names.discard(statement.target.name)
                names.update(variable.name for variable in _reads(statement))
            is_settled &= names == needed[label]
            needed[label] = names
    # From Python 3.12 a comprehension saves its variable first, whether bound or not.
    saved = tuple(f"_{name}" for name in names_in(function.func_id.code, "LOAD_FAST_AND_CLEAR"))
    own = (name for name in needed[min(needed)] if "$" not in name)
    return sorted(name for name in own if not f"_{name}".partition(".")[0].endswith(saved))


def _reads(statement: Any) -> list[Any]:
    read = statement.value if isinstance(statement, ir.Assign) else statement
    if isinstance(read, ir.Var):
        return [read]
    return read.list_vars() if isinstance(read, ir.Inst) else []


class _Editor:
    """Appends to a block what an expression needs, and gives the expression to use."""

    def __init__(self, function: Any, block: Any, checked_sum: Any) -> None:
        self._function, self._block, self._sum = function, block, checked_sum

    def expression(self, value: Any) -> Any:
        if value.op == "call":
            value = self._call(value)
        is_binary = value.op in ("binop", "inplace_binop")
        if is_binary and value.fn in (operator.pow, operator.ipow) and self._is_negated(value.rhs):
            value.lhs = self.call(_float_if_whole, value.lhs, value.loc)  # 2 ** -k is a float.
        return value

    def _call(self, call: Any) -> Any:
        callee = self._constant(call.func)
        if getattr(callee, "__name__", None) == "mark_try_block" and self._has_handler():
            raise errors.UnsupportedError("`try` would hide its checks on arithmetic", call.loc)
        if callee is sum:
            call.func = self._global(self._sum, call.loc)
        elif callee in (int, float) and len(call.args) == 1:
            if not isinstance(self._constant(call.args[0]), str):
                call.func = self._global(as_int if callee is int else as_float, call.loc)
        elif callable(callee) and callee in _BINARY and len(call.args) == 2:
            return ir.Expr.binop(_BINARY[callee], *call.args, call.loc)
        return call

    def _has_handler(self) -> bool:
        """From Python 3.12 a comprehension is a try block too, but one that catches nothing."""
        steps = instructions(self._function.func_id.code)
        return any(step.opname == "PUSH_EXC_INFO" for step in steps)

    def _is_negated(self, variable: Any) -> bool:
        value = self._definition(variable)
        if operation(value) == "binop" and value.fn is operator.mul:
            return self._is_negated(value.lhs) != self._is_negated(value.rhs)
        if operation(value) == "unary":
            return value.fn is operator.neg
        return isinstance(number := self._constant(variable), int) and number < 0

    def _definition(self, variable: Any) -> Any:
        return ir_utils.guard(ir_utils.get_definition, self._function, variable)

    def _constant(self, variable: Any) -> Any:
        value = self._definition(variable)
        if operation(value) == "getattr":
            return getattr(self._constant(value.value), value.attr, None)
        return value.value if isinstance(value, ir.Const | ir.Global | ir.FreeVar) else None

    def set_flag(self, flag: Any, value: bool, loc: Any) -> None:
        self._block.append(ir.Assign(ir.Const(value, loc, use_literal_type=False), flag, loc))

    def call(self, callee: Any, argument: Any, loc: Any) -> Any:
        return self._store(ir.Expr.call(self._global(callee, loc), [argument], (), loc), loc)

    def _global(self, value: Any, loc: Any) -> Any:
        return self._store(ir.Global(value.__name__, value, loc), loc)

    def _store(self, value: Any, loc: Any) -> Any:
        variable = self._block.scope.redefine("$checked", loc)
        self._block.append(ir.Assign(value, variable, loc))
        return variable


def _conversion(given: Any, wanted: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        context.nrt.incref(builder, given, arguments[0])
        return context.cast(builder, arguments[0], given, wanted)

    return wanted(given), generate


def _number_conversion(given: Any, wanted: Any) -> Any:
    given = given.type if isinstance(given, types.Optional) else given
    is_real = isinstance(given, types.Integer | types.Float | types.Boolean)
    return _conversion(given, wanted) if is_real else None


# Numba's own int() and float() leave a narrow number narrow, and its float() takes no bool.
as_int = intrinsic(lambda _, number: _number_conversion(number, types.int64))
as_float = intrinsic(lambda _, number: _number_conversion(number, types.float64))
as_int.__name__, as_float.__name__ = "int", "float"


@intrinsic  # type: ignore[untyped-decorator]
def _float_if_whole(_: Any, base: Any) -> Any:
    is_whole = isinstance(base, types.Integer | types.Boolean)
    return _conversion(base, types.float64 if is_whole else base)


@intrinsic  # type: ignore[untyped-decorator]
def _require_bound(_: Any, is_bound: Any) -> Any:
    """Numba reads a variable that was never assigned as 0."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        with cgutils.if_unlikely(builder, builder.not_(arguments[0])):
            fault = "a local variable was read before it was given a value"
            context.call_conv.return_user_exc(builder, UnboundLocalError, (fault,))
        return context.get_dummy_value()

    return types.none(types.boolean), generate
