"""Labels as rows of numbers, which are equal just when the labels are: 1, 1.0 and True alike."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.columns import Group
from bellmark.compile.partial.instructions import KEY_LENGTHS
from bellmark.compile.partial.program import Program
from bellmark.compile.partial.trace import Trace
from bellmark.compile.partial.values import (
    NUMBERS,
    WHOLES,
    Flattened,
    Form,
    Instance,
    Variable,
    fields_of,
    kind_of,
    kinds_in,
    rebuilt,
)

OWN_KEYS = WHOLES | {str, type(None)}  # For these kinds, a register already holds the key.


class Layout(NamedTuple):
    """A label's entry is a header, a key for each leaf, the leaves that differ, and its form."""

    header: int
    kinds: list[type]

    @classmethod
    def of(cls, program: Program, form: Form) -> "Layout":
        if len(kinds := list(kinds_in(form))) >= op.MOST_PARTS:
            raise CompileError(f"a state or a key has more than {op.MOST_PARTS} parts")
        return cls(program.form_number(_outline(form)) * KEY_LENGTHS + len(kinds) + 1, kinds)

    def places(self) -> list[int]:
        """Where each leaf is in the entry."""
        extras = iter(range(len(self.kinds) + 1, KEY_LENGTHS))
        return [at if kind in OWN_KEYS else next(extras) for at, kind in enumerate(self.kinds, 1)]


def entry_of(trace: Trace, label: Any) -> tuple[list[Any], int]:
    """A label's entry, and the length of its key."""
    flat = Flattened(label, is_label=True)
    if any(type(leaf) is Variable and _has_parts(leaf.kind) for leaf in flat.leaves):
        leaves = (_with_parts(trace, leaf) for leaf in flat.leaves)
        return entry_of(trace, rebuilt(flat.form, iter(list(leaves))))
    layout = Layout.of(trace.program, flat.form)
    key = [layout.header, *(_key(trace, leaf) for leaf in flat.leaves)]
    extras = [leaf for leaf in flat.leaves if kind_of(leaf) not in OWN_KEYS]
    return [*key, *extras, trace.program.form_number(flat.form)], len(key)


def entries_of(program: Program, group: Group) -> Any:
    """The same for many constants, as the rows of an array."""
    layout = Layout.of(program, group.form)
    keys, extras = [], []
    for kind, own, objects in group.columns:
        held = own if kind in NUMBERS else np.array([*map(program.number, objects)])[own]
        if kind in OWN_KEYS:
            keys.append(held)
            continue
        distinct, places = np.unique(held, return_inverse=True)
        leaves = (program.value(kind, number) for number in distinct.tolist())
        keys.append(np.array([key_of(program, leaf) for leaf in leaves])[places])
        extras.append(held)
    header, form = (
        np.full(len(group.positions), float(number))
        for number in (layout.header, program.form_number(group.form))
    )
    return np.column_stack([header, *keys, *extras, form])


def key_of(program: Program, leaf: Any) -> float:
    """The same number for all constants that are equal."""
    number = complex(leaf).real if isinstance(leaf, numbers.Number | np.bool_) else None  # type: ignore[arg-type]
    if number is not None and leaf == number and (abs(number) < op.HANDLE or math.isinf(number)):
        return number + 0.0
    if isinstance(leaf, str) and type(leaf).__eq__ in (str.__eq__, np.str_.__eq__):
        return program.number(str.__str__(leaf))
    if leaf != leaf or _has_parts(type(leaf)):
        raise CompileError(f"{leaf!r} cannot be part of a compiled state or key")
    return program.number(program.first_equal.setdefault(leaf, leaf))


def _key(trace: Trace, leaf: Any) -> Any:
    if (kind := kind_of(leaf)) in OWN_KEYS:
        return leaf
    if type(leaf) is not Variable:
        return key_of(trace.program, leaf)
    if kind in NUMBERS:
        return trace.calculate(op.AS_KEY, float, leaf)
    return trace.ask_number(key_of, trace.program, leaf)


def _has_parts(kind: Any) -> bool:
    return issubclass(kind, tuple) or fields_of(kind) is not None


def _with_parts(trace: Trace, leaf: Any) -> Any:
    return trace.pin(leaf) if _has_parts(kind_of(leaf)) else leaf


def _outline(form: Form) -> Form:
    """What equal labels have in common."""
    if isinstance(form, type):
        return object
    kind, tag, *members = form
    if issubclass(kind, tuple):
        return tuple, None, *map(_outline, members)
    if kind is not Instance or fields_of(tag[0]) != tag[1] or tag[0].__hash__ is None:
        raise CompileError("a state or a key holds an object that could change")
    return kind, tag, *map(_outline, members)
