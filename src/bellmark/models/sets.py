"""Sets of states, such as a target."""

import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from bellmark.base.arrays import Flags
from bellmark.base.errors import SettingError
from bellmark.models.labels import Label, Labels

States = Iterable[Label] | Callable[[Label], object]


class StateSet(Set[Label]):
    """A read-only set of a model's states, held as a flag for each. It has ``&``, ``|``, ``-``."""

    def __init__(self, states: Labels, flags: Flags) -> None:
        self.states, self.flags = states, flags

    def __contains__(self, state: object) -> bool:
        return (at := self.states.find(state)) is not None and bool(self.flags[at])

    def __iter__(self) -> Iterator[Label]:
        return iter(self.states.take(np.flatnonzero(self.flags)))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.flags))

    def __and__(self, other: Any) -> Set[Label]:
        return self._combined(other, np.logical_and, super().__and__)

    def __or__(self, other: Any) -> Set[Label]:
        return self._combined(other, np.logical_or, super().__or__)

    def __sub__(self, other: Any) -> Set[Label]:
        return self._combined(other, np.greater, super().__sub__)

    def _combined(self, other: Any, by_flag: np.ufunc, by_label: Callable[..., Any]) -> Any:
        if isinstance(other, StateSet) and other.states is self.states:
            return StateSet(self.states, by_flag(self.flags, other.flags))
        return by_label(other)

    @classmethod
    def _from_iterable(cls, labels: Iterable[Label]) -> frozenset[Label]:
        return frozenset(labels)

    def __repr__(self) -> str:
        shown = list(map(repr, self.states.take(np.flatnonzero(self.flags)[:6])))
        rest = [f"... {len(self):,} states"] * (len(self) > len(shown))
        return f"StateSet({{{', '.join(shown + rest)}}})"


def select(name: str, given: States, states: Labels, named: Mapping[str, StateSet]) -> StateSet:
    """Read a collection of states, a function of the state, one state, or the name of a set."""
    if isinstance(given, StateSet) and given.states is states:
        return given
    if callable(given) and given not in states:
        return StateSet(states, np.fromiter(map(bool, map(given, states)), np.bool_, len(states)))
    if isinstance(given, str) and given in named:
        if given in states and set(named[given]) != {given}:
            advice = f"pass [{given!r}] or mdp.sets[{given!r}]"
            raise SettingError(f"{name}={given!r} names both a state and a set; {advice}")
        return named[given]
    members = _members(name, given, states)
    if (at := states.find_all(members)).min(initial=0) < 0:
        known = f"states look like {states!r}" + f", and the sets are {list(named)}" * bool(named)
        stranger = reprlib.repr(members[int(np.argmin(at))])
        raise SettingError(f"{name}: there is no state {stranger}; {known}")
    flags = np.zeros(len(states), np.bool_)
    flags[at] = True
    return StateSet(states, flags)


def _members(name: str, given: Any, states: Labels) -> list[Label]:
    if isinstance(given, str | bytes) or not np.iterable(given):
        return [given]
    members = given.tolist() if isinstance(given, np.ndarray) else list(given)
    if given in states:  # A tuple, say.
        if all(member in states for member in members):
            advice = f"pass [{given!r}] or {members}"
            raise SettingError(f"{name}={given!r} could be one state or several; {advice}")
        return [given]
    are_flags = members and all(isinstance(member, bool | np.bool_) for member in members)
    if isinstance(given, Mapping) or (are_flags and not isinstance(states[0], bool | np.bool_)):
        raise SettingError(f"{name} must list the states themselves, not an entry for each state")
    return [tuple(member) if isinstance(member, list) else member for member in members]
