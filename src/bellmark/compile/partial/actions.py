"""Give actions the numbers that one walk would, whatever order the machines met them in."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bellmark.base.arrays import Counts, Indices
from bellmark.base.errors import CompileError
from bellmark.compile.jit import lean_kernel
from bellmark.compile.partial.instructions import SMALL_ACTIONS
from bellmark.compile.partial.workspace import Rows, grown, unsigned

_DONE, _TWICE = -1, -2


class ActionNumbers:
    """The machine gives a small whole action as itself, and any other by its place in a list."""

    def __init__(self, others: list[Any], number_of: Callable[[Any], int]) -> None:
        self._others, self._number_of = others, number_of
        self._numbers = np.zeros(SMALL_ACTIONS, np.uint32)  # Plus 1, and so 0 until it is known.
        self._last_use = np.zeros(0, np.int64)  # For each number, the latest state's, plus 1.

    def renumber(self, rows: Rows, begin: int) -> None:
        """Change the actions of the rows of the states from this one on."""
        self._numbers = grown(self._numbers, SMALL_ACTIONS + len(self._others))
        place, pairs = np.zeros(2, np.int64), rows[:2]
        while (own := _renumber(*pairs, begin + 1, self._numbers, self._last_use, place)) >= 0:
            action = int(own) if own < SMALL_ACTIONS else self._others[own - SMALL_ACTIONS]
            self._numbers[own] = count = self._number_of(action) + 1
            self._last_use = grown(self._last_use, count)
        if own == _TWICE:
            raise CompileError("an action is listed twice")


@lean_kernel
def _renumber(
    first: Indices, action: Indices, mark: int, numbers: Indices, last_use: Counts, place: Counts
) -> int:
    """Go on from a state and a pair, and stop at an action that has no number yet."""
    pair = place[1]
    for state in range(place[0], len(first) - 1):
        while pair < first[unsigned(state + 1)]:
            own = action[unsigned(pair)]
            if not numbers[own]:
                place[0], place[1] = state, pair
                return np.int64(own)  # type: ignore[return-value]
            number = unsigned(numbers[own] - np.uint32(1))
            if last_use[number] == mark + state:
                return _TWICE
            last_use[number], action[unsigned(pair)], pair = mark + state, number, pair + 1
    return _DONE
