"""Copy the user's collections into the machine's memory, so that it need not ask for each item."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.columns import grouped
from bellmark.compile.partial.keys import entries_of, entry_of
from bellmark.compile.partial.program import MOST_BYTES, Program
from bellmark.compile.partial.trace import Trace
from bellmark.compile.partial.values import NUMBERS, Variable, is_constant, kinds_in, rebuilt

MIXED = -1  # As the form of a list's items.
MOST_ITEMS = 2**22
FEWEST_KEYS = 64  # With fewer, asking about each costs little.


class Numbers(NamedTuple):
    """An array, or nested lists, of one kind of number."""

    address: int
    shape: tuple[int, ...]
    kind: type


class Items(NamedTuple):
    """A column of forms unless all have one, and then a column for each leaf."""

    address: Any
    length: Any
    form: Any


def numbers_in(program: Program, source: Any) -> Numbers | None:
    return program.once(_as_numbers, source)


def _as_numbers(program: Program, source: Any) -> Numbers | None:
    if type(source) is np.ndarray:
        kinds = {source.dtype.type} if source.ndim and source.nbytes <= MOST_BYTES else set()
    else:
        level = [source]
        while (kinds := set(map(type, level))) == {type(source)} and len({*map(len, level)}) == 1:
            level = list(itertools.chain.from_iterable(level))
    if len(kinds) != 1 or (kind := kinds.pop()) not in NUMBERS:
        return None
    numbers = np.asarray(source, object if kind is int else float)
    if kind in (int, np.int64) and not np.all(np.abs(numbers) < op.MOST_WHOLE):
        return None
    return Numbers(program.stored(numbers.astype(float)), numbers.shape, kind)


def items_in(program: Program, source: Any) -> Items | None:
    return program.once(as_items, source) if len(source) <= MOST_ITEMS else None


def as_items(program: Program, source: Any) -> Items:
    is_flat = type(source) is list or getattr(source, "ndim", 0) == 1
    is_flat = is_flat and not isinstance(source[0], list)
    if is_flat and (numbers := _as_numbers(program, source)):
        return Items(numbers.address, len(source), program.form_number(numbers.kind))
    records = list(map(program.record, source))
    width, forms = max(map(len, records)), {int(record[0]) for record in records}
    table = np.array([record + [0] * (width - len(record)) for record in records]).T
    if len(forms) > 1:
        return Items(program.stored(table), len(records), MIXED)
    return Items(program.stored(table[1:]), len(records), forms.pop())


def read_item(trace: Trace, items: Items, position: Any) -> Any:
    is_mixed = (form := trace.pin(items.form)) == MIXED
    if is_mixed:
        form = trace.pin(_cell(trace, items, int, 0, position))
    kinds = enumerate(kinds_in(form := trace.program.forms[form]), is_mixed)
    return rebuilt(form, (_cell(trace, items, kind, at, position) for at, kind in kinds))


def _cell(trace: Trace, items: Items, kind: type, column: int, row: Any) -> Any:
    if is_constant(items[:2]):
        return trace.load(op.LOAD, kind, row, items.address + column * items.length)
    address = trace.calculate(op.ADD, int, items.address, row)
    for _ in range(column):
        address = trace.calculate(op.ADD, int, address, items.length)
    return trace.load(op.LOAD, kind, address)


def position_of(trace: Trace, source: Any, key: Any) -> Variable | None:
    """Where a key comes in a large dict, set or list, or -1. None if Python must be asked."""
    is_large = type(source) in (dict, set, frozenset, list) and len(source) >= FEWEST_KEYS
    if not is_large or is_constant(key) or (mark := trace.program.once(_indexed, source)) is None:
        return None
    try:
        entry, length = entry_of(trace, key)
    except CompileError:
        return None
    return trace.calculate_from(op.FIND, int, [mark, *entry[:length]])


def _indexed(program: Program, source: Sequence[Any]) -> float | None:
    """Put each key's position in memory, under a mark that stands for the collection."""
    try:
        if len(set(keys := list(source))) < len(keys):
            return None
        groups = [(group, entries_of(program, group)) for group in grouped(keys)]
    except (CompileError, TypeError):
        return None
    mark = -program.stored([])
    for (_, positions, columns), entries in groups:
        length = len(columns) + 1
        rows = np.column_stack([np.full(len(positions), mark), entries[:, :length], positions])
        program.remember(rows, length + 1)
    return mark


def value_at(trace: Trace, mapping: Any, position: Any) -> Any:
    return read_item(trace, trace.program.once(_values, mapping), position)


def _values(program: Program, mapping: Any) -> Items:
    return as_items(program, list(mapping.values()))
