"""What a run needs in order to go on, as named arrays.

A record lists the arrays that learning changes in a method ``saved()``, under names that are part
of the saved format. It may list other records, and dicts, too. A record without that method has
all its arrays saved by position. To resume, a new run is prepared from the settings and the arrays
are copied into it, so their shapes and types are right. Kernels check no index, so a record that
holds indices checks them in a method ``is_sound(agent)``, and renumbers them for a changed problem
in a method ``take_over(old, moves)``.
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


class Moves(NamedTuple):
    """Where each state and pair of a table is in a wider one. The ends come last in both."""

    states: NDArray[np.uint32]
    pairs: NDArray[np.uint32]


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


def carry(part: Any, old: Any, moves: Moves) -> None:
    """Like `copy_into`, for a new part of a wider table. An array's length tells what it is by."""
    if hasattr(part, "take_over"):
        part.take_over(old, moves)
    elif hasattr(part, "forget"):
        pass  # It holds only the episode under way.
    elif hasattr(part, "saved"):
        carry(part.saved(), old.saved(), moves)
    elif isinstance(part, dict | tuple):
        for name in part if isinstance(part, dict) else range(len(part)):
            carry(part[name], old[name], moves)
    elif isinstance(part, np.ndarray):
        lengths = old.shape[-1:], part.shape[-1:]
        by = [each for each in moves[::-1] if lengths == (each.shape, (each[-1] + 1,))]
        part[(..., by[0]) if by else ...] = old
    else:
        copy_into(part, old)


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
