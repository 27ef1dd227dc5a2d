"""Python's syntax as functions, with their arguments in the order of its stack."""

import operator
from collections.abc import Sequence
from typing import Any

from bellmark.base.errors import CompileError
from bellmark.compile.partial.rules import intrinsic
from bellmark.compile.partial.trace import Trace
from bellmark.compile.partial.values import Call, Cell, Dict, Keys, List, Null, is_constant


@intrinsic
def new_tuple(trace: Trace, *members: Any) -> Any:
    return members


@intrinsic
def new_list(trace: Trace, *members: Any) -> List:
    return List(List.FIXED, members)


@intrinsic
def new_cell(trace: Trace, value: Any) -> Cell:
    return Cell(None, [value])


@intrinsic
def cell_contents(trace: Trace, cell: Any) -> Any:
    value = cell.parts[0] if isinstance(cell, Cell) else trace.pin(cell).cell_contents
    if isinstance(value, Null):
        raise NameError
    return value


@intrinsic
def store_in_cell(trace: Trace, value: Any, cell: Any) -> None:
    if not isinstance(cell, Cell):
        raise CompileError("it changes a variable outside itself")
    cell.parts[0] = value


@intrinsic
def store_item(trace: Trace, value: Any, container: Any, key: Any) -> Call:
    return Call(operator.setitem, (container, key, value))


@intrinsic
def store_attribute(trace: Trace, value: Any, owner: Any, name: str) -> Call:
    return Call(setattr, (owner, name, value))


@intrinsic
def add_entry(trace: Trace, key: Any, value: Any, mapping: Any) -> Call:
    mapping.tag = mapping.tag._replace(is_grown=True)
    return Call(operator.setitem, (mapping, key, value))


@intrinsic
def new_dict(trace: Trace, *keys_and_values: Any) -> Any:
    return new_dict_with_keys(trace, *keys_and_values[1::2], keys_and_values[::2])


@intrinsic
def new_dict_with_keys(trace: Trace, *values_and_keys: Any) -> Any:
    *values, keys = values_and_keys
    entries = tuple(zip(keys, values, strict=True))
    if is_constant(keys):
        return Dict(Keys(dict, None), dict(entries).items())
    return Call(dict, (entries,))


# The rest are interpreted, like the user's code.


def new_set(*members: Any) -> Any:
    return set(members)


def merge_keywords(keywords: Any, more: Any) -> None:
    for name in more:
        if name in keywords:
            raise TypeError
        keywords[name] = more[name]


def call_with_stars(function: Any, arguments: Any, keywords: Any) -> Any:
    return function(*tuple(arguments), **keywords)


def is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, (str, bytes, bytearray))


def matched(value: Any, kind: Any, names: Any, count: int) -> Any:
    """What a class pattern captures, or None."""
    if not isinstance(value, kind):
        return None
    if count == 1 and not names and kind in (bool, int, float, str, tuple, frozenset):
        return (value,)
    names = (*[kind.__match_args__[at] for at in range(count)], *names)
    if len(set(names)) < len(names):
        raise TypeError
    return tuple([getattr(value, name) for name in names])


def joined(*pieces: str) -> str:
    return "".join(pieces)


def formatted(value: Any, specification: str, convert: Any) -> str:
    return format(value if convert is None else convert(value), specification)
