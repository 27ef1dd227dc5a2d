"""Decode the bytecode of Python 3.11 to 3.14 into a dozen kinds of step."""

import builtins
import dis
import inspect
import operator
import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple

from bellmark.base.errors import CompileError
from bellmark.compile.partial import syntax
from bellmark.compile.partial.values import NULL

Draft = tuple[str, Any]

_VERSION = sys.version_info[:2]
_JUMPS = "jump", "jump_if", "jump_unless", "advance", "advance_or_none"


class Step(NamedTuple):
    name: str  # Of the interpreter's method.
    argument: Any
    line: int


class Routine:
    """A function's steps, with what the interpreter needs to know of them."""

    def __init__(self, code: CodeType, scope: dict[str, Any]) -> None:
        if _VERSION > (3, 14):
            raise CompileError("this version of Python is too new")
        self.code, self.scope = code, scope
        self.names = list(dict.fromkeys(code.co_varnames + code.co_cellvars + code.co_freevars))
        module = str(scope.get("__name__"))
        self.is_users = module.partition(".")[0] not in ("bellmark", *sys.stdlib_module_names)
        self.is_generator = bool(code.co_flags & inspect.CO_GENERATOR)
        if self.is_generator and dis.opmap["PUSH_EXC_INFO"] in code.co_code[::2]:
            raise CompileError("a generator has a `try`, which runs when it is dropped")
        self.steps = self._decode()
        self.joins = {step.argument for step in self.steps if step.name in _JUMPS}
        self.live = self._liveness()

    def global_value(self, name: str) -> Any:
        return self.scope[name] if name in self.scope else getattr(builtins, name)

    def _decode(self) -> list[Step]:
        steps: list[Step] = []
        places, line, keywords = {}, self.code.co_firstlineno, ()
        for instruction in dis.get_instructions(self.code):
            places[instruction.offset] = len(steps)
            line = (instruction.positions and instruction.positions.lineno) or line
            if instruction.opname == "KW_NAMES":
                keywords = self.code.co_consts[instruction.arg or 0]
            elif instruction.opname == "CALL":
                steps += [Step("constant", keywords, line), Step("call", instruction.arg, line)]
                keywords = ()
            else:
                steps += [Step(*draft, line) for draft in _translated(instruction)]
        slots = {name: slot for slot, name in enumerate(self.names)}
        meanings = dict.fromkeys(_JUMPS, places) | dict.fromkeys(("load", "peek", "store"), slots)
        return [
            step._replace(argument=meanings[step.name][step.argument])
            if step.name in meanings
            else step
            for step in steps
        ]

    def _liveness(self) -> list[int]:
        """For each step, a bit for each name that may yet be read."""
        live, before = [0] * (len(self.steps) + 1), None
        while live != before:
            before = live.copy()
            for at, (name, argument, _) in reversed([*enumerate(self.steps)]):
                after = 0 if name in ("jump", "leave", "refuse") else live[at + 1]
                if name in _JUMPS:
                    after |= live[argument]
                elif name in ("load", "peek"):
                    after |= 1 << argument
                elif name == "store":
                    after &= ~(1 << argument)
                live[at] = after
        return live


def _apply(function: Callable[..., Any], count: int) -> Draft:
    return "apply", (function, count)


