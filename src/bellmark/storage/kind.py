"""How one class is written in the saved format."""

import functools
import inspect
import numbers
import operator
from collections import ChainMap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.storage.left_out import LeftOut

_PLAIN: dict[Any, Any] = {
    float: numbers.Real,
    int: numbers.Real,
    str: str,
    bool: (numbers.Real, np.bool_),
}


@dataclass(frozen=True)
class Kind:
    """Files hold only the names given here, so the code's own names are free to change.

    Attributes:
        name: What files call the class.
        parts: What they call its parts, as words: ``name=attribute``, or one word for both.
        derived: The same for cached properties. They are computed before saving, and put back
            after loading, so later code cannot change them.
        optional: The same for those that are saved only if they have been read.
        build: Makes the object from its parts, by the files' names. By default, the class does.
        check: Whether a loaded object's parts fit each other, since kernels trust them.
    """

    name: str
    cls: type
    parts: str
    derived: str = ""
    optional: str = ""
    build: Callable[..., Any] | None = None
    check: Callable[[Any], Any] | None = None

    def take_apart(self, thing: Any, *, derive: bool) -> dict[str, Any]:
        for attribute in attributes(self.derived).values() if derive else ():
            with suppress(ModelError):  # It does not exist, as for a total with no limit.
                getattr(thing, attribute)
        parts = {
            name: operator.attrgetter(at)(thing) for name, at in attributes(self.parts).items()
        }
        cached = attributes(f"{self.derived} {self.optional}").items()
        return parts | {name: vars(thing)[at] for name, at in cached if _is_known(thing, at)}

    def put_together(self, parts: dict[str, Any]) -> Any:
        own, cached = attributes(self.parts), attributes(f"{self.derived} {self.optional}")
        given = {name: part for name, part in parts.items() if name not in cached}
        for name, part in given.items():
            if name not in own or not _is_of(part, _annotations(self.cls).get(own[name])):
                raise ValueError(f"its {self.name} has a wrong {name}")
        if self.build:
            thing = self.build(**given)
        else:
            thing = self.cls(**{own[name]: part for name, part in given.items()})
        for name in cached.keys() & parts.keys():
            vars(thing)[cached[name]] = parts[name]
        if self.check and not self.check(thing):
            raise ValueError(f"the parts of its {self.name} do not fit each other")
        return thing


@functools.cache
def attributes(words: str) -> dict[str, str]:
    return {word.partition("=")[0]: word.rpartition("=")[2] for word in words.split()}


def is_array(array: object, dtype: Any, *shape: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == shape


@functools.cache
def _annotations(cls: type) -> dict[str, Any]:
    return dict(ChainMap(*map(inspect.get_annotations, cls.__mro__)))


def _is_known(thing: object, attribute: str) -> bool:
    """A None is left out, as it may only mean that the code to find more was missing."""
    return vars(thing).get(attribute) is not None


def _is_of(part: object, declared: Any) -> bool:
    is_ours = isinstance(declared, type) and declared.__module__.startswith("bellmark.")
    return isinstance(part, (declared if is_ours else _PLAIN.get(declared, object), LeftOut))
