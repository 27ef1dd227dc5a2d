"""Lawn darts, from Harvard's CS181 course."""

from collections.abc import Iterator, Sequence

import numpy as np

from bellmark.base import settings
from bellmark.base.errors import SettingError
from bellmark.models.mdp import MDP
from bellmark.models.terms import described

BOARD = (
    (7, 12, 1, 14),
    (2, 13, 8, 11),
    (16, 3, 10, 5),
    (9, 6, 15, 4),
)


@described(state="total", action="aim")
def lawn_darts(
    board: Sequence[Sequence[int]] = BOARD, target: int = 101, accuracy: float = 0.6
) -> MDP:
    """Throw darts to total exactly the target (+1) and not more (-1).

    The state is the running total, and an action is the number aimed at.

    Args:
        board: Rows of distinct positive numbers. A dart off the board scores 0.
        target: The total that wins.
        accuracy: The chance of hitting the cell aimed at. Its four neighbours share the rest.

    Returns:
        An undiscounted model, whose value is the chance of winning less that of losing.

    Examples:
        >>> round(bm.solve(bm.problems.lawn_darts()).value, 3)
        0.918
    """
    target = settings.whole("target", target, 1)
    landings = _landings(board, settings.number("accuracy", accuracy, 0, 1))

    def aims(total: int) -> list[int]:
        return sorted(landings) if total < target else []

    def throw(total: int, aim: int) -> Iterator[tuple[float, int, float]]:
        for chance, points in landings[aim]:
            after = total + points
            yield chance, after, (after == target) - (after > target)

    return MDP.from_function(throw, start=0, actions=aims, discount=1)


def _landings(
    board: Sequence[Sequence[int]], accuracy: float
) -> dict[int, list[tuple[float, int]]]:
    """For each number aimed at, the chance of each score."""
    grid = np.array(board, dtype=object)
    cells = {at: settings.whole("a board's cell", grid[at], 1) for at in np.ndindex(grid.shape)}
    if grid.ndim != 2 or not 0 < len(set(cells.values())) == grid.size:
        raise SettingError(f"board must be equal rows of distinct numbers, not {board!r}")
    sides = (-1, 0), (1, 0), (0, -1), (0, 1)
    return {
        aim: [(accuracy, aim)]
        + [((1 - accuracy) / 4, cells.get((row + down, col + right), 0)) for down, right in sides]
        for (row, col), aim in cells.items()
    }
