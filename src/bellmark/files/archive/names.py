"""The only classes and functions that a saved file may name. All other code is left out."""

import importlib
import inspect
from dataclasses import dataclass
from typing import Any, NoReturn

from bellmark.base.errors import SettingError

_HOMES_OF_CLASSES = "models", "exact", "learning", "problems", "estimation", "files.archive"
_OTHERS = "bellmark.base.streams:Stream", "bellmark.models.labels:unwrapped"


@dataclass(frozen=True, repr=False)
class LeftOut:
    """Stands where a user's function or object was."""

    name: str

    def __call__(self, *_: Any) -> NoReturn:
        raise SettingError(f"{self.name} was not saved, since it is code; pass it to bm.load again")

    def __repr__(self) -> str:
        return f"<{self.name}, not saved>"

    @classmethod
    def of(cls, thing: Any) -> "LeftOut":
        return cls(getattr(thing, "__name__", type(thing).__name__))


def name_of(definition: Any) -> str | None:
    """What a file calls this class or function, or None if it may not name it."""
    if not (inspect.isclass(definition) or inspect.isfunction(definition)):
        return None
    name = f"{definition.__module__}:{definition.__qualname__}"
    homes = _HOMES_OF_CLASSES if inspect.isclass(definition) else ("problems",)
    is_known = name in _OTHERS or name.startswith(tuple(f"bellmark.{home}." for home in homes))
    return name if is_known and definition.__qualname__.isidentifier() else None


def find(name: str) -> Any:
    """The reverse of `name_of`."""
    module, _, attribute = name.partition(":")
    if not module.startswith("bellmark.") or "__" in name:
        raise ValueError(f"it names {name!r}, which is not part of bellmark")
    if name_of(definition := getattr(importlib.import_module(module), attribute)) != name:
        raise ValueError(f"it names {name!r}, which saved files may not")
    return definition
