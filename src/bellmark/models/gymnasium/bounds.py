"""What a Gymnasium space says about the range of its observations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from bellmark.base.arrays import Floats
from bellmark.base.errors import ModelError

_ARRAYS = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary


@dataclass(frozen=True)
class Flattener:
    """Makes a space's observations into vectors. It is data, so that a saved policy can keep it."""

    space: spaces.Space[Any]

    def __call__(self, observation: Any) -> Any:
        return spaces.flatten(self.space, observation)


def require_numbers(space: Any) -> None:
    """Refuse a space whose observations are not a fixed count of numbers."""
    if isinstance(space, spaces.Dict | spaces.Tuple | spaces.OneOf):
        for member in members(space):
            require_numbers(member)
    elif not isinstance(space, _ARRAYS):
        raise ModelError(
            f"observations in {space} are not a fixed count of numbers; make them so with the "
            "features= of a Grid, Tiles or a Network"
        )


def flat_bounds(space: Any) -> Floats:
    """The lows and the highs of a flattened observation, infinite where there is no bound."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return np.hstack([flat_bounds(member) for member in members(space)])
    box: Any = space if isinstance(space, spaces.Box) else spaces.flatten_space(space)
    # A box of integers holds its type's extremes in place of infinities.
    low = np.where(box.bounded_below, box.low.astype(float), -np.inf)
    high = np.where(box.bounded_above, box.high.astype(float), np.inf)
    return np.array([low.ravel(), high.ravel()])


def members(space: Any) -> list[Any]:
    return list(space.values() if isinstance(space, spaces.Dict) else space.spaces)
