"""Discover a model from the user's functions."""

import reprlib
import sys
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import ModelError
from bellmark.base.progress import Progress
from bellmark.models.labels import Label, Labels
from bellmark.models.pairs import Pairs
from bellmark.models.transitions import MOST_OUTCOMES, RawTransitions

Actions = Callable[[Label], Iterable[Label]] | Iterable[Label]
Outcomes = Callable[[Label, Label], Iterable[tuple[float, Label, float]]]

MAX_STATES = 2_000_000
MAX_TRANSITIONS = 25_000_000
BYTES_PER_STATE = 500  # States that keep growing would fill the memory before they are too many.
BATCH = 2_000  # Transitions between looks at the limits and the clock.

_FINITE = {list, tuple, dict, str}

TRIPLES = "outcomes must give (probability, next_state, reward) triples"
UNHASHABLE = "is not hashable; use a tuple in place of a list or array"


class Discovery:
    """Walks breadth first from the start, numbering states as they appear."""

    def __init__(
        self, outcomes: Outcomes, actions: Actions, max_states: int, max_transitions: int
    ) -> None:
        if not callable(outcomes):
            raise ModelError(f"outcomes must be a function, not {reprlib.repr(outcomes)}")
        self.outcomes = outcomes
        self.max_states = settings.whole("max_states", max_states, 1)
        self.max_transitions = settings.whole("max_transitions", max_transitions, 1, MOST_OUTCOMES)
        # No function may give more items than this, so an endless generator is soon caught.
        self.longest = max(self.max_states, MAX_STATES)
        if callable(actions):
            self.actions = actions
        else:
            everywhere = self._listed(actions, "every state")
            self.actions = lambda _: everywhere

        self.states: list[Label] = []
        self.positions: dict[Label, int] = {}
        self.codes: dict[Label, int] = {}
        self.first_pair, self.action = array("I", [0]), array("I")
        self.first_outcome, self.successor = array("I", [0]), array("I")
        self.probability, self.reward = array("d"), array("d")
        self.latest_pair = self.batches_in_pair = 0

    def run(self, start: Any) -> tuple[Pairs, RawTransitions]:
        for state in start if isinstance(start, Mapping) else [start]:
            if not is_hashable(state):
                raise ModelError(f"start {reprlib.repr(state)} {UNHASHABLE}")
            self.positions[state] = len(self.states)
            self.states.append(state)
        if not self.states:
            raise ModelError("start names no state")
        with Progress("Finding states") as progress:
            self._walk(progress)
        self._check_limits()

        labels = Labels(self.states, self.positions), Labels(list(self.codes), self.codes)
        pairs = Pairs(*labels, np.asarray(self.first_pair), np.asarray(self.action))
        rows = map(np.asarray, (self.first_outcome, self.successor, self.probability, self.reward))
        first, successor, probability, reward = rows
        return pairs, RawTransitions(first, successor, probability, reward, reward_per_outcome=True)

    def _walk(self, progress: Progress) -> None:
        # This loop is all that bellmark adds to the user's functions, hence the local names.
        states, positions, successors = self.states, self.positions, self.successor
        probabilities, rewards, first_outcome = self.probability, self.reward, self.first_outcome
        outcomes, actions = self.outcomes, self.actions
        legal: list[Label] = []
        codes, countdown = array("I"), BATCH
        for state in states:
            given: Any = actions(state)
            listed = [*given] if type(given) in _FINITE else self._listed(given, state)
            if listed != legal:
                codes, legal = self._encode(listed, state), listed
            for action in legal:
                row = outcomes(state, action)
                try:
                    stream = iter(row)
                except TypeError:
                    raise _fault(state, action, f"{TRIPLES}, not {row!r}") from None
                for outcome in stream:
                    try:
                        probability, next_state, reward = outcome
                        if probability:
                            position = positions.get(next_state)
                            if position is None:
                                position = positions[next_state] = len(states)
                                states.append(next_state)
                            successors.append(position)
                            probabilities.append(probability)
                            rewards.append(reward)
                        elif probability != 0:
                            raise TypeError
                    except (TypeError, ValueError, OverflowError):
                        raise _fault(state, action, _what_is_wrong(outcome)) from None
                    countdown -= 1
                    if not countdown:
                        countdown = BATCH
                        self._take_stock(state, action, progress)
                first_outcome.append(len(successors))
            self.action += codes
            self.first_pair.append(len(self.action))

    def _take_stock(self, state: Label, action: Label, progress: Progress) -> None:
        pair = len(self.first_outcome)
        self.batches_in_pair = self.batches_in_pair + 1 if pair == self.latest_pair else 0
        self.latest_pair = pair
        if self.batches_in_pair * BATCH >= self.longest:
            raise _fault(state, action, self._endless("outcomes"))
        self._check_limits()
        progress.update(None, f"{len(self.states):,} states, {len(self.successor):,} transitions")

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

    def _encode(self, actions: list[Label], state: Label) -> "array[int]":
        codes = self.codes
        try:
            numbered = [codes.setdefault(action, len(codes)) for action in actions]
        except TypeError:
            action = next(action for action in actions if not is_hashable(action))
            raise ModelError(f"state {state!r}: action {action!r} {UNHASHABLE}") from None
        if len(set(numbered)) < len(numbered):
            [(action, _)] = Counter(actions).most_common(1)
            raise ModelError(f"state {state!r}, action {action!r} is listed twice")
        return array("I", numbered)

    def _check_limits(self) -> None:
        states = self.states
        if len(self.successor) > self.max_transitions:
            excess, limit = f"more than {self.max_transitions:,} transitions", "max_transitions"
        elif len(states) > self.max_states:
            excess, limit = f"more than {self.max_states:,} states", "max_states"
        elif len(states) * sys.getsizeof(states[-1]) > self.longest * BYTES_PER_STATE:
            excess, limit = f"{len(states):,} very large states", "max_states"
        else:
            return
        raise ModelError(
            f"found {excess}, and the latest states are {reprlib.repr(states[-3:])}. If part of "
            f"the state grows for ever, cap it; if the model is just large, raise {limit}="
        )

    def _endless(self, items: str) -> str:
        return f"its {items} seem never to end: {self.longest:,} so far. Raise max_states= for more"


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
    for name, number in ("probability", probability), ("reward", reward):
        try:
            array("d", [number])
        except (TypeError, OverflowError):
            return f"the {name} {reprlib.repr(number)} is not a number; {TRIPLES}"
    return f"next state {reprlib.repr(next_state)} {UNHASHABLE}"
