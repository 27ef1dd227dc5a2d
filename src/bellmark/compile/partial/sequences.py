"""Rules for tuples, lists, ranges and tables of numbers, and for going through them."""

import math
import operator
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.arithmetic import apply, cast
from bellmark.compile.partial.program import Listed
from bellmark.compile.partial.purity import item
from bellmark.compile.partial.rules import intrinsic, rule
from bellmark.compile.partial.tables import items_in, numbers_in, read_item
from bellmark.compile.partial.trace import MOST_UNSPILLED, Trace
from bellmark.compile.partial.values import (
    SHORT,
    Call,
    Cursor,
    Deque,
    Dict,
    Flattened,
    Frame,
    List,
    Range,
    Row,
    Set,
    Slice,
    Variable,
    Vector,
    View,
    is_changeable,
    is_constant,
    is_tuple,
    kind_of,
)

INDICES = int, np.int64
FEW = 4  # A loop over so many items is always unrolled.
UNROLLED = 48  # The most copies of a loop's body, counting those of the loops around it.
_INDEXED = list, Listed, tuple, str, range, np.ndarray


def is_iterator(value: Any) -> bool:
    return isinstance(value, Cursor | Frame)


def length_of(trace: Trace, value: Any) -> Any:
    if is_tuple(value):
        return len(value)
    if type(value) is View:
        value = value.parts[0]
    if type(value) is Dict and value.tag.is_spilled:
        value = value.parts[1]
    if type(value) is List and value.tag == List.SPILLED:
        return value.parts[1]
    if isinstance(value, List | Deque | Dict | Vector):
        return len(value.parts)
    if type(value) is Row and (table := numbers_in(trace.program, trace.pin(value.parts[0]))):
        return table.shape[len(value.parts) - 1]
    if type(value) is Range:
        start, stop, step = value.parts
        span = apply(trace, operator.sub, stop, start) if start != 0 else stop
        if (step := trace.pin(step)) != 1:
            span = apply(trace, operator.add, span, step - (1 if step > 0 else -1))
            span = apply(trace, operator.floordiv, span, step)
        return trace.calculate(op.GREATER, int, span, 0)
    return trace.ask(len, value)


def item_at(trace: Trace, value: Any, position: Any) -> Any:
    """The item at a position that is known to be from 0 to the last."""
    if type(value) is View:
        return _entry_at(trace, value, position)
    if type(value) is List and value.tag == List.SPILLED:
        return trace.read_spilled(value, position)
    if type(value) is Range or (type(value) is range and type(position) is Variable):
        start, _, step = value.parts if type(value) is Range else _bounds(value)
        return apply(
            trace, operator.add, start, apply(trace, operator.mul, cast(position, int), step)
        )
    if (number := _from_table(trace, value, position)) is not None:
        return number
    if is_tuple(value) or isinstance(value, List | Deque | Vector):
        members = value if is_tuple(value) else tuple(value.parts)
        if type(position) is not Variable or not is_constant(members):
            return members[trace.pin(position)]
        value = members
    if type(position) is Variable and (items := trace.ask(items_in, trace.program, value)):
        return read_item(trace, items, position)
    return trace.ask(item, value, position)


def members_of(trace: Trace, value: Any) -> list[Any]:
    """All the items of anything but an iterator. Code is specialised for their number."""
    if is_tuple(value):
        return list(value)
    if type(value) is List:
        trace.unspill(value)
        return list(value.parts)
    if type(value) is Dict:
        value = View("keys", [value])
    if not isinstance(value, Deque | Vector | Range | Row | View):
        return list(trace.pin(trace.ask(tuple, value)))
    if (length := trace.pin(length_of(trace, value))) > MOST_UNSPILLED:
        raise CompileError("it needs the whole of a long sequence at once")
    return [item_at(trace, value, position) for position in range(length)]


def next_item(trace: Trace, cursor: Cursor) -> list[Any]:
    """Move on, and give the item in a list, which is empty if there was none."""
    value, position, _ = cursor.parts
    length = length_of(trace, value)
    if cursor.tag is not None and type(length) is Variable:
        position = roll(trace, cursor)
    if not trace.decide(apply(trace, operator.lt, position, length)):
        cursor.parts = [(), 0, None]  # It stays exhausted, even if its list grows.
        return []
    member = item_at(trace, value, position)
    if cursor.tag is None:
        cursor.parts[1] = trace.act(op.ADD, position, 1)
    else:
        cursor.tag = cursor.parts[1] = position + 1
    return [member]


def roll(trace: Trace, cursor: Cursor) -> Variable:
    """Have the machine count the rest of a loop, and give its position."""
    cursor.tag, cursor.parts[1] = None, trace.act(op.COPY, cursor.parts[1])
    return cursor.parts[1]


def _bounds(numbers: Any) -> list[int]:
    return [numbers.start, numbers.stop, numbers.step]


