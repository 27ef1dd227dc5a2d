"""The states of the 2014 game, laid out for the exact methods.

A state is ``(age, gap_top, top, velocity)``. Those of one tree and age form a layer, with a row
for each velocity and a column for each top. A frame shifts each row sideways and moves it down.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Floats
from bellmark.compile.jit import inlined, record
from bellmark.models.dynamics import Observation
from bellmark.problems.monkey import rules as game

RULES = game.VERSIONS[2014]
GRAVITY = RULES.gravities[0]
AGES = RULES.scoring_age
GAP_TOPS = range(game.LOWEST_GAP_TOP, game.HIGHEST_GAP_TOP + 1)

FASTEST = 60  # A jump is faster once in 2e18.
# No fall that fits on the screen is faster, even after one more frame.
SLOWEST = -math.isqrt(2 * GRAVITY * (game.SCREEN_HEIGHT - RULES.monkey_height)) - 2 * GRAVITY
ROWS, COLUMNS = FASTEST - SLOWEST + 1, game.SCREEN_HEIGHT + FASTEST + 1

Bits = NDArray[np.uint32]  # By gap, row and top. Bit k belongs to the tree's age k.


@record
class JumpTable(NamedTuple):
    """A controller that looks up whether to jump."""

    jumps: Bits

    def act(self, observation: Observation) -> int:
        distance, gap_top, top, velocity = observation
        gap = _clipped(int(gap_top) - game.LOWEST_GAP_TOP, len(self.jumps))
        row, column = _clipped(row_of(int(velocity)), ROWS), _clipped(int(top), COLUMNS)
        return int(self.jumps[gap, row, column] >> _clipped(game.age_at(distance), AGES)) & 1


def no_bits() -> Bits:
    return np.zeros((len(GAP_TOPS), ROWS, COLUMNS), np.uint32)


def empty_layer() -> Floats:
    return np.zeros((ROWS, COLUMNS))


def jump_chances() -> Floats:
    """For each row, the chance that a jump gives its velocity."""
    mean = game.MEAN_JUMP
    poisson = [
        math.exp(-mean) * mean**speed / math.factorial(speed) for speed in range(FASTEST + 1)
    ]
    return np.concatenate([np.zeros(row_of(0)), poisson])


def entry_chances() -> Floats:
    """For each age, the chance that the next tree is that old when this one is passed."""
    chances, extra = np.zeros(AGES), 1
    while (age := AGES - game.frames_between_trees(RULES, extra)) >= 0:
        chances[age] += game.SPACING_CHANCE * (1 - game.SPACING_CHANCE) ** (extra - 1)
        extra += 1
    return chances  # What is left out has the chance 2e-16.


@inlined
def row_of(velocity: int) -> int:
    return velocity - SLOWEST


@inlined
def flight(row: int) -> tuple[int, int]:
    """How far a frame shifts a row, and which row it becomes."""
    rise, velocity = game.fly(0, row + SLOWEST, GRAVITY)
    return rise, row_of(velocity)


@inlined
def safe_tops(age: int, gap_top: int) -> tuple[int, int]:
    """The start and the stop of the range of tops at which the monkey is alive."""
    start, stop = 0, COLUMNS
    while _is_fatal(age, gap_top, start):
        start += 1
    while _is_fatal(age, gap_top, stop - 1):
        stop -= 1
    return start, stop


@inlined
def add_scaled(total: Floats, weight: float, part: Floats) -> None:
    for at in range(len(total)):
        total[at] += weight * part[at]


@inlined
def add_layer(total: Floats, weight: float, part: Floats) -> None:
    for row in range(ROWS):
        add_scaled(total[row], weight, part[row])


@inlined
def _is_fatal(age: int, gap_top: int, top: int) -> bool:
    return game.hits_edge(RULES, top) or game.hits_trunk(RULES, age, gap_top, top)


@inlined
def _clipped(position: int, size: int) -> int:
    return min(max(position, 0), size - 1)
