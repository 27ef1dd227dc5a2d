"""The words in which a problem's results are shown. They change no result."""

import dataclasses
import functools
import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.models.labels import Label

F = TypeVar("F", bound=Callable[..., Any])


@dataclasses.dataclass(frozen=True, kw_only=True)
class Terms:
    """What tables, plots and reports call the parts of a problem.

    Args:
        state: A state's name, or a name for each part of a tuple or an observation.
        action: An action's name, such as "floor".
        unit: What rewards count, such as "drops"; or what a game's score does.
        is_cost: Rewards are costs with a minus sign, so show values with the sign turned.
        source: The call that builds the problem.
        shape: If states are numbers that count through a grid, its size along each part.
        names: Words for 0, 1, 2, ... under the name of the action, or of a part of the state.

    Examples:
        >>> import dataclasses
        >>> words = bm.Terms(state="age", unit="euros")
        >>> dataclasses.replace(bm.problems.forest(), terms=words).terms.unit
        'euros'
    """

    state: str | tuple[str, ...] = "state"
    action: str = "action"
    unit: str = ""
    is_cost: bool = False
    source: str = ""
    shape: tuple[int, ...] = ()
    names: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        parts = self.state if isinstance(self.state, tuple | list) else [self.state]
        lists = self.names.values() if isinstance(self.names, Mapping) else [None]
        if not all(isinstance(each, tuple | list) for each in lists):
            example = {"action": ["keep", "replace"]}
            raise SettingError(f"names must look like {example}, not {self.names!r}")
        for word in *parts, self.action, self.unit, self.source, *itertools.chain(*lists):
            if not isinstance(word, str):
                raise SettingError(f"a problem's terms must be text, not {word!r}")
        if isinstance(self.state, list):
            object.__setattr__(self, "state", tuple(parts))
        sizes = (
            settings.whole("a shape's size", size, 1) for size in np.ravel(self.shape).tolist()
        )
        object.__setattr__(self, "shape", tuple(sizes))


def word(terms: Terms, name: str, number: Label) -> str | None:
    """The problem's word for an action, or for a value of a state's part, if it has one."""
    known = terms.names.get(name, ())
    is_listed = isinstance(number, int | np.integer) and 0 <= number < len(known)
    return known[int(number)] if is_listed else None


def described(
    **terms: str | bool | Sequence[str | int] | Mapping[str, Sequence[str]],
) -> Callable[[F], F]:
    """Give `Terms` to the problem that a function builds, with the call as their source.

    Args:
        **terms: The keywords of `Terms`.

    Returns:
        A decorator.

    Examples:
        >>> @bm.described(state="age", unit="euros")
        ... def wood(size):
        ...     return bm.problems.forest(size)
        >>> wood(5).terms.source
        'wood(size=5)'
    """

    def decorate(build: F) -> F:
        @functools.wraps(build)
        def build_described(*args: Any, **keywords: Any) -> Any:
            problem = build(*args, **keywords)
            given = inspect.signature(build).bind(*args, **keywords).arguments
            call = f"{build.__name__}({', '.join(f'{k}={v!r}' for k, v in given.items())})"
            words = dataclasses.replace(problem.terms, source=call, **terms)
            return dataclasses.replace(problem, terms=words)

        return cast(F, build_described)

    return decorate
