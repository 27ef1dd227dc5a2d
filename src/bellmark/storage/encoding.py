"""Take a result apart into JSON and arrays, knowing nothing of what the result is.

Each object becomes one node, ``[kind, ...]``, after the nodes of its parts. A part is a plain
JSON value, or ``[n]`` for node n. So what was shared before saving is shared after loading.
"""

import dataclasses
import functools
import json
import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.base.errors import ModelError
from bellmark.compile.cache import is_ours
from bellmark.formats.spelling import is_plain
from bellmark.models.labels import Labels, unwrapped
from bellmark.storage.names import LeftOut, name_of
from bellmark.storage.runs import stored


class Encoder:
    def __init__(self, *, is_lenient: bool) -> None:
        self.is_lenient = is_lenient  # Whether to leave out unknown objects, as code always is.
        self.nodes: list[list[Any]] = []
        self.arrays: list[NDArray[Any]] = []
        self._seen: dict[int, tuple[int, Any]] = {}  # Holds each object, so its id stays its own.

    def part(self, thing: Any) -> Any:
        if thing is None or type(thing) in (bool, int, float, str):
            return thing
        if id(thing) not in self._seen:
            self.nodes.append(self._node(stored(thing)))
            self._seen[id(thing)] = len(self.nodes) - 1, thing
        return [self._seen[id(thing)][0]]

    def _node(self, thing: Any) -> list[Any]:
        if isinstance(thing, np.ndarray | np.generic) and not thing.dtype.hasobject:
            return self._numpy(thing)
        if isinstance(thing, np.random.Generator):
            return ["generator", self.part(thing.bit_generator.state)]
        if type(thing) is Labels:
            whole = thing[:]
            return ["labels", self.part(whole if isinstance(whole, range) else _as_json(thing))]
        if name := name_of(type(thing)):
            return ["object", name, {key: self.part(v) for key, v in _fields(thing).items()}]
        if isinstance(thing, range):
            return ["range", thing.start, thing.stop, thing.step]
        if isinstance(thing, tuple | list):
            return ["tuple" if isinstance(thing, tuple) else "list", *map(self.part, thing)]
        if isinstance(thing, dict):
            return ["dict", *(self.part(part) for item in thing.items() for part in item)]
        if isinstance(thing, int | float | str):
            return ["plain", unwrapped(thing)]
        if callable(thing) and (name := name_of(thing)):
            return ["definition", name]
        if callable(thing) or (self.is_lenient and not is_ours(type(thing))):
            return self._node(LeftOut.of(thing))
        raise _unsaveable(thing)

    def _numpy(self, thing: Any) -> list[Any]:
        if isinstance(thing, np.number | np.bool_):
            return ["number", thing.dtype.name, thing.item()]
        self.arrays.append(np.asarray(thing))
        kind = "array" if isinstance(thing, np.ndarray) else "record"
        return [kind, len(self.arrays) - 1, thing.dtype.isalignedstruct]


def _fields(thing: Any) -> dict[str, Any]:
    if isinstance(thing, tuple):
        return thing._asdict()  # type: ignore[attr-defined]
    if dataclasses.is_dataclass(thing):
        return {f.name: getattr(thing, f.name) for f in dataclasses.fields(thing) if f.init}
    return {
        name: value
        for name, value in vars(thing).items()
        if not isinstance(getattr(type(thing), name, None), functools.cached_property)
    }


def _as_json(labels: Labels) -> str:
    """No label is a list, so tuples can be written as lists."""

    def convert(part: Any) -> Any:
        if is_plain(plain := unwrapped(part)):
            return plain
        raise _unsaveable(next(label for label in labels if not is_plain(unwrapped(label))))

    return json.dumps(list(labels), default=convert, separators=(",", ":"), check_circular=False)


def _unsaveable(label: Any) -> ModelError:
    if is_ours(type(label)):
        return ModelError(f"the saved format has no name for a {type(label).__name__}")
    return ModelError(
        f"cannot save {reprlib.repr(label)}, of type {type(label).__name__}: labels must be "
        "numbers, strings, None, or nested tuples of those"
    )
