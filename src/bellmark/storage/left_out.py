"""Users' code is never saved. This stands in for it, and compares it with what is passed again."""

import dataclasses
import inspect
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from bellmark.base.errors import SettingError
from bellmark.learning.agents.agent import Agent, arguments_of, parameters_of
from bellmark.learning.agents.varying import SCALARS
from bellmark.models.problem import as_problem, is_environment


class MismatchError(SettingError):
    """What was passed to `load` is not what the run was saved with."""


@dataclass(frozen=True, repr=False)
class LeftOut:
    """Stands where a user's function or object was.

    Attributes:
        name: The function's or the class's, or an environment's id.
        options: What an environment or an agent was made with, as far as that is known.
    """

    name: str
    options: dict[str, Any] | None = None

    @classmethod
    def of(cls, thing: object) -> "LeftOut":
        if isinstance(thing, Agent):
            plain = {k: v for k, v in arguments_of(thing).items() if type(v) in SCALARS}
            return cls(type(thing).__name__, plain)
        if not is_environment(thing):
            return cls(getattr(thing, "__name__", type(thing).__name__))
        problem = as_problem(thing)  # type: ignore[arg-type]
        options = {k: v for k, v in problem.options.items() if k != "render_mode"}
        return cls(problem.name, options if getattr(thing, "spec", None) else None)

    def __call__(self, *_: object) -> NoReturn:
        raise SettingError(f"{self.name} was not saved, since it is code; pass it to bm.load again")

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in (self.options or {}).items())
        return f"<{self.name}{options}, not saved>"


def lacks_code(thing: object) -> bool:
    return isinstance(thing, LeftOut) or any(map(lacks_code, (_members(thing) or {}).values()))


def supplied(name: str, saved: Any, given: Any) -> Any:
    """What was given, in place of a saved part that lacks its code."""
    if given is None or not lacks_code(saved):
        return saved
    if not _agree(saved, given):
        shown = LeftOut.of(given) if is_environment(given) else given
        raise MismatchError(
            f"the run was saved with {name}={saved!r}, which differs from "
            + repr(shown).replace(", not saved>", ">")
        )
    return given


def _agree(saved: Any, given: Any) -> bool:
    """Whether the settings are the same. Code cannot be compared."""
    if isinstance(saved, LeftOut) and isinstance(given, Agent):
        return _is_same_agent(saved, given)
    if isinstance(saved, LeftOut):
        return saved.options is None or _is_same_environment(saved, given)
    ours, theirs = _members(saved), _members(given)
    if ours is None or theirs is None:
        return saved is given or bool(np.array_equal(saved, given))
    is_alike = type(saved) is type(given) or not dataclasses.is_dataclass(saved)
    return (
        is_alike and ours.keys() == theirs.keys() and all(_agree(ours[k], theirs[k]) for k in ours)
    )


def _is_same_agent(saved: LeftOut, agent: Agent) -> bool:
    """A run goes on with the settings that it had, so others would be ignored in silence."""
    defaults = {name: each.default for name, each in parameters_of(agent).parameters.items()}
    ours, theirs = (defaults | (each.options or {}) for each in (saved, LeftOut.of(agent)))
    return saved.name == type(agent).__name__ and _agree(ours, theirs)


def _is_same_environment(saved: LeftOut, env: Any) -> bool:
    if not is_environment(env):
        return False
    if (given := LeftOut.of(env)).options is None:  # It was not made by its id.
        return True
    keywords = inspect.signature(type(env.unwrapped)).parameters.values()
    defaults = {keyword.name: keyword.default for keyword in keywords}
    return saved.name == given.name and _agree(
        *(defaults | (e.options or {}) for e in (saved, given))
    )


def _members(thing: Any) -> dict[Any, Any] | None:
    if dataclasses.is_dataclass(thing) and not isinstance(thing, type):
        return {field.name: getattr(thing, field.name) for field in dataclasses.fields(thing)}
    if isinstance(thing, tuple | list):
        return dict(enumerate(thing))
    return thing if isinstance(thing, dict) else None
