"""Discover a model from the user's functions, in plain Python."""

import math
import reprlib
import struct
import sys
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.compile.partial.workspace import LISTS_PER_STATE, Rows
from bellmark.models.labels import Label, unwrapped

Actions = Callable[[Label], Iterable[Label]] | Iterable[Label]
Outcomes = Callable[[Label, Label], Iterable[tuple[float, Label, float]]]

BATCH = 2**14  # States, pairs and outcomes that are listed at a time.

_FINITE = {list, tuple, dict, str}

TRIPLES = "outcomes must give (probability, next_state, reward) triples"
UNHASHABLE = "is not hashable; use a tuple in place of a list or array"


class _Lists(NamedTuple):
    """`Rows` in the making."""

    first_pair: list[int]
    action: list[int]
    first_outcome: list[int]
    successor: list[int]
    probability: list[Any]
    reward: list[Any]


class Walk:
    """Goes breadth first, numbering states and actions as they appear.

    Args:
        longest: No function may give more items than this, so an endless generator is caught.
    """

    def __init__(self, outcomes: Outcomes, actions: Actions, longest: int) -> None:
        if not callable(outcomes):
            raise ModelError(f"outcomes must be a function, not {reprlib.repr(outcomes)}")
        self.outcomes, self.longest = outcomes, longest
        self.actions = actions if callable(actions) else self._listed(actions, "every state")
        self.states: list[Label] = []
        self.positions: dict[Label, int] = {}
        self.codes: dict[Label, int] = {}
        self.is_closed = False  # Then no other state may appear.

    def start_from(self, start: Any) -> None:
        for state in start if isinstance(start, Mapping) else [start]:
            if not is_hashable(state):
                raise ModelError(f"start {reprlib.repr(state)} {UNHASHABLE}")
            self.include([state])
        if not self.states:
            raise ModelError("start names no state")

    def keep_to(self, states: Any, most: int) -> None:
        if not hasattr(states, "__iter__"):
            raise ModelError(f"states must be a collection, such as range(10), not {states!r}")
        if isinstance(states, set | frozenset):
            states = sorted(states, key=repr)
        listed = [*islice(states, most + 1)]
        if isinstance(states, np.ndarray):
            listed = list(map(unwrapped, listed))
        try:
            self.include(listed)
        except TypeError:
            state = next(state for state in listed if not is_hashable(state))
            raise ModelError(f"state {reprlib.repr(state)} {UNHASHABLE}") from None
        if len(self.positions) < len(listed):
            [(state, _)] = Counter(listed).most_common(1)
            raise ModelError(f"state {state!r} is listed twice in states=")
        if not listed:
            raise ModelError("states names no state")
        self.is_closed = True

    def include(self, states: list[Label]) -> None:
        self.positions.update(zip(states, range(len(self.states), sys.maxsize), strict=False))
        self.states += states

    def restart(self, states: int) -> None:
        """Forget all but so many of the first states."""
        del self.states[states:]
        self.positions = {state: position for position, state in enumerate(self.states)}
        self.codes.clear()

    def outcomes_of(self, state: Label, action: Label) -> list[Any]:
        """Those that are possible."""
        listed = map(tuple, islice(self.outcomes(state, action), self.longest))
        return [outcome for outcome in listed if outcome[0]]

    def number_action(self, action: Label) -> int:
        return self.codes.setdefault(action, len(self.codes))

    def legal(self, state: Label) -> list[Label]:
        if not callable(self.actions):
            return self.actions
        given: Any = self.actions(state)
        return [*given] if type(given) in _FINITE else self._listed(given, state)

    def expand(self, begin: int, seconds: float = math.inf) -> Rows:
        """The rows of some more states, from this one on."""
        rows = _Lists([0], [], [0], [], [], [])
        try:
            self._list(rows, begin, time.perf_counter() + seconds)
        except Exception:
            self._check_numbers(rows, begin)  # That fault came first.
            raise
        try:
            return Rows(*map(_as_array, "IIIIdd", rows))
        except struct.error:
            self._check_numbers(rows, begin)
            raise

    def _list(self, rows: _Lists, begin: int, deadline: float) -> None:
        # This loop is all that bellmark adds to the user's functions, hence the local names.
        states, positions, outcomes = self.states, self.positions, self.outcomes
        first_pair, actions, first_outcome, successors, probabilities, rewards = rows
        last: list[Label] = []
        codes: list[int] = []
        end, longest, is_closed = begin + BATCH, self.longest, self.is_closed
        most, clock = LISTS_PER_STATE * longest, time.perf_counter
        while begin < len(states) and begin + len(successors) < end:
            legal = self.legal(state := states[begin])
            if legal != last:
                codes, last = self._encode(legal, state), legal
            actions += codes
            for action in legal:
                row, left = outcomes(state, action), longest
                try:
                    stream = iter(row)
                except TypeError:
                    raise _fault(state, action, f"{TRIPLES}, not {row!r}") from None
                for outcome in stream:
                    if not (left := left - 1):
                        raise _fault(state, action, self._endless("outcomes"))
                    try:
                        probability, next_state, reward = outcome
                        if probability:
                            position = positions.get(next_state)
                            if position is None:
                                if is_closed:
                                    raise LookupError
                                position = positions[next_state] = len(states)
                                states.append(next_state)
                            successors.append(position)
                            probabilities.append(probability)
                            rewards.append(reward)
                        elif probability != 0:
                            raise TypeError
                    except (TypeError, ValueError):
                        raise _fault(state, action, _what_is_wrong(outcome)) from None
                    except LookupError:
                        raise _fault(state, action, _not_listed(next_state, states)) from None
                first_outcome.append(count := len(successors))
                if count > most:
                    raise ModelError(f"state {state!r}: {self._endless('outcomes', most)}")
            first_pair.append(len(actions))
            begin += 1
            if clock() > deadline:
                break

    def _check_numbers(self, rows: _Lists, begin: int) -> None:
        """Name the first probability or reward that is no number, if there is one."""
        for at, (probability, reward) in enumerate(zip(rows.probability, rows.reward, strict=True)):
            if fault := _not_a_number(probability, reward):
                pair = bisect_right(rows.first_outcome, at) - 1
                place = bisect_right(rows.first_pair, pair) - 1
                state = self.states[begin + place]
                action = self.legal(state)[pair - rows.first_pair[place]]
                raise _fault(state, action, fault) from None

    def _listed(self, actions: Any, state: Label) -> list[Label]:
        if type(actions) is range and not actions[self.longest :]:
            return [*actions]
        if isinstance(actions, set | frozenset):
            return sorted(actions, key=repr)  # A set's own order changes from process to process.
        if not hasattr(actions, "__iter__"):
            advice = "give a collection of actions, which is empty in a terminal state"
            raise ModelError(f"state {state!r}: actions gave {actions!r}; {advice}")
        if isinstance(actions, np.ndarray):
            actions = actions.tolist()
        if len(listed := [*islice(actions, self.longest)]) == self.longest:
            raise ModelError(f"state {state!r}: {self._endless('actions')}")
        return listed

    def _encode(self, actions: list[Label], state: Label) -> list[int]:
        codes = self.codes
        try:
            numbered = [codes.setdefault(action, len(codes)) for action in actions]
        except TypeError:
            action = next(action for action in actions if not is_hashable(action))
            raise ModelError(f"state {state!r}: action {action!r} {UNHASHABLE}") from None
        if len(set(numbered)) < len(numbered):
            [(action, _)] = Counter(actions).most_common(1)
            raise ModelError(f"state {state!r}, action {action!r} is listed twice")
        return numbered

    def _endless(self, items: str, count: int = 0) -> str:
        so_far = f"{count or self.longest:,} so far"
        return f"its {items} seem never to end: {so_far}. Raise max_states= for more"


