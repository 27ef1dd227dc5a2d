"""What a run needs in order to go on, as named arrays.

A record lists the arrays that learning changes in a method ``saved()``, under names that are part
of the saved format. It may list other records, and dicts, too. A record without that method has
all its arrays saved by position. To resume, a new run is prepared from the settings and the arrays
are copied into it, so their shapes and types are right. Kernels check no index, so a record that
holds indices checks them in a method ``is_sound(agent)``.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Saved = dict[str, Any]  # What a record's ``saved()`` gives.
Arrays = Mapping[str, NDArray[Any]]


class SavedState(NamedTuple):
    versions: dict[str, int]  # Of each part. A part's version rises when its arrays change meaning.
    arrays: Arrays
    env_state: tuple[float, ...]  # A compiled simulator's, flattened.


def arrays_of(part: object) -> Arrays:
    """The part's arrays by their dotted names. They are not copies."""
    return {
        name: np.array(json.dumps(leaf.bit_generator.state, default=np.ndarray.tolist))
        if isinstance(leaf, np.random.Generator)
        else leaf
        for name, leaf in _leaves(part)
    }


def fill(part: object, arrays: Arrays) -> None:
    """Copy what `arrays_of` gave into a part that was made from the same settings."""
    for name, leaf in _leaves(part):
        if (saved := arrays.get(name)) is None:
            raise ValueError(f"the array {name!r} is missing")
        if isinstance(leaf, np.random.Generator):
            leaf.bit_generator.state = json.loads(saved.item())
        elif (saved.dtype, saved.shape) != (leaf.dtype, leaf.shape):
            raise ValueError(f"the array {name!r} does not fit the run's settings")
        elif leaf.flags.writeable:
            leaf[...] = saved


def copy_into(part: object, source: object) -> None:
    fill(part, arrays_of(source))


def fields_of(record: Any) -> Saved:
    """A NumPy record's fields, as arrays that share its memory."""
    return {name: np.asarray(record)[name] for name in record.dtype.names}


def is_sound(part: Any, agent: Any) -> bool:
    """Whether kernels can trust a record. Without a check of its own, ask those within it."""
    if hasattr(part, "is_sound"):
        return bool(part.is_sound(agent))
    return not isinstance(part, tuple) or all(is_sound(member, agent) for member in part)


def _leaves(part: Any, *path: str) -> Iterator[tuple[str, Any]]:
    if hasattr(part, "saved"):
        part = part.saved()
    elif isinstance(part, tuple):
        part = dict(enumerate(part))
    elif isinstance(part, np.ndarray | np.void) and part.dtype.names:
        part = fields_of(part)
    if isinstance(part, dict):
        for name, member in part.items():
            yield from _leaves(member, *path, str(name))
    elif isinstance(part, np.ndarray | np.random.Generator):
        yield ".".join(path), part
