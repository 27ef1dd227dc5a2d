"""Where episodes begin."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from bellmark.base.arrays import Floats, copy_floats
from bellmark.base.errors import ModelError
from bellmark.models.pairs import Pairs
from bellmark.models.transitions import SUM_TOLERANCE

Start = Hashable | Mapping[Any, float] | Sequence[float] | Floats


def start_distribution(pairs: Pairs, start: Any) -> Floats:
    """Read a state, a ``{state: probability}`` mapping, a vector, or None for uniform."""
    if start in pairs.states:
        start = {start: 1.0}
    if start is None:
        return even_start(pairs)
    if hasattr(start, "to_dict"):  # A pandas Series.
        start = start.to_dict()
    if isinstance(start, list | np.ndarray) or _is_vector(start, len(pairs.states)):
        chances = copy_floats("start probabilities", start)
        if chances.shape != (len(pairs.states),):
            raise ModelError(
                f"start has shape {chances.shape}, but there are {len(pairs.states)} states"
            )
    else:
        by_state = start.items() if isinstance(start, Mapping) else [(start, 1.0)]
        positions = [_position(pairs, state) for state, _ in by_state]
        chances = np.zeros(len(pairs.states))
        chances[positions] = copy_floats("start probabilities", [chance for _, chance in by_state])
    if not np.all(chances >= 0):
        at = int(np.argmin(chances >= 0))
        raise ModelError(f"start gives state {pairs.states[at]!r} the probability {chances[at]:g}")
    if abs(chances.sum() - 1) > SUM_TOLERANCE:
        raise ModelError(f"start probabilities sum to {chances.sum():.7g}, not 1")
    return chances / float(chances.sum())


def even_start(pairs: Pairs) -> Floats:
    live = ~pairs.terminal if len(pairs) else pairs.terminal
    return live / np.count_nonzero(live)


def _is_vector(start: Any, states: int) -> bool:
    return type(start) is tuple and len(start) == states and float in map(type, start)


def _position(pairs: Pairs, state: Any) -> int:
    if (position := pairs.states.find(state)) is None:
        raise ModelError(f"start {state!r} is not a state; states look like {pairs.states!r}")
    return position
