"""The cart and pole of Barto, Sutton and Anderson, as in Gymnasium's CartPole-v1."""

import math

from numpy.random import Generator

from bellmark.compile.jit import inlined
from bellmark.models.simulator import Simulator
from bellmark.models.terms import described

PoleState = tuple[float, float, float, float]

GRAVITY, FORCE, TICK = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_LENGTH = 0.1, 1.1, 0.5
MAX_POSITION, MAX_ANGLE = 2.4, math.radians(12)


@described(state=("position", "velocity", "angle", "angular velocity"), action="push")
def cart_pole(discount: float = 0.99, step_limit: int | None = 500) -> Simulator:
    """Push a cart left or right to keep a pole upright. Every step pays 1.

    The observation is ``(position, velocity, angle, angular velocity)``.

    Args:
        discount: From 0 to 1.
        step_limit: Where episodes are cut off, or None for no limit.

    Returns:
        A simulator with the actions "left" and "right".

    Examples:
        >>> pole = bm.problems.cart_pole(step_limit=100)
        >>> follow_the_pole = lambda seen: int(seen[2] + seen[3] > 0)
        >>> bm.evaluate(pole, follow_the_pole, episodes=5, seed=0).mean_return
        100.0
    """
    high = 2 * MAX_POSITION, math.inf, 2 * MAX_ANGLE, math.inf
    return Simulator(
        reset,
        step,
        actions=("left", "right"),
        discount=discount,
        step_limit=step_limit,
        bounds=([-bound for bound in high], high),
        name="cart-pole",
    )


def reset(rng: Generator) -> PoleState:
    return _small_offset(rng), _small_offset(rng), _small_offset(rng), _small_offset(rng)


def step(state: PoleState, action: int, rng: Generator) -> tuple[PoleState, float, bool]:
    position, velocity, angle, spin = state
    sine, cosine = _sine_and_cosine(angle)
    # The terms that do not depend on the action come first, so the processor can start on them.
    pole_share = POLE_MASS / TOTAL_MASS
    response = (TICK / HALF_LENGTH) / (4 / 3 - pole_share * cosine * cosine)
    push = (pole_share * HALF_LENGTH) * sine * (spin * spin)
    push += FORCE / TOTAL_MASS if action == 1 else -FORCE / TOTAL_MASS
    spin_gain = response * GRAVITY * sine - response * cosine * push
    velocity_gain = TICK * push - (pole_share * HALF_LENGTH) * cosine * spin_gain

    position, angle = position + TICK * velocity, angle + TICK * spin
    fallen = abs(position) > MAX_POSITION or abs(angle) > MAX_ANGLE
    return (position, velocity + velocity_gain, angle, spin + spin_gain), 1.0, fallen


@inlined
def _small_offset(rng: Generator) -> float:
    return -0.05 + 0.1 * rng.random()


@inlined
def _sine_and_cosine(angle: float) -> tuple[float, float]:
    """Taylor series, which are exact to rounding while the pole stands, and faster than libm."""
    if abs(angle) > MAX_ANGLE:
        return math.sin(angle), math.cos(angle)
    x2 = angle * angle
    x4 = x2 * x2
    x8 = x4 * x4
    sine = 1 - x2 * (1 / 6) + x4 * (1 / 120 - x2 * (1 / 5040))
    sine += x8 * (1 / 362880 - x2 * (1 / 39916800))
    cosine = 1 - x2 * (1 / 2) + x4 * (1 / 24 - x2 * (1 / 720))
    cosine += x8 * (1 / 40320 - x2 * (1 / 3628800))
    return angle * sine, cosine
