"""Plain data as JSON and arrays.

Plain data is numbers, text, None, ranges, arrays and `Node`s, in tuples, lists and dicts. Each but
the simplest becomes one entry, ``[kind, ...]``, after the entries of its members. A member is a
JSON value, or ``[n]`` for entry n. So what was shared before saving is shared after loading.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Entries = list[list[Any]]


@dataclass(frozen=True, eq=False)
class Node:
    """An object as the format knows it."""

    kind: str
    parts: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.parts[name]


def is_atom(thing: object) -> bool:
    return thing is None or type(thing) in (bool, int, float, str)


def memoised(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A function that converts each object once, and leaves JSON's own values as they are."""
    done: dict[int, tuple[Any, Any]] = {}  # Holds each object, so that its id stays its own.

    def once(thing: Any) -> Any:
        if is_atom(thing):
            return thing
        if id(thing) not in done:
            done[id(thing)] = convert(thing), thing
        return done[id(thing)][0]

    return once


def with_members(thing: Any, convert: Callable[[Any], Any]) -> Any:
    """A plain tuple, list, dict or node with its members converted. Anything else as it is."""
    if isinstance(thing, Node):
        return Node(thing.kind, with_members(thing.parts, convert))
    if isinstance(thing, dict):
        return {convert(key): convert(value) for key, value in thing.items()}
    if isinstance(thing, tuple | list):
        return (tuple if isinstance(thing, tuple) else list)(map(convert, thing))
    return thing


def replace_nodes(data: Any, replace: Callable[[Node], Any]) -> Any:
    """Replace each node, those within it first."""

    @memoised
    def visit(thing: Any) -> Any:
        thing = with_members(thing, visit)
        return replace(thing) if isinstance(thing, Node) else thing

    return visit(data)


def pack(data: Any) -> tuple[Entries, list[NDArray[Any]]]:
    entries: Entries = []
    arrays: list[NDArray[Any]] = []

    @memoised
    def member(thing: Any) -> list[int]:
        match thing:
            case Node(kind, parts):
                entry = ["object", kind, with_members(parts, member)]
            case np.ndarray():
                entry = ["array", len(arrays)]
                arrays.append(thing)
            case np.generic():
                entry = ["number", thing.dtype.name, thing.item()]
            case range():
                entry = ["range", thing.start, thing.stop, thing.step]
            case dict():
                entry = ["dict", *(member(part) for item in thing.items() for part in item)]
            case _:
                entry = [type(thing).__name__, *map(member, thing)]
        entries.append(entry)
        return [len(entries) - 1]

    member(data)
    return entries, arrays


def unpack(entries: Entries, arrays: list[NDArray[Any]]) -> Any:
    """The reverse of `pack`. It reads version 1's entries too."""
    made: list[Any] = []

    def member(encoded: Any) -> Any:
        return made[encoded[0]] if isinstance(encoded, list) else encoded

    for entry in entries:
        thing: Any
        match entry:
            case ["object", str(kind), parts]:
                thing = Node(kind, {name: member(part) for name, part in parts.items()})
            case ["array" | "record", number, *_]:
                thing = np.require(arrays[number], requirements="C")
            case ["number", kind, int() | float() as value]:
                thing = np.dtype(kind).type(value)
            case ["range", *bounds]:
                thing = range(*bounds)
            case ["tuple" | "list" as kind, *members]:
                thing = (tuple if kind == "tuple" else list)(map(member, members))
            case ["dict", *members]:
                keys, values = map(member, members[::2]), map(member, members[1::2])
                thing = dict(zip(keys, values, strict=True))
            case ["plain" | "labels" | "generator" | "definition" as kind, content]:
                thing = Node(kind, {"content": member(content)})
            case _:
                raise ValueError("it holds a part of an unknown kind")
        made.append(thing)
    return made[-1]