def _entry_at(trace: Trace, view: View, position: Any) -> Any:
    mapping = view.parts[0]
    if mapping.tag.is_spilled:
        key, value = item_at(trace, mapping.parts[1], position)
        value = view.tag == "keys" or trace.unpack(op.READ, trace.peek(value))
    else:
        key, value = mapping.parts[trace.pin(position)]
    return {"keys": key, "values": value, "items": (key, value)}[view.tag]


def _from_table(trace: Trace, value: Any, position: Any) -> Any:
    source, *indices = value.parts if type(value) is Row else [value]
    is_table = type(source) in (np.ndarray, list) or (type(source) is tuple and len(source) > SHORT)
    if not (indices or (is_table and type(position) is Variable and is_constant(source))):
        return None
    if not (table := numbers_in(trace.program, source := trace.pin(source))):
        return None
    if len(indices := [*indices, position]) < len(table.shape):
        return Row(type(source), [source, *indices])
    offset = indices[0]
    for index, size in zip(indices[1:], table.shape[1:], strict=True):
        offset = trace.calculate(
            op.ADD, int, trace.calculate(op.MULTIPLY, int, offset, size), index
        )
    return trace.load(op.LOAD, table.kind, offset, table.address)


def pinned_index(trace: Trace, index: Any) -> Any:
    return slice(*map(trace.pin, index.parts)) if type(index) is Slice else trace.pin(index)


def _is_short_list(value: Any) -> bool:
    return type(value) is List or (type(value) is list and len(value) <= SHORT)


@rule(len)
def _length(trace: Trace, value: Any) -> Any:
    return length_of(trace, value)


@rule(slice)
def _slice(trace: Trace, *bounds: Any) -> Any:
    return NotImplemented if is_constant(bounds) else Slice(None, bounds)


@rule(range)
def _range(trace: Trace, first: Any, *rest: Any) -> Any:
    bounds = first, *rest
    if is_constant(bounds) or not all(kind_of(bound) in (*INDICES, bool) for bound in bounds):
        return NotImplemented
    start, stop, step = [*bounds, 1][:3] if rest else (0, first, 1)
    if len(bounds) > 3 or not (step := trace.pin(step)):
        raise ValueError("range has wrong arguments")
    return Range(None, [cast(start, int), cast(stop, int), int(step)])


@rule(iter)
def _iterate(trace: Trace, value: Any) -> Any:
    if is_iterator(value):
        return value
    if type(value) is Dict:
        value = View("keys", [value])
    watched = value.parts[0] if type(value) is View else None
    if isinstance(value, Deque | Set):
        watched = value
    if not (is_tuple(value) or isinstance(value, View | Deque) or kind_of(value) in _INDEXED):
        value = trace.ask(list, value)
    length = length_of(trace, value)
    if (is_constant(value) or type(value) is Row) and length > FEW:
        around = (part for frame in trace.frames for part in frame.parts if type(part) is Cursor)
        copies = math.prod(_copies(cursor) for cursor in around if cursor.tag is not None)
        indexes_state = type(value) is range and length <= trace.program.widest_state  # Probably.
        if copies * length > UNROLLED * 4**indexes_state or not (length <= 16 or indexes_state):
            return Cursor(None, [value, trace.act(op.COPY, 0), watched])
    return Cursor(0, [value, 0, watched])


def _copies(cursor: Cursor) -> int:
    value = cursor.parts[0]
    return 1 if type(value) is Variable else len(getattr(value, "parts", value)) or 1


@rule(operator.getitem)
def _subscript(trace: Trace, value: Any, index: Any) -> Any:
    is_own = is_tuple(value) or _is_short_list(value)
    if kind_of(index) is slice and is_own:
        if is_constant(value) and not is_constant(index) and len(value) > 8:
            return NotImplemented
        members = members_of(trace, value)[pinned_index(trace, index)]
        return tuple(members) if is_tuple(value) else List(List.FIXED, members)
    if not (is_own or type(value) is Deque or kind_of(value) in _INDEXED):
        return NotImplemented
    if type(value) is Variable and type(index) is not Variable:
        return NotImplemented
    if kind_of(value) is np.ndarray and type(index) is tuple and not is_constant(index):
        for part in index:
            if kind_of(part) not in INDICES or kind_of(value) is not np.ndarray:
                return NotImplemented
            if (value := _subscript(trace, value, part)) is NotImplemented:
                break
        return value
    if kind_of(index) not in INDICES and (kind_of(index) is not bool or not is_own):
        return NotImplemented
    length = length_of(trace, value)
    if is_constant((index, length)):
        return item_at(trace, value, range(length)[index])
    return item_at(trace, value, trace.calculate(op.WITHIN, int, index, length))


@rule(operator.add)
def _concatenate(trace: Trace, x: Any, y: Any) -> Any:
    if is_tuple(x) and is_tuple(y):
        return (*x, *y)
    if kind_of(x) is kind_of(y) is list and (_is_short_list(x) or _is_short_list(y)):
        return Call(_joined_lists, (x, y))
    return NotImplemented