_POP, _NULL, _NONE = ("pop", None), ("constant", NULL), ("constant", None)
_NOT, _TRUTH = _apply(operator.not_, 1), _apply(bool, 1)
_IGNORED = {
    *("NOP", "RESUME", "PRECALL", "EXTENDED_ARG", "COPY_FREE_VARS", "NOT_TAKEN", "END_SEND"),
    "END_FOR",
}
_SIGNS = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod"}
_SIGNS |= {"**": "pow", "@": "matmul", "<<": "lshift", ">>": "rshift", "&": "and", "|": "or"}
_SIGNS |= {"^": "xor"}
_SIGNS |= {f"{sign}=": f"i{name}" for sign, name in _SIGNS.items()} | {"[]": "getitem"}
_SIGNS |= {"<": "lt", "<=": "le", "==": "eq", "!=": "ne", ">": "gt", ">=": "ge"}
_PLAIN: dict[str, list[Draft]] = {
    "POP_TOP": [_POP],
    "POP_ITER": [_POP],
    "PUSH_NULL": [_NULL],
    "RETURN_GENERATOR": [],  # The first `advance` sends the None that is popped next.
    "RETURN_VALUE": [("leave", None)],
    "YIELD_VALUE": [("suspend", None)],
    "TO_BOOL": [_TRUTH],
    "UNARY_NOT": [_NOT],
    "UNARY_NEGATIVE": [_apply(operator.neg, 1)],
    "UNARY_POSITIVE": [_apply(operator.pos, 1)],
    "INTRINSIC_UNARY_POSITIVE": [_apply(operator.pos, 1)],
    "UNARY_INVERT": [_apply(operator.invert, 1)],
    "BINARY_SUBSCR": [_apply(operator.getitem, 2)],
    "BINARY_SLICE": [_apply(slice, 2), _apply(operator.getitem, 2)],
    "STORE_SUBSCR": [_apply(syntax.store_item, 3), _POP],
    "STORE_SLICE": [_apply(slice, 2), _apply(syntax.store_item, 3), _POP],
    "DELETE_SUBSCR": [_apply(operator.delitem, 2), _POP],
    "GET_ITER": [_apply(iter, 1)],
    "GET_YIELD_FROM_ITER": [_apply(iter, 1)],
    "GET_LEN": [("copy", 1), _apply(len, 1)],
    "MATCH_SEQUENCE": [("copy", 1), _apply(syntax.is_sequence, 1)],
    "LIST_TO_TUPLE": [_apply(tuple, 1)],
    "INTRINSIC_LIST_TO_TUPLE": [_apply(tuple, 1)],
    "FORMAT_SIMPLE": [_apply(format, 1)],
    "FORMAT_WITH_SPEC": [_apply(format, 2)],
}
_DISPLAYS = {
    "BUILD_TUPLE": syntax.new_tuple,
    "BUILD_LIST": syntax.new_list,
    "BUILD_SET": syntax.new_set,
    "BUILD_SLICE": slice,
    "BUILD_STRING": syntax.joined,
}
_ADDITIONS: dict[str, Callable[..., Any]] = {
    "LIST_APPEND": list.append,
    "LIST_EXTEND": list.extend,
    "SET_ADD": set.add,
    "SET_UPDATE": set.update,
    "DICT_UPDATE": dict.update,
    "DICT_MERGE": syntax.merge_keywords,
}
_CONVERSIONS = None, str, repr, ascii
_REFUSALS = {
    "STORE_GLOBAL": "it changes a global variable",
    "RAISE_VARARGS": "it raises an exception",
    "LOAD_ASSERTION_ERROR": "an assertion fails",
    "IMPORT_NAME": "it imports a module",
    "BEFORE_WITH": "it has a `with` statement",
}


def _translated(instruction: dis.Instruction) -> Iterator[Draft]:
    name, number, value = instruction.opname, instruction.arg or 0, instruction.argval
    name = instruction.argrepr if name == "CALL_INTRINSIC_1" else name.replace("_BORROW", "")
    if name in _PLAIN or name in _IGNORED:
        yield from _PLAIN.get(name, ())
    elif name in _DISPLAYS:
        yield _apply(_DISPLAYS[name], number)
    elif name in _ADDITIONS:
        yield from (("copy", number + 1), ("swap", 2), _apply(_ADDITIONS[name], 2), _POP)
    elif "JUMP" in name or name in ("FOR_ITER", "SEND"):
        yield from _jump(name, value)
    elif name in ("BINARY_OP", "COMPARE_OP"):
        sign = instruction.argrepr.removeprefix("bool(").removesuffix(")")
        yield _apply(getattr(operator, f"__{_SIGNS[sign]}__"), 2)
        yield from [_TRUTH] * (sign != instruction.argrepr)
    else:
        yield from _access(name, number, value) or _other(name, number, value)


