"""From an environment's observations to states' labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmark.models.labels import Label, unwrapped


@dataclass(frozen=True)
class Labeller:
    """Makes tuples of arrays and dicts. It is plain data, so that a saved policy can keep it."""

    is_array: bool = False
    parts: tuple["Labeller", ...] = ()  # Of a tuple or a dict.
    keys: tuple[Any, ...] = ()  # Of a dict, in the order of its space.

    @classmethod
    def of(cls, space: Any) -> "Labeller":
        from gymnasium import spaces

        if isinstance(space, spaces.Dict):
            return cls(parts=tuple(map(cls.of, space.values())), keys=tuple(space.keys()))
        if isinstance(space, spaces.Tuple):
            return cls(parts=tuple(map(cls.of, space.spaces)))
        return cls(is_array=bool(space.shape))

    def __call__(self, observation: Any) -> Label:
        if self.is_array:
            return tuple(np.ravel(observation).tolist())
        if not self.parts:
            return unwrapped(observation)
        if self.keys and isinstance(observation, Mapping):
            observation = [observation[key] for key in self.keys]
        return tuple([part(seen) for part, seen in zip(self.parts, observation, strict=True)])
