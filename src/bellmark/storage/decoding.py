"""Put together again what `encoding` took apart."""

import dataclasses
import inspect
import json
import numbers
from collections import ChainMap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.learning.schedules import Formula
from bellmark.models.labels import Label, Labels
from bellmark.storage import names
from bellmark.storage.learned import check_learned
from bellmark.storage.names import RENAMED, LeftOut
from bellmark.storage.runs import Code, with_code
from bellmark.storage.soundness import check

_BIT_GENERATORS = {"SFC64": np.random.SFC64, "PCG64": np.random.PCG64}
_PLAIN: dict[Any, Any] = {
    float: numbers.Real,
    int: numbers.Real,
    str: str,
    bool: (numbers.Real, np.bool_),
}


def decode(nodes: list[list[Any]], arrays: list[NDArray[Any]], given: Code) -> Any:
    """The last node's object."""
    built: list[Any] = []

    def part(encoded: Any) -> Any:
        return built[encoded[0]] if isinstance(encoded, list) else encoded

    for node in nodes:
        match node:
            case ["object", name, fields]:
                parts = {RENAMED.get(key, key): part(v) for key, v in fields.items()}
                thing = _object(names.find(name), parts)
            case ["array", number, is_aligned]:
                thing = _array(arrays[number], is_aligned)
            case ["record", number, is_aligned]:
                thing = _array(arrays[number].reshape(1), is_aligned)[0]
            case ["number", kind, int() | float() as value]:
                thing = np.dtype(kind).type(value)
            case ["generator", state]:
                thing = np.random.Generator(_BIT_GENERATORS[part(state)["bit_generator"]]())
                thing.bit_generator.state = part(state)
            case ["labels", listed]:
                thing = _labels(part(listed))
            case ["range", *bounds]:
                thing = range(*bounds)
            case ["tuple", *members]:
                thing = tuple(map(part, members))
            case ["list", *members]:
                thing = list(map(part, members))
            case ["dict", *members]:
                thing = dict(zip(map(part, members[::2]), map(part, members[1::2]), strict=True))
            case ["plain", value]:
                thing = value
            case ["definition", name]:
                thing = names.find(name)
            case _:
                raise ValueError("it holds a part of an unknown kind")
        built.append(with_code(thing, given))
    return built[-1]


def _object(kind: Any, fields: dict[str, Any]) -> Any:
    if not isinstance(kind, type):
        raise ValueError(f"{kind.__name__} is not a class")
    _check_plain_fields(kind, fields)
    # A Formula's constructor would try to compile the function that was left out.
    if issubclass(kind, tuple) or (dataclasses.is_dataclass(kind) and kind is not Formula):
        thing: Any = kind(**fields)
    else:
        thing = object.__new__(kind)
        vars(thing).update(fields)
    check(thing)
    check_learned(thing)
    return thing


def _check_plain_fields(kind: type, fields: dict[str, Any]) -> None:
    declared = ChainMap(*map(inspect.get_annotations, kind.__mro__))
    for name, value in fields.items():
        if not isinstance(value, (_PLAIN.get(declared.get(name), object), LeftOut)):
            raise ValueError(f"the {name} of its {kind.__name__} is no {declared[name].__name__}")


def _array(array: NDArray[Any], is_aligned: bool) -> NDArray[Any]:
    """NumPy's format keeps the padding of records, but forgets that it is alignment."""
    if not array.dtype.names:
        return np.require(array, requirements="C")
    fields = [(RENAMED.get(name, name), array.dtype[name]) for name in array.dtype.names]
    return array.view(np.dtype(fields, align=is_aligned)).view(np.recarray)


def _labels(listed: range | str) -> Labels:
    return Labels(listed if isinstance(listed, range) else list(map(_label, json.loads(listed))))


def _label(listed: Any) -> Label:
    if type(listed) is not list:
        return listed
    return tuple(map(_label, listed)) if list in map(type, listed) else tuple(listed)
