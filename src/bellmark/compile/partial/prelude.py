"""Built-in functions that loop or call back, written in Python for the interpreter to follow."""

import bisect
import collections
import functools
import heapq
import itertools
import math
import operator
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.rules import intrinsic, rule, stands_in
from bellmark.compile.partial.sequences import is_iterator, members_of, sorted_at_once
from bellmark.compile.partial.trace import Trace
from bellmark.compile.partial.values import (
    NUMBERS,
    Call,
    List,
    Node,
    Set,
    Variable,
    is_constant,
    is_tuple,
    kind_of,
)

_NOTHING: Any = object()
_COMPENSATES = sys.version_info >= (3, 12)
_COMPENSATES_WHOLES = sys.version_info >= (3, 14)
_CONSUMERS = (
    *(
        frozenset,
        collections.Counter,
        collections.deque,
        str.join,
        math.fsum,
        np.fromiter,
        itertools.product,
    ),
    *(itertools.combinations, itertools.permutations, itertools.combinations_with_replacement),
)


@rule(sum, min, max, any, all, math.prod, tuple.index, list.index, tuple.count, list.count)
def _of_one_object(trace: Trace, function: Any, value: Any, *rest: Any) -> Any:
    """Python is quicker with a collection that is not the function's own."""
    if type(value) is not Set and (isinstance(value, Node) or kind_of(value) in NUMBERS):
        return NotImplemented
    if (is_tuple(value) and not is_constant(value)) or (rest and function in (min, max)):
        return NotImplemented
    return trace.ask(function, value, *rest)