def _jump(name: str, target: int) -> list[Draft]:
    """An `advance` jumps if the iterator on top of the stack is exhausted."""
    branch = "jump_unless" if "FALSE" in name or "NOT_NONE" in name else "jump_if", target
    if name == "FOR_ITER":
        return [("advance" if _VERSION < (3, 13) else "advance_or_none", target)]
    if name == "SEND":
        return [_POP, ("advance_or_none", target)]
    if name.endswith("_OR_POP"):
        return [("copy", 1), branch, _POP]
    if name.endswith("NONE"):
        return [_NONE, _apply(operator.is_, 2), branch]
    return [branch if "_IF_" in name else ("jump", target)]


def _access(name: str, number: int, value: Any) -> list[Draft] | None:
    match name:
        case "LOAD_CONST" | "LOAD_SMALL_INT":
            return [("constant", value)]
        case "LOAD_FAST" | "LOAD_FAST_CHECK" | "LOAD_CLOSURE":
            return [("load", value)]
        case "STORE_FAST":
            return [("store", value)]
        case "DELETE_FAST":
            return [("load", value), _POP, _NULL, ("store", value)]
        case "LOAD_FAST_AND_CLEAR":
            return [("peek", value), _NULL, ("store", value)]
        case "LOAD_FAST_LOAD_FAST" | "STORE_FAST_LOAD_FAST" | "STORE_FAST_STORE_FAST":
            return list(zip(name.lower().split("_")[::2], value, strict=True))
        case "MAKE_CELL":
            return [("peek", value), _apply(syntax.new_cell, 1), ("store", value)]
        case "LOAD_DEREF":
            return [("load", value), _apply(syntax.cell_contents, 1)]
        case "STORE_DEREF":
            return [("load", value), _apply(syntax.store_in_cell, 2), _POP]
        case "LOAD_GLOBAL":
            return [*[_NULL] * (number & 1), ("load_global", value)]
        case "LOAD_ATTR" | "LOAD_METHOD":
            is_method = name == "LOAD_METHOD" or (_VERSION > (3, 11) and number & 1)
            return [("constant", value), _apply(getattr, 2), *[_NULL] * is_method]
        case "STORE_ATTR":
            return [("constant", value), _apply(syntax.store_attribute, 3), _POP]
    return None


def _other(name: str, number: int, value: Any) -> list[Draft]:
    match name:
        case "COPY" | "SWAP":
            return [(name.lower(), number)]
        case "RETURN_CONST":
            return [("constant", value), ("leave", None)]
        case "IS_OP":
            return [_apply(operator.is_, 2), *[_NOT] * number]
        case "CONTAINS_OP":
            return [("swap", 2), _apply(operator.contains, 2), *[_NOT] * number]
        case "UNPACK_SEQUENCE":
            return [_apply(tuple, 1), ("spread", (number, None))]
        case "UNPACK_EX":
            return [_apply(tuple, 1), ("spread", (number & 255, number >> 8))]
        case "MATCH_CLASS":
            return [("constant", number), _apply(syntax.matched, 4)]
        case "BUILD_MAP":
            return [_apply(syntax.new_dict, 2 * number)]
        case "BUILD_CONST_KEY_MAP":
            return [_apply(syntax.new_dict_with_keys, number + 1)]
        case "MAP_ADD":
            return [("copy", number + 2), _apply(syntax.add_entry, 3), _POP]
        case "CALL_KW":
            return [("call", number)]
        case "CALL_FUNCTION_EX":
            has_keywords = number & 1 or _VERSION > (3, 13)
            return [*[_NULL] * (not has_keywords), ("call_with_stars", None)]
        case "MAKE_FUNCTION":
            flags = [flag for flag in (8, 4, 2, 1) if number & flag]
            return [("new_function", None), *(("equip_function", flag) for flag in flags)]
        case "SET_FUNCTION_ATTRIBUTE":
            return [("equip_function", number)]
        case "CONVERT_VALUE":
            return [_apply(value, 1)]
        case "FORMAT_VALUE":
            spec = [] if number & 4 else [("constant", "")]
            return [*spec, ("constant", _CONVERSIONS[number & 3]), _apply(syntax.formatted, 3)]
        case "LOAD_COMMON_CONSTANT":
            return [("constant", (AssertionError, NotImplementedError, tuple, all, any)[number])]
    return [("refuse", _REFUSALS.get(name, f"Python's instruction {name} is not supported"))]