def is_hashable(label: Any) -> bool:
    try:
        hash(label)
    except TypeError:
        return False
    return True


def _fault(state: Label, action: Label, fault: str) -> ModelError:
    return ModelError(f"state {state!r}, action {action!r}: {fault}")


def _what_is_wrong(outcome: Any) -> str:
    try:
        probability, next_state, reward = outcome
    except (TypeError, ValueError):
        return f"{TRIPLES}, but one is {reprlib.repr(outcome)}"
    unhashable = f"next state {reprlib.repr(next_state)} {UNHASHABLE}"
    return _not_a_number(probability, reward) or unhashable


def _not_a_number(probability: Any, reward: Any) -> str | None:
    for name, number in ("probability", probability), ("reward", reward):
        try:
            struct.pack("d", number)
        except struct.error:
            return f"the {name} {reprlib.repr(number)} is not a number; {TRIPLES}"
    return None


def _as_array(kind: str, numbers: list[Any]) -> Any:
    """Quicker than NumPy's way, which would also take text and None for numbers."""
    return np.frombuffer(bytearray(struct.pack(f"{len(numbers)}{kind}", *numbers)), kind)


def _not_listed(state: Label, states: list[Label]) -> str:
    fault = f"next state {reprlib.repr(state)} is not among states="
    if isinstance(state, float) and all(isinstance(each, int | float) for each in states):
        return f"{fault}; the nearest is {min(states, key=lambda each: abs(each - state))!r}"
    return f"{fault}, which look like {reprlib.repr(states[:3])}"