def _joined_lists(x: Any, y: Any) -> Any:
    return [*x, *y]


@rule(operator.mul)
def _repeat(trace: Trace, x: Any, y: Any) -> Any:
    value, times = (x, y) if kind_of(y) in (*INDICES, bool) else (y, x)
    is_count = kind_of(times) in (int, bool) or (kind_of(times) is np.int64 and times is y)
    if not (is_count and (is_tuple(value) or _is_short_list(value))):
        return NotImplemented
    members, times = members_of(trace, value), int(trace.pin(times))
    if len(members) * times > MOST_UNSPILLED:
        raise CompileError("it makes a very long list")
    return tuple(members * times) if is_tuple(value) else List(List.FIXED, members * times)


@rule(tuple)
def _tuple(trace: Trace, value: Any = ()) -> Any:
    if is_iterator(value):
        return Call(_tuple_of_iterator, (value,))
    return tuple(members_of(trace, value))


def _tuple_of_iterator(items: Iterator[Any]) -> Any:
    return tuple([*items])  # noqa: C409


@rule(list, list.copy)
def _list(trace: Trace, value: Any = ()) -> Any:
    return Call(_new_list, (value,))


def _new_list(items: Any) -> Any:
    return [*items]


@rule(list.append)
def _append(trace: Trace, items: Any, member: Any) -> Any:
    if type(items) is not List:
        return NotImplemented
    if items.tag == List.SPILLED and any(map(is_changeable, Flattened(member).nodes)):
        trace.unspill(items)
    if items.tag == List.SPILLED:
        trace.append_spilled(items, member)
    else:
        items.tag = List.GROWN
        items.parts.append(member)
    return None


@rule(list.extend)
def _extend(trace: Trace, items: Any, more: Any) -> Any:
    if type(items) is not List:
        return NotImplemented
    if type(more) is List and items.tag != List.SPILLED == more.tag and not items.parts:
        items.tag, items.parts = more.tag, list(more.parts)  # Cells never change.
        return None
    is_at_hand = is_tuple(more) or (
        _is_short_list(more) and getattr(more, "tag", 0) != List.SPILLED
    )
    if more is items:
        more = tuple(members_of(trace, more))
    elif is_at_hand and items.tag != List.SPILLED:
        members = members_of(trace, more)
        items.tag = List.GROWN if items.parts else items.tag
        items.parts += members
        return None
    return Call(_append_each, (items, more))


def _append_each(items: Any, more: Any) -> None:
    for member in more:
        items.append(member)


@rule(operator.setitem, operator.delitem, list.pop, list.insert, list.reverse, list.clear)
def _edit(trace: Trace, function: Any, items: Any, *arguments: Any) -> Any:
    """Have Python do it to the list of parts."""
    if type(items) is not List:
        return NotImplemented
    trace.unspill(items)
    rest = list(arguments[1:])
    if arguments and kind_of(arguments[0]) is slice and rest:
        rest = [members_of(trace, rest[0])]
    return function(items.parts, *(pinned_index(trace, index) for index in arguments[:1]), *rest)


@rule(deque)
def _deque(trace: Trace, members: Any = (), maxlen: Any = None, **options: Any) -> Any:
    maxlen = trace.pin(options.pop("maxlen", maxlen))
    if is_iterator(members) or options:
        return NotImplemented
    return Deque(maxlen, deque(members_of(trace, members), maxlen))


@rule(deque.append, deque.appendleft, deque.pop, deque.popleft, deque.rotate, operator.setitem)
def _edit_deque(trace: Trace, function: Any, queue: Any, *arguments: Any) -> Any:
    if type(queue) is not Deque:
        return NotImplemented
    if function is not operator.setitem:
        trace.check_not_iterated(queue)
    places = function in (deque.rotate, operator.setitem)
    parts = deque(queue.parts, queue.tag)
    result = function(parts, *map(trace.pin, arguments[:places]), *arguments[places:])
    queue.parts = list(parts)
    return result


@intrinsic
def sorted_at_once(trace: Trace, keys: Any, members: Any, reverse: Any) -> Any:
    """Few whole numbers are sorted by exchanges, and anything else by Python."""
    kinds, ordered = set(map(kind_of, members)), list(members)
    if keys is None and len(kinds) == 1 and kinds <= set(INDICES) and len(members) <= SHORT / 2:
        kind = kinds.pop()
        for end in range(1, len(ordered) * (not is_constant(members))):
            for at in range(end, 0, -1):
                pair = ordered[at - 1 : at + 1]
                ordered[at - 1] = trace.calculate(op.LESSER, kind, *pair)
                ordered[at] = trace.calculate(op.GREATER, kind, *pair)
        ordered = sorted(members) if is_constant(members) else ordered
        return tuple(ordered[:: -1 if trace.pin(reverse) else 1])
    return trace.ask(_sorted, members if keys is None else keys, members, reverse)


def _sorted(keys: Any, members: Any, reverse: bool) -> Any:
    order = sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)
    return tuple(members[at] for at in order)
