"""The rules, shared by the simulator, the solver and the game. Heights count pixels upwards."""

from typing import NamedTuple

from bellmark.compile.jit import inlined

JUMP = 1  # The other action, 0, swings on.
SCREEN_WIDTH, SCREEN_HEIGHT = 600, 400
FRAMES_A_SECOND = 10
SCROLL = 25  # Pixels a frame.
OPENING = 200
LOWEST_GAP_TOP, HIGHEST_GAP_TOP = 211, 340
MEAN_JUMP = 15.0  # A jump replaces the velocity with a Poisson draw.
SPACING_CHANCE = 0.2  # A geometric draw adds to the space between trees.
LAST_SHOWN_AGE = 24  # A tree's age is the number of frames since it was planted.
EDGE_REWARD, TRUNK_REWARD, TREE_REWARD = -10.0, -5.0, 1.0


class Rules(NamedTuple):
    """What differs between the game's versions."""

    gravities: tuple[int, int]  # Each game draws one of these, and does not show it.
    monkey_height: int
    starting_top: int
    spacing: int
    first_colliding_age: int
    scoring_age: int  # The first age at which the trunk is behind the monkey.
    trunk: tuple[int, int]  # Where a new trunk's left and right sides are drawn.


VERSIONS = {
    2014: Rules((3, 3), 56, 256, 463, first_colliding_age=20, scoring_age=25, trunk=(816, 891)),
    2018: Rules((1, 4), 57, 257, 575, first_colliding_age=11, scoring_age=18, trunk=(601, 716)),
}


@inlined
def fly(top: int, velocity: int, gravity: int) -> tuple[int, int]:
    return top + velocity, velocity - gravity


@inlined
def hits_edge(rules: Rules, top: int) -> bool:
    return (top > SCREEN_HEIGHT) | (top < rules.monkey_height)


@inlined
def can_collide(rules: Rules, age: int) -> bool:
    return (rules.first_colliding_age <= age) & (age < rules.scoring_age)


@inlined
def hits_trunk(rules: Rules, age: int, gap_top: int, top: int) -> bool:
    misses_opening = (top > gap_top) | (top - rules.monkey_height < gap_top - OPENING)
    return can_collide(rules, age) & misses_opening


@inlined
def frames_between_trees(rules: Rules, extra_spacing: int) -> int:
    return (rules.spacing + extra_spacing + SCROLL - 1) // SCROLL


@inlined
def gap_top_from(uniform: float) -> int:
    return SCREEN_HEIGHT - int((0.3 + 0.65 * uniform) * (SCREEN_HEIGHT - OPENING))


@inlined
def distance_at(age: int) -> int:
    return 485 - SCROLL * age


@inlined
def age_at(distance: float) -> int:
    return (distance_at(0) - int(distance)) // SCROLL
