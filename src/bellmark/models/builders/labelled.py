"""Arrays that are pandas frames, whose index and columns are labels."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.models.labels import Label, Labels, unwrapped
from bellmark.models.pairs import Pairs


class Arrays(NamedTuple):
    """Input by position, with the labels that were taken off it."""

    transitions: Any
    rewards: Any
    terminal: Any
    states: Labels | None = None
    actions: Labels | None = None

    def relabelled(self, pairs: Pairs) -> Pairs:
        if self.states is None:
            return pairs
        return replace(pairs, states=self.states, actions=self.actions or pairs.actions)


def aligned(transitions: Any, rewards: Any, layout: str, terminal: Any) -> Arrays:
    """Line a frame for each action, and the rewards, up by their labels."""
    if not _are_frames(transitions):
        for frame in transitions if isinstance(transitions, list | tuple) else [transitions]:
            if hasattr(frame, "iloc") and any(list(a) != list(range(len(a))) for a in frame.axes):
                raise ModelError("transitions with labels must be a list of frames, one an action")
        if hasattr(rewards, "iloc"):  # The states are then 0, 1, 2, ...
            rewards = _ordered(rewards, *(Labels(range(size)) for size in rewards.shape))
        return Arrays(transitions, rewards, terminal)
    if layout != "ass":
        raise ModelError("transitions: a list holds an S by S frame an action, with layout='ass'")
    states = _labels(label for frame in transitions for axis in frame.axes for label in axis)
    actions = None
    if _are_frames(rewards):
        rewards = [_spread(frame, states) for frame in rewards]
    elif hasattr(rewards, "iloc"):
        actions = _labels(rewards.columns) if rewards.ndim == 2 else None
        rewards = _ordered(rewards, states, *filter(None, [actions]))
    elif any(list(axis) != list(states) for frame in transitions for axis in frame.axes):
        raise ModelError(
            f"the frames' rows and columns do not all list the states {states!r} in that order, so "
            "rewards cannot go by position; give them as a pandas series or frame, by state"
        )
    matrices = [_spread(frame, states) for frame in transitions]
    return Arrays(matrices, rewards, _positions("terminal", terminal, states), states, actions)


def aligned_rows(transitions: Any, rewards: Any, states: Any, terminal: Any) -> tuple[Arrays, Any]:
    """For a frame with a row for each pair, whose columns are states. Also each row's state."""
    if not hasattr(transitions, "iloc") or transitions.ndim != 2:
        return Arrays(transitions, rewards, terminal), states
    labels = Labels(list(map(unwrapped, transitions.columns)))
    if hasattr(rewards, "iloc") and not rewards.index.equals(transitions.index):
        raise ModelError("rewards and transitions must have the same index")
    if np.shape(rewards) == transitions.shape and hasattr(rewards, "iloc"):
        rewards = rewards.reindex(columns=transitions.columns)
    arrays = Arrays(transitions, rewards, _positions("terminal", terminal, labels), labels)
    return arrays, _positions("states", states, labels)


def _are_frames(given: Any) -> bool:
    return (
        isinstance(given, list | tuple)
        and bool(given)
        and all(hasattr(each, "iloc") and each.ndim == 2 for each in given)
    )


def _labels(labels: Iterable[Label]) -> Labels:
    distinct = list(dict.fromkeys(map(unwrapped, labels)))
    return Labels(sorted(distinct) if all(type(label) is int for label in distinct) else distinct)


def _positions(name: str, labels: Any, known: Labels) -> Any:
    if labels is None or np.asarray(labels := list(labels), object).size == 0:
        return labels
    if all(isinstance(label, bool | np.bool_) for label in labels):  # A flag for each state.
        return labels
    positions = known.find_all(labels)
    for at in np.flatnonzero(positions < 0)[:1]:
        raise ModelError(
            f"{name} holds {labels[at]!r}, which is not among {known!r}. A pandas index and "
            "columns are labels; to go by position, pass .to_numpy()"
        )
    return positions


def _places(frame: Any, known: Iterable[Labels]) -> Any:
    if any(axis.has_duplicates for axis in frame.axes):
        raise ModelError("a frame's index or columns hold a label twice")
    axes = zip(frame.axes, known, strict=True)
    return np.ix_(*(_positions("a frame", axis, labels) for axis, labels in axes))


def _spread(frame: Any, states: Labels) -> Any:
    matrix = np.zeros((len(states), len(states)))
    matrix[_places(frame, [states, states])] = frame.to_numpy(float)
    return matrix


def _ordered(rewards: Any, *known: Labels) -> Any:
    """A state that is left out has no reward, which is refused unless it has no row either."""
    ordered = np.full([len(labels) for labels in known], np.nan)
    ordered[_places(rewards, known)] = rewards.to_numpy(float)
    return ordered
