"""Rules for the dicts and sets that a function makes."""

import operator
from collections import Counter, defaultdict
from typing import Any

from bellmark.compile.partial import instructions as op
from bellmark.compile.partial.keys import entry_of
from bellmark.compile.partial.rules import rule, stands_in
from bellmark.compile.partial.sequences import is_iterator, members_of
from bellmark.compile.partial.tables import position_of, value_at
from bellmark.compile.partial.trace import Trace
from bellmark.compile.partial.values import (
    Call,
    Dict,
    Flattened,
    Keys,
    List,
    Set,
    View,
    is_changeable,
    is_constant,
    is_tuple,
    kind_of,
)


def spill(trace: Trace, mapping: Dict) -> None:
    """Move a dict to the heap, where the machine compares its keys."""
    keys = [_key(trace, key) for key, _ in mapping.parts]
    number, entries = trace.new_number(), List(List.GROWN, ())
    trace.spill(entries)
    for words, (key, value) in zip(keys, mapping.parts, strict=True):
        slot = _slot(trace, number, words)
        trace.poke(slot, value)
        trace.append_spilled(entries, (key, slot))
    mapping.tag, mapping.parts = mapping.tag._replace(is_spilled=True), [number, entries]


def _key(trace: Trace, key: Any) -> list[Any]:
    entry, length = entry_of(trace, key)
    return entry[:length]


def _slot(trace: Trace, number: Any, words: list[Any]) -> Any:
    return trace.calculate_from(op.SLOT, int, [words[0], number, *words[1:]])


def _locate(trace: Trace, mapping: Dict, key: Any, *, to_store: bool = False) -> tuple[Any, bool]:
    """A key's place among the parts, or its slot, and whether it is there."""
    if not mapping.tag.is_spilled:
        keys = tuple(key for key, _ in mapping.parts)
        is_small = not to_store and len(Flattened(key).leaves) == 1 and kind_of(key) is not float
        if is_constant(keys) and (is_constant(key) or is_small):
            place = trace.pin(trace.ask(_place_among, keys, key))
            return place, place is not None
        spill(trace, mapping)
    slot = _slot(trace, mapping.parts[0], _key(trace, key))
    return slot, trace.decide(trace.calculate(op.AT_MOST, bool, 0, trace.peek(slot)))


def _place_among(keys: tuple[Any, ...], key: Any) -> int | None:
    return {each: place for place, each in enumerate(keys)}.get(key)


def _value_at(trace: Trace, mapping: Dict, place: Any) -> Any:
    if mapping.tag.is_spilled:
        return trace.unpack(op.READ, trace.peek(place))
    return mapping.parts[place][1]


@rule(operator.getitem)
def _look_up(trace: Trace, mapping: Any, key: Any) -> Any:
    if type(mapping) is not Dict:
        return NotImplemented
    place, is_there = _locate(trace, mapping, key)
    if is_there:
        return _value_at(trace, mapping, place)
    if mapping.kind is Counter:
        return 0
    if mapping.tag.default is None:
        raise KeyError
    return Call(_add_default, (mapping, key, mapping.tag.default))


def _add_default(mapping: Any, key: Any, default: Any) -> Any:
    mapping[key] = value = default()
    return value


@rule(operator.contains)
def _has_key(trace: Trace, mapping: Any, key: Any) -> Any:
    return _locate(trace, mapping, key)[1] if type(mapping) is Dict else NotImplemented


@rule(operator.contains, operator.getitem, dict.get, list.index)
def _in_the_users_own(trace: Trace, function: Any, source: Any, key: Any, *default: Any) -> Any:
    is_search = function in (operator.contains, list.index)
    if not (is_search or type(source) is dict) or len(default) > (function is dict.get):
        return NotImplemented
    if (position := position_of(trace, source, key)) is None:
        return NotImplemented
    is_there = trace.calculate(op.AT_MOST, bool, 0, position)
    if function is operator.contains:
        return is_there
    if trace.decide(is_there):
        return position if is_search else value_at(trace, source, position)
    if function is not dict.get:
        raise LookupError
    return next(iter(default), None)


@rule(dict.get)
def _get(trace: Trace, mapping: Any, key: Any, default: Any = None) -> Any:
    if type(mapping) is Dict:
        place, is_there = _locate(trace, mapping, key)
        return _value_at(trace, mapping, place) if is_there else default
    if is_constant(default):
        return NotImplemented
    is_there = trace.decide(trace.ask(dict.__contains__, mapping, key))
    return trace.ask(dict.get, mapping, key) if is_there else default


