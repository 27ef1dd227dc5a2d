"""Match a policy to a model by label, where an environment shows the model in other terms."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.models.labels import Label, Labels
from bellmark.models.pairs import Pairs
from bellmark.models.values import ByState


class ActionNumbers(Labels):
    """An exported model's actions. Here they, and the states beside them, are places in `source`.

    Whatever is learned, read or estimated from the environment has these as its actions.
    """

    def __init__(self, numbers: Sequence[Label], source: Pairs) -> None:
        super().__init__(numbers)
        self.source = source


class ObservedLabels(Labels):
    """States that are an environment's observations, but for a few that it shows as others."""

    def __init__(self, labels: Sequence[Label], shown_as: dict[Label, Label]) -> None:
        super().__init__(labels)
        self.shown_as = shown_as


def source_of(thing: Any) -> Pairs | None:
    """The layout whose positions a policy, or another layout, is labelled with, if it is."""
    actions = getattr(thing.pairs if isinstance(thing, ByState) else thing, "actions", None)
    return actions.source if isinstance(actions, ActionNumbers) else None


def are_alike(one: Pairs, other: Pairs) -> bool:
    return one.states == other.states and one.actions == other.actions


def in_terms_of(pairs: Pairs, policy: Any) -> Any:
    """The policy under the labels that these pairs use."""
    is_own = isinstance(policy, ByState) and policy.pairs is pairs
    if not is_own:
        policy = _renumbered(policy, pairs)
    if not (isinstance(pairs.states, ObservedLabels) and isinstance(policy, Mapping)):
        return policy
    shown_as = pairs.states.shown_as
    if is_own and all(state in policy for state in shown_as):
        return policy
    keys = {s: s if s in policy else shown_as.get(s, s) for _, s in pairs.acting()}
    return {state: policy[key] for state, key in keys.items() if _answers(policy, key)}


def _renumbered(policy: Any, pairs: Pairs) -> Any:
    source, target = source_of(policy), source_of(pairs)
    named = pairs if target is None else target
    if source is None:
        is_labelled = target is not None and isinstance(policy, ByState)
        return (
            _numbered(policy, named) if is_labelled and are_alike(policy.pairs, named) else policy
        )
    if (target is not None and are_alike(source, target)) or not _overlap(source, named):
        return policy
    labelled = {
        state: _renamed(_choice(policy, source, at), functools.partial(_played_as, source, at))
        for at, state in source.acting()
        if state in named.states and _answers(policy, at)
    }
    return labelled if target is None else _numbered(labelled, target)


def _choice(policy: Any, pairs: Pairs, position: int) -> Any:
    """What the policy would answer in the exported environment."""
    if isinstance(policy, Mapping):
        return policy[position]
    return policy(position, {"action_mask": mask_at(pairs, position)})


def mask_at(pairs: Pairs, position: int) -> NDArray[np.int8]:
    """Which actions are legal in the state at a position, as Gymnasium flags them."""
    mask = np.zeros(len(pairs.actions), np.int8)
    mask.put(pairs.action[pairs.first[position] : pairs.first[position + 1]], 1)
    return mask


def _played_as(pairs: Pairs, position: int, number: int | None) -> Label:
    """The action that an exported environment takes for a number: the first, if it is illegal."""
    pair = None if number is None else pairs.find(position, pairs.actions[number])
    return pairs.action_of(pairs.of(position).start if pair is None else pair)


def _numbered(policy: Mapping[Label, Any], pairs: Pairs) -> dict[int, Any]:
    acting = [(at, state) for at, state in pairs.acting() if state in policy]
    return {at: _renamed(policy[state], pairs.actions.find) for at, state in acting}


def _renamed(choice: Any, rename: Callable[[Label], Label]) -> Any:
    """An action, or ``{action: probability}``, under other names."""
    if not isinstance(choice, Mapping):
        return rename(choice)
    chances: dict[Label, float] = {}
    for action, chance in choice.items():
        chances[rename(action)] = chances.get(rename(action), 0) + chance
    return chances


def _overlap(one: Pairs, other: Pairs) -> bool:
    shares_state = any(state in other.states for state in one.states)
    return shares_state and any(action in other.actions for action in one.actions)


def _answers(policy: Any, state: Label) -> bool:
    return not isinstance(policy, Mapping) or hasattr(policy, "__missing__") or state in policy
