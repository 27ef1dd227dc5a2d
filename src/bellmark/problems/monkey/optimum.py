"""The best policy for survival, by backward induction over one tree at a time."""

import itertools
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.base.progress import Progress
from bellmark.compile.jit import inlined, kernel
from bellmark.problems.monkey import lattice
from bellmark.problems.monkey.lattice import AGES, GAP_TOPS, GRAVITY, ROWS, RULES, Bits

TOLERANCE = 1e-6  # Of the mean score.


class Optimum(NamedTuple):
    policy: lattice.JumpTable
    mean_score: float
    death_chance: float
    error_bound: float


def find_optimum() -> Optimum:
    """Look one tree further ahead each round, until every tree adds the same chance of dying.

    With `risk` the least chance of dying within n trees, let one more tree add
    ``death_chance * (1 - risk)`` to it, give or take `slack`, wherever the monkey is. Summed over a
    life, that bounds the trees passed by this policy, and by any better one, to within n + 1 and a
    share ``slack / death_chance`` of ``(1 - risk at the start) / death_chance``.
    """
    jumps, risk, start_risk = lattice.no_bits(), lattice.empty_layer(), 0.0
    alive = np.s_[GRAVITY:, slice(*lattice.safe_tops(AGES, 0))]
    with Progress("Solving the game") as progress:
        for trees in itertools.count(1):
            shorter, shorter_start_risk = risk[alive], start_risk
            risk, start_risk = _look_further(risk, jumps)
            death_chance = (start_risk - shorter_start_risk) / (1 - shorter_start_risk)
            slack = np.abs(risk[alive] - shorter - death_chance * (1 - shorter)).max()
            progress.update(None, f"{trees} trees ahead")
            if slack < TOLERANCE * death_chance:
                break
    mean_score = (1 - start_risk) / death_chance
    # The last term covers rounding, and the jumps and gaps that the lattice leaves out.
    error_bound = mean_score * slack / (death_chance - slack) + trees + 1 + 1e-7 * mean_score
    return Optimum(lattice.JumpTable(jumps), mean_score, death_chance, float(error_bound))


def _look_further(risk_after: Floats, jumps: Bits) -> tuple[Floats, float]:
    """The risk on meeting one more tree, and the risk at the start of the game."""
    risk, start_risk = lattice.empty_layer(), 0.0
    chances = lattice.jump_chances(), lattice.entry_chances() / len(GAP_TOPS)
    for gap, gap_top in enumerate(GAP_TOPS):
        start_risk += _plan_tree(gap_top, risk_after, *chances, jumps[gap], risk) / len(GAP_TOPS)
    return risk, start_risk


@kernel
def _plan_tree(
    gap_top: int,
    risk_after: Floats,
    jump_chances: Floats,
    entry_chances: Floats,
    jumps: Bits,
    risk_before: Floats,
) -> float:
    """Fill in one tree's `jumps`, add its share to `risk_before`, and give the starting risk."""
    risk, jump_risk = risk_after.copy(), np.empty(lattice.COLUMNS)
    jumps.fill(0)
    _mark_deaths(risk, AGES, gap_top)
    for age in range(AGES - 1, -1, -1):
        start, stop = lattice.safe_tops(age, gap_top)
        jumping = jump_risk[start:stop]
        jumping.fill(0)
        for row in range(lattice.row_of(0), ROWS):
            rise, next_row = lattice.flight(row)
            lattice.add_scaled(jumping, jump_chances[row], risk[next_row, start + rise :])
        # Downwards, so that each row is read before it is overwritten.
        for row in range(ROWS - 1, GRAVITY - 1, -1):
            rise, next_row = lattice.flight(row)
            swinging = risk[next_row, start + rise :]
            _choose(jumping, swinging, risk[row, start:], jumps[row, start:], np.uint32(1 << age))
        if lattice.safe_tops(age + 1, gap_top) != (start, stop):
            _mark_deaths(risk, age, gap_top)
        if entry_chances[age] > 0:
            lattice.add_layer(risk_before, entry_chances[age], risk)
    return risk[lattice.row_of(0), RULES.starting_top]


@inlined
def _choose(jumping: Floats, swinging: Floats, best: Floats, jumps: Bits, bit: np.uint32) -> None:
    for top in range(len(jumping)):
        jump, swing = jumping[top], swinging[top]
        best[top] = jump if jump < swing else swing
        jumps[top] |= bit if jump < swing else np.uint32(0)


@inlined
def _mark_deaths(risk: Floats, age: int, gap_top: int) -> None:
    start, stop = lattice.safe_tops(age, gap_top)
    for row in range(ROWS):
        risk[row, : start if row >= GRAVITY else stop].fill(1)  # No live monkey falls so fast.
        risk[row, stop:].fill(1)
