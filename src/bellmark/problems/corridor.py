"""A problem whose best policy is random."""

from numpy.random import Generator

from bellmark.learning.representations.grid import Grid
from bellmark.models.simulator import Simulator

REVERSED, GOAL = 1, 3


def short_corridor(step_limit: int | None = 1000) -> Simulator:
    """Cross three cells that look alike. In the second, left and right are swapped.

    Sutton and Barto's example 13.1. Every step costs 1, and the observation is always 0. No fixed
    action arrives, but going right with a chance of 0.586 earns -11.66.

    Args:
        step_limit: Where episodes are cut off, or None for no limit.

    Returns:
        An undiscounted simulator with the actions "left" and "right".

    Examples:
        >>> mixed = lambda seen: {"left": 0.414, "right": 0.586}
        >>> round(bm.evaluate(bm.problems.short_corridor(), mixed).value)
        -12
    """
    return Simulator(
        reset,
        step,
        observe=observe,
        actions=("left", "right"),
        discount=1,
        step_limit=step_limit,
        recommended={"representation": Grid(1, low=0, high=1, keep_best=False)},
        name="short-corridor",
    )


def reset(rng: Generator) -> tuple[float]:
    return (0.0,)


def step(state: tuple[float], action: int, rng: Generator) -> tuple[tuple[float], float, bool]:
    (cell,) = state
    cell = max(cell + (1 if (action == 1) != (cell == REVERSED) else -1), 0.0)
    return (cell,), -1.0, cell == GOAL


def observe(state: tuple[float]) -> tuple[float]:
    return (0.0,)
