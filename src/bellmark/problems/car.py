"""Moore's mountain car, with the constants of Gymnasium's MountainCar-v0."""

import math

from numpy.random import Generator

from bellmark.models.simulator import Simulator
from bellmark.models.terms import described

CarState = tuple[float, float]

LEFT_WALL, GOAL, RIGHT_WALL = -1.2, 0.5, 0.6
FORCE, GRAVITY, MAX_SPEED = 0.001, 0.0025, 0.07


@described(state=("position", "velocity"))
def mountain_car(discount: float = 1.0, step_limit: int | None = 200) -> Simulator:
    """Rock a weak car out of a valley. Every step costs 1.

    The observation is ``(position, velocity)``.

    Args:
        discount: From 0 to 1.
        step_limit: Where episodes are cut off, or None for no limit.

    Returns:
        A simulator with the actions "left", "coast" and "right".

    Examples:
        >>> car = bm.problems.mountain_car()
        >>> bm.evaluate(car, lambda seen: 2 if seen[1] >= 0 else 0, episodes=5, seed=0).value > -130
        True
    """
    return Simulator(
        reset,
        step,
        actions=("left", "coast", "right"),
        discount=discount,
        step_limit=step_limit,
        bounds=((LEFT_WALL, -MAX_SPEED), (RIGHT_WALL, MAX_SPEED)),
        name="mountain-car",
    )


def reset(rng: Generator) -> CarState:
    return rng.uniform(-0.6, -0.4), 0.0


def step(state: CarState, action: int, rng: Generator) -> tuple[CarState, float, bool]:
    position, velocity = state
    velocity += (action - 1) * FORCE - GRAVITY * math.cos(3 * position)
    velocity = min(max(velocity, -MAX_SPEED), MAX_SPEED)
    position = min(max(position + velocity, LEFT_WALL), RIGHT_WALL)
    if position == LEFT_WALL and velocity < 0:
        velocity = 0.0
    return (position, velocity), -1.0, position >= GOAL and velocity >= 0