@rule(*_CONSUMERS)
def _of_iterators(trace: Trace, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if any(map(is_iterator, arguments)):
        return Call(_call_with_tuples, (function, *arguments), keywords)
    return NotImplemented


def _call_with_tuples(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return function(*[tuple(x) if isinstance(x, Iterator) else x for x in arguments], **keywords)


@stands_in(sum)
def _sum(items: Any, /, start: Any = 0) -> Any:
    if isinstance(start, str):
        raise TypeError
    total = start
    if not _COMPENSATES:
        for member in items:
            total = total + member
        return total
    lost, is_exact = 0.0, type(start) is int or type(start) is float
    for member in items:
        is_whole = type(member) is int or type(member) is bool
        if is_exact and type(total) is float and (is_whole or type(member) is float):
            before, total = total, total + member
            if _COMPENSATES_WHOLES or not is_whole:
                step = total - before  # Knuth's two-sum finds the same error as Python's way.
                lost += (before - (total - step)) + (member - step)
        else:
            if is_exact and not is_whole and type(member) is not float:
                total, lost, is_exact = _with_lost(total, lost), 0.0, False
            total = total + member
    return _with_lost(total, lost)


def _with_lost(total: Any, lost: float) -> Any:
    return total + lost if lost and abs(lost) < math.inf else total


@stands_in(math.prod)
def _product(items: Any, /, *, start: Any = 1) -> Any:
    return _reduce(operator.mul, items, start)


@stands_in(min)
def _min(*items: Any, key: Any = None, default: Any = _NOTHING) -> Any:
    return _extreme(min, operator.lt, items, key, default)


@stands_in(max)
def _max(*items: Any, key: Any = None, default: Any = _NOTHING) -> Any:
    return _extreme(max, operator.gt, items, key, default)


def _extreme(function: Any, beats: Any, items: Any, key: Any, default: Any) -> Any:
    best = best_key = _NOTHING
    for member in items[0] if len(items) == 1 else items:
        own = member if key is None else key(member)
        if best is _NOTHING:
            best, best_key = member, own
        elif key is None and _are_numbers(best, member):
            best = best_key = function(best, member)
        elif beats(own, best_key):
            best, best_key = member, own
    if (best is _NOTHING and default is _NOTHING) or (len(items) != 1 and default is not _NOTHING):
        raise ValueError
    return default if best is _NOTHING else best


@intrinsic
def _are_numbers(trace: Trace, x: Any, y: Any) -> bool:
    return kind_of(x) in NUMBERS and kind_of(y) in NUMBERS


@stands_in(any)
def _any(items: Any, /) -> bool:
    for member in items:  # noqa: SIM110
        if member:
            return True
    return False


@stands_in(all)
def _all(items: Any, /) -> bool:
    for member in items:  # noqa: SIM110
        if not member:
            return False
    return True


@stands_in(next)
def _next(items: Any, default: Any = _NOTHING, /) -> Any:
    if not isinstance(items, Iterator):
        raise TypeError
    for member in items:
        return member
    if default is _NOTHING:
        raise StopIteration
    return default


@stands_in(functools.reduce)
def _reduce(function: Any, items: Any, total: Any = _NOTHING, /) -> Any:
    for member in items:
        total = member if total is _NOTHING else function(total, member)
    if total is _NOTHING:
        raise TypeError
    return total


@stands_in(functools.partial)
def _partial(function: Any, /, *first: Any, **fixed: Any) -> Any:
    return lambda *rest, **keywords: function(*first, *rest, **{**fixed, **keywords})


@stands_in(enumerate)
def _enumerate(iterable: Any, start: int = 0) -> Iterator[Any]:
    return _numbered(iter(iterable), operator.index(start))


def _numbered(items: Any, number: int) -> Iterator[Any]:
    for member in items:
        yield number, member
        number += 1


@stands_in(zip)
def _zip(*iterables: Any, strict: bool = False) -> Iterator[Any]:
    return _zipped(_each(iter, iterables), strict)


def _each(function: Any, items: Any) -> Any:
    return (function(items[0]), *_each(function, items[1:])) if items else ()


def _zipped(iterators: Any, strict: bool) -> Iterator[Any]:
    while iterators:
        row: Any = ()
        for items in iterators:
            for member in items:
                row = (*row, member)
                break
            else:
                if strict and (row or any(True for _ in _chain(*iterators))):
                    raise ValueError
                return
        yield row


@stands_in(map)
def _map(function: Any, items: Any, /, *more: Any) -> Iterator[Any]:
    if more:
        return (function(*row) for row in zip(items, *more, strict=False))
    return (function(member) for member in items)


@stands_in(filter)
def _filter(function: Any, items: Any, /) -> Iterator[Any]:
    return (member for member in items if (member if function is None else function(member)))


@rule(reversed)
def _reversed_by_python(trace: Trace, value: Any) -> Any:
    is_own = is_tuple(value) or (
        isinstance(value, Node) and value.kind in (list, range, np.ndarray)
    )
    return Call(_reversed, (value,)) if is_own else trace.ask(reversed, value)


def _reversed(items: Any) -> Iterator[Any]:
    return (items[at] for at in range(len(items) - 1, -1, -1))


@stands_in(itertools.chain)
def _chain(*iterables: Any) -> Iterator[Any]:
    return (member for items in iterables for member in items)


@stands_in(itertools.chain.from_iterable)
def _chain_from(iterables: Any, /) -> Iterator[Any]:
    return (member for items in iterables for member in items)


@stands_in(itertools.count)
def _count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    while True:
        yield start
        start = start + step


@stands_in(itertools.accumulate)
def _accumulate(items: Any, func: Any = operator.add, *, initial: Any = None) -> Iterator[Any]:
    total = _NOTHING
    for member in items if initial is None else _chain((initial,), items):
        total = member if total is _NOTHING else func(total, member)
        yield total


@stands_in(itertools.pairwise)
def _pairwise(items: Any, /) -> Iterator[Any]:
    last = _NOTHING
    for member in items:
        if last is not _NOTHING:
            yield last, member
        last = member


@stands_in(itertools.product)
def _cartesian(*iterables: Any, repeat: int = 1) -> Iterator[Any]:
    return _rows(_each(_kept, iterables) * repeat)


def _kept(items: Any) -> Any:
    return items if isinstance(items, (range, tuple, str)) else list(items)


def _rows(choices: Any) -> Iterator[Any]:
    if not choices:
        yield ()
        return
    for row in _rows(choices[:-1]):
        for member in choices[-1]:
            yield (*row, member)


@rule(itertools.product)
def _cartesian_of_constants(trace: Trace, *iterables: Any, **keywords: Any) -> Any:
    is_known = is_constant((iterables, tuple(keywords.values())))
    return trace.ask(itertools.product, *iterables, **keywords) if is_known else NotImplemented


@stands_in(sorted)
def _sorted(items: Any, /, *, key: Any = None, reverse: bool = False) -> list[Any]:
    if key is None and _is_one_object(items):
        return list(_sorted_by_python(items, reverse))
    members = tuple(items)
    return list(sorted_at_once(None if key is None else tuple(map(key, members)), members, reverse))


@intrinsic
def _is_one_object(trace: Trace, items: Any) -> bool:
    return isinstance(items, Variable | Set)


@intrinsic
def _sorted_by_python(trace: Trace, items: Any, reverse: Any) -> Any:
    return trace.ask(sorted, items, reverse=reverse)


@stands_in(list.sort)
def _sort(items: Any, /, *, key: Any = None, reverse: bool = False) -> None:
    items[:] = sorted(items, key=key, reverse=reverse)


@stands_in(list.index, tuple.index)
def _index(items: Any, wanted: Any, /) -> int:
    for position, member in enumerate(items):
        if wanted in (member,):
            return position
    raise ValueError


@stands_in(list.count, tuple.count)
def _count_of(items: Any, wanted: Any, /) -> int:
    return sum(wanted in (member,) for member in items)


@stands_in(list.remove)
def _remove(items: Any, wanted: Any, /) -> None:
    del items[items.index(wanted)]


@rule(heapq.heapify, heapq.heappush, heapq.heappop, heapq.heapreplace, bisect.insort)
def _edit_by_python(trace: Trace, function: Any, items: Any, *rest: Any) -> Any:
    if type(items) is not List:
        return NotImplemented
    members = tuple(members_of(trace, items))
    result, edited = trace.ask(_edited, function.__name__, members, *rest)
    items.parts = members_of(trace, edited)
    return result


def _edited(name: str, members: Any, *rest: Any) -> Any:
    function = getattr(heapq if name.startswith("heap") else bisect, name)
    return function(items := list(members), *rest), tuple(items)


@stands_in(bisect.bisect_left)
def _bisect_left(a: Any, x: Any, lo: int = 0, hi: Any = None) -> int:
    return _search(a, x, lo, len(a) if hi is None else hi, False)


@stands_in(bisect.bisect_right)
def _bisect_right(a: Any, x: Any, lo: int = 0, hi: Any = None) -> int:
    return _search(a, x, lo, len(a) if hi is None else hi, True)


def _search(items: Any, x: Any, low: int, high: int, from_right: bool) -> int:
    if low < 0:
        raise ValueError
    low, high = _unknown(int(low)), _unknown(int(high))
    while low < high:
        middle = (low + high) >> 1
        is_beyond = not x < items[middle] if from_right else bool(items[middle] < x)
        low, high = low + is_beyond * (middle + 1 - low), middle + is_beyond * (high - middle)
    return low


@intrinsic
def _unknown(trace: Trace, number: Any) -> Any:
    """The same number, for which code is not specialised."""
    return trace.act(op.COPY, number)


@rule(np.searchsorted, np.ndarray.searchsorted)
def _search_table(trace: Trace, grid: Any, x: Any, **options: Any) -> Any:
    is_sorted = (
        type(grid) is np.ndarray and grid.ndim == 1 and grid.dtype.type in NUMBERS
    ) and np.all(grid[:-1] <= grid[1:])
    side = options.pop("side", "left")
    if not (is_sorted and type(x) is Variable and x.kind in NUMBERS) or options:
        return NotImplemented
    return Call(_search_sorted, (grid, x, {"left": False, "right": True}[trace.pin(side)]))


def _search_sorted(grid: Any, x: Any, from_right: bool) -> Any:
    if x != x or (len(grid) and grid[0] != grid[0]):
        raise ValueError
    return np.int64(_search(grid, x, 0, len(grid), from_right))
