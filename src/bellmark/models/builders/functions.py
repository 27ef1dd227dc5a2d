"""Discover a model from the user's functions."""

from array import array
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.models.labels import Label, Labels
from bellmark.models.pairs import Pairs
from bellmark.models.transitions import RawTransitions

Actions = Callable[[Label], Iterable[Label]]
Outcomes = Callable[[Label, Label], Iterable[tuple[float, Label, float]]]

MAX_STATES = 2_000_000
MAX_TRANSITIONS = 50_000_000


def discover(
    outcomes: Outcomes, start: Any, actions: Actions, max_states: int, max_transitions: int
) -> tuple[Pairs, RawTransitions]:
    """Walk breadth first from the start, numbering states as they appear."""
    states = list(start) if isinstance(start, Mapping) else [start]
    positions = {state: position for position, state in enumerate(states)}
    codes: dict[Label, int] = {}
    first_pair, pair_action, first_outcome = array("I", [0]), array("I"), array("I", [0])
    successors, probabilities, rewards = array("I"), array("d"), array("d")

    for state in states:
        for action in actions(state):
            pair_action.append(codes.setdefault(action, len(codes)))
            for probability, next_state, reward in outcomes(state, action):
                if probability == 0:
                    continue
                position = positions.setdefault(next_state, len(states))
                if position == len(states):
                    states.append(next_state)
                successors.append(position)
                probabilities.append(probability)
                rewards.append(reward)
            first_outcome.append(len(successors))
        first_pair.append(len(pair_action))
        if len(states) > max_states or len(successors) > max_transitions:
            raise ModelError(f"too many states or transitions; the latest are {states[-3:]}")

    labels = Labels(states, positions), Labels(list(codes), codes)
    pairs = Pairs(*labels, np.array(first_pair), np.array(pair_action))
    rows = np.array(first_outcome), np.array(successors), np.array(probabilities)
    return pairs, RawTransitions(*rows, np.array(rewards), reward_per_outcome=True)