@rule(operator.setitem)
def _store(trace: Trace, mapping: Any, key: Any, value: Any) -> Any:
    if type(mapping) is not Dict:
        return NotImplemented
    if mapping.tag.is_sealed:  # Each path must change a copy.
        trace.unspill(mapping)
    if not mapping.tag.is_spilled and any(map(is_changeable, Flattened(value).nodes)):
        key = _pinned(trace, key)
    place, is_there = _locate(trace, mapping, key, to_store=True)
    if not is_there:
        trace.check_not_iterated(mapping)
    if mapping.tag.is_spilled:
        trace.poke(place, value)
        if not is_there:
            trace.append_spilled(mapping.parts[1], (key, place))
    elif is_there:
        mapping.parts[place] = mapping.parts[place][0], value
    else:
        mapping.parts.append((key, value))
    return None


def _pinned(trace: Trace, key: Any) -> Any:
    if is_tuple(key):
        return tuple.__new__(type(key), [_pinned(trace, member) for member in key])
    return trace.pin(key)


@rule(operator.delitem, dict.pop)
def _remove(trace: Trace, function: Any, mapping: Any, key: Any, *default: Any) -> Any:
    if type(mapping) is not Dict:
        return NotImplemented
    trace.unspill(mapping)
    keys = tuple(key for key, _ in mapping.parts)
    if (place := trace.pin(trace.ask(_place_among, keys, key))) is not None:
        trace.check_not_iterated(mapping)
        return mapping.parts.pop(place)[1]
    (value,) = default
    return value


@rule(dict.keys, dict.values, dict.items)
def _view(trace: Trace, function: Any, mapping: Any) -> Any:
    return View(function.__name__, [mapping]) if type(mapping) is Dict else NotImplemented


@rule(Counter, defaultdict)
def _empty(trace: Trace, function: Any, *default: Any) -> Any:
    if len(default) != (function is defaultdict) or not all(type(d) is type for d in default):
        return NotImplemented
    return Dict(Keys(function, next(iter(default), None)), ())


@rule(dict.copy)
def _copy(trace: Trace, mapping: Any) -> Any:
    return Call(dict, (mapping,)) if kind_of(mapping) is dict else NotImplemented


@stands_in(dict)
def _dict(source: Any = (), /, **keywords: Any) -> Any:
    mapping: Any = {}
    _update(mapping, source)
    _update(mapping, keywords)
    return mapping


@stands_in(dict.update)
def _update(mapping: Any, source: Any = (), /, **keywords: Any) -> None:
    if hasattr(source, "keys"):
        for key in source.keys():  # noqa: SIM118
            mapping[key] = source[key]
    else:
        for key, value in source:
            mapping[key] = value
    for key in keywords:
        mapping[key] = keywords[key]


@stands_in(dict.fromkeys)
def _from_keys(keys: Any, value: Any = None, /) -> Any:
    return {key: value for key in keys}  # noqa: C420


@stands_in(dict.setdefault)
def _set_default(mapping: Any, key: Any, default: Any = None, /) -> Any:
    if key not in mapping:
        mapping[key] = default
    return dict.get(mapping, key)


@rule(set, set.copy)
def _set(trace: Trace, members: Any = ()) -> Any:
    return Call(_filled_set, (Set(None, ()), members))


def _filled_set(made: Any, members: Any) -> Any:
    made.update(members)
    return made


@rule(set.add, set.discard, set.remove, set.update, set.difference_update, set.intersection_update)
def _edit_set(trace: Trace, function: Any, edited: Any, argument: Any) -> Any:
    if type(edited) is not Set:
        return NotImplemented
    if is_iterator(argument):
        return Call(_edit_with_all, (function, edited, argument))
    trace.check_not_iterated(edited)
    takes_many = function.__name__.endswith("update")
    if type(argument) is Set and takes_many:
        argument = Set(None, argument.parts)
    elif type(argument) is List and takes_many:
        argument = tuple(members_of(trace, argument))
    elif any(map(is_changeable, Flattened(argument).nodes)):
        return NotImplemented
    parts = [*edited.parts, (function.__name__, argument)]
    if function is set.remove or any(kind.__hash__ is None for kind in _kinds(argument)):
        trace.ask(len, Set(None, parts))  # It may raise.
    edited.parts = parts
    return None


def _kinds(value: Any) -> list[type]:
    return list(map(kind_of, Flattened(value).leaves))


def _edit_with_all(edit: Any, edited: Any, members: Any) -> None:
    edit(edited, tuple(members))
