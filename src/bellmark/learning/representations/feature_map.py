"""What a learner makes of an observation: its features, and which actions are legal."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError
from bellmark.compile.jit import inlined, record
from bellmark.compile.user_code import compile_function
from bellmark.learning.engine.table import Index, QTable

Function = Callable[[Any], Any]
Info = dict[str, Any]


@dataclass(frozen=True)
class InfoMask:
    """Stands for an environment's ``info["action_mask"]``."""

    seen: tuple[tuple[bool, ...], ...] = ()  # The first two different masks of the run.

    def __call__(self, info: Info | None, actions: int) -> Any:
        if info and "action_mask" in info:
            return info["action_mask"]
        if len(self.seen) > 1:
            raise ModelError(
                "the legal actions vary, and only the environment's info['action_mask'] tells "
                "them; call policy(observation, info)"
            )
        return self.seen[0] if self.seen else [True] * actions


Mask = Function | InfoMask | None


@dataclass(frozen=True)
class FeatureMap:
    """The user's functions of an observation, called from Python, with their results checked."""

    features: Function | None
    action_mask: Mask
    size: int  # Of the features.
    actions: int

    @classmethod
    def fitted(
        cls, features: Function | None, action_mask: Function | None, example: Any, actions: int
    ) -> "FeatureMap":
        feature_map = cls(
            features, action_mask, np.size(features(example) if features else example), actions
        )
        feature_map.see(example)
        feature_map.legal(example)
        return feature_map

    def see(self, observation: Any) -> Floats:
        seen = self.features(observation) if self.features else observation
        try:
            numbers = np.array(seen, dtype=float).reshape(self.size)
        except (TypeError, ValueError):
            what = "features" if self.features else "an observation"
            raise ModelError(f"expected {what} of {self.size} numbers, not {seen!r}") from None
        if np.isnan(numbers).any():
            raise ModelError(f"the observation {observation!r} gives NaN")
        return numbers

    def legal(self, observation: Any, info: Info | None = None) -> Flags:
        return legal_actions(self.action_mask, observation, info, self.actions)

    def compile(self, example: tuple[float, ...]) -> "CompiledFeatureMap":
        features = compile_function(self.features or _unchanged, example, role="the features")
        if np.ndim(features(example)) == 0:
            lone = features
            features = compile_function(lambda seen: (lone(seen),), example, role="the features")
        if self.action_mask is None:
            return CompiledFeatureMap(features, Unmasked())
        mask = compile_function(self.action_mask, example, role="the action mask")
        return CompiledFeatureMap(features, Masked(mask))


def legal_actions(mask: Mask, observation: Any, info: Info | None, actions: int) -> Flags:
    if mask is None:
        return np.ones(actions, np.bool_)
    flags = mask(info, actions) if isinstance(mask, InfoMask) else mask(observation)
    return checked_mask(flags, actions)


def checked_mask(mask: Any, actions: int) -> Flags:
    if np.shape(mask) != (actions,):
        raise ModelError(f"an action mask needs a flag for each of {actions} actions, not {mask!r}")
    return np.array(mask, dtype=np.bool_)


def _unchanged(observation: Any) -> Any:
    return observation


@record
class CompiledFeatureMap(NamedTuple):
    features: Function
    mask: Any

    def locate(self, observation: Any, representation: Any, q: QTable) -> Index:
        features = self.features(observation)
        refuse_nan(features)
        state = representation.locate(q, features)
        self.mask.apply(observation, q, state)
        return state


@record
class Unmasked(NamedTuple):
    unused: bool = False

    def apply(self, observation: Any, q: QTable, state: Index) -> None:
        pass


@record
class Masked(NamedTuple):
    function: Function

    def apply(self, observation: Any, q: QTable, state: Index) -> None:
        q.allow(state, self.function(observation))


@inlined
def refuse_nan(features: Any) -> None:
    is_nan = False
    for i in range(len(features)):
        is_nan |= math.isnan(features[i])
    if is_nan:
        raise ModelError("an observation, or a feature made of it, is NaN")
