"""Number the observations of a discrete Gymnasium space."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from bellmark.base.errors import ModelError
from bellmark.models.gymnasium.bounds import members
from bellmark.models.gymnasium.labeller import Labeller
from bellmark.models.labels import Label, Labels

MAX_LISTED = 100_000  # A larger space's states are numbered as they turn up,
MAX_STATES = 2_000_000  # and this many may.
MAX_PIXELS = 1024  # The numbers in an image that serves as a state.
MAX_IMAGES = 200_000  # Their labels are long.


class ObservedStates:
    """Rows of the table by label. A label is the observation, with arrays and dicts as tuples."""

    def __init__(self, space: Any) -> None:
        self.space, self.label = space, Labeller.of(space)
        self.capacity = min(count(space), MAX_IMAGES if _has_image(space) else MAX_STATES)
        self.is_listed = self.capacity <= MAX_LISTED
        listed = _all_labels(space) if self.is_listed else []
        self.rows = {label: row for row, label in enumerate(listed)}

    def row(self, observation: Any) -> int:
        try:
            label = self.label(observation)
            if (row := self.rows.get(label)) is not None:
                return row
        except (KeyError, TypeError, ValueError):
            raise self._misfit(observation) from None
        if self.is_listed or not self.space.contains(observation):
            raise self._misfit(observation)
        if len(self.rows) == self.capacity:
            raise ModelError(
                f"the environment has shown over {self.capacity:,} states; pass a representation"
            )
        return self.rows.setdefault(label, len(self.rows))

    def labels(self) -> Labels:
        return Labels(list(self.rows), dict(self.rows))

    def _misfit(self, observation: Any) -> ModelError:
        return ModelError(f"the observation {observation!r} is not in its space, {self.space}")


def count(space: Any) -> int:
    """How many observations a space holds, or 0 if it is not discrete."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return math.prod(MAX_STATES if _is_text(part) else count(part) for part in members(space))
    if _is_small_image(space):
        return MAX_STATES
    ranges = _ranges(space)
    return 0 if ranges is None else math.prod(map(len, ranges))


def _is_text(space: Any) -> bool:
    """Text, or a space of another package that holds strings, as MiniGrid's missions do."""
    return isinstance(space, spaces.Text) or getattr(space.dtype, "kind", "") == "U"


def _is_whole(space: Any) -> bool:
    return isinstance(space, spaces.Box) and space.dtype.kind in "iub" and space.shape != ()


def _is_small_image(space: Any) -> bool:
    return _is_whole(space) and len(space.shape) > 1 and math.prod(space.shape) <= MAX_PIXELS


def _has_image(space: Any) -> bool:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return any(map(_has_image, members(space)))
    return _is_small_image(space)


def _ranges(space: Any) -> list[range] | None:
    if _is_whole(space) and math.prod(space.shape) <= MAX_PIXELS:
        sides = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
        ranges = [range(low, high + 1) for low, high in sides]
        return ranges if math.prod(r.stop - r.start for r in ranges) <= MAX_LISTED else None
    if isinstance(space, spaces.MultiBinary):
        return [range(2)] * math.prod(space.shape)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        return [
            range(start, start + n)
            for start, n in zip(
                np.ravel(space.start).tolist(), np.ravel(sizes).tolist(), strict=True
            )
        ]
    return None


def _all_labels(space: Any) -> Sequence[Label]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return list(itertools.product(*map(_all_labels, members(space))))
    ranges = _ranges(space) or []
    return ranges[0] if isinstance(space, spaces.Discrete) else list(itertools.product(*ranges))
