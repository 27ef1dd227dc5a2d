"""The exact mean score of a policy, by following the chance of every state from tree to tree."""

import math
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.base.jit import inlined, kernel
from bellmark.base.progress import Progress
from bellmark.models.controller import Controller
from bellmark.problems.monkey import lattice
from bellmark.problems.monkey import rules as game
from bellmark.problems.monkey.lattice import AGES, GAP_TOPS, GRAVITY, ROWS, RULES, Bits

TOLERANCE = 1e-6  # Of the mean score.
MAX_TREES = 200
# Asking the policy is the costly part, so the monkey just swings in states this much rarer than
# death. A tree has about a million states, so all of them together stay within the tolerance.
NEGLIGIBLE = 1e-12


class Survival(NamedTuple):
    mean_score: float
    death_chance: float  # For each tree, once the start is forgotten.
    converged: bool


class Answers(NamedTuple):
    """Where the policy has been asked about one tree, and where it jumps."""

    asked: Bits
    jumps: Bits


def follow(policy: Controller) -> Survival:
    """Add up the chances of passing each tree, until the rest is a geometric series."""
    answers = list(map(Answers, lattice.no_bits(), lattice.no_bits()))
    arriving, entry_chances = lattice.empty_layer(), np.eye(AGES)[0]
    arriving[lattice.row_of(0), RULES.starting_top] = 1
    alive, score, death_chance, estimates = 1.0, 0.0, 0.01, [math.inf] * 2

    with Progress("Grading the policy") as progress:
        for tree in range(MAX_TREES):
            leaving, totals = lattice.empty_layer(), np.zeros(2)
            chances = arriving, lattice.jump_chances(), entry_chances, NEGLIGIBLE * death_chance
            for gap_top, known in zip(GAP_TOPS, answers, strict=True):
                totals += _pass_tree(policy, gap_top, known, *chances, leaving)
                progress.update(None, f"tree {tree + 1}")
            scored, death_chance = (totals / len(GAP_TOPS)).tolist()
            score += alive * scored
            alive *= (survived := float(leaving.sum())) / len(GAP_TOPS)
            estimates.append(score + alive * scored / death_chance)
            if not alive or np.ptp(estimates[-3:]) <= TOLERANCE * estimates[-1]:
                return Survival(estimates[-1], death_chance, converged=True)
            arriving, entry_chances = leaving / survived, lattice.entry_chances()
    return Survival(estimates[-1], death_chance, converged=False)


@kernel
def _pass_tree(
    policy: Controller,
    gap_top: int,
    answers: Answers,
    arriving: Floats,
    jump_chances: Floats,
    entry_chances: Floats,
    negligible: float,
    leaving: Floats,
) -> tuple[float, float]:
    """Add the survivors of one tree to `leaving`, and give the chances of scoring and of dying."""
    chance, jumping = np.zeros(arriving.shape), np.empty(lattice.COLUMNS)
    scored = died = 0.0
    for age in range(AGES):
        if entry_chances[age] > 0:
            lattice.add_scaled(chance.ravel(), entry_chances[age], arriving.ravel())
        start, stop = lattice.safe_tops(age, gap_top)
        bit = np.uint32(1 << age)
        jumping.fill(0)
        for row in range(GRAVITY, ROWS):
            here, asked = chance[row, start:stop], answers.asked[row, start:]
            jumps = answers.jumps[row, start:]
            if _any_unasked(here, asked, bit, negligible):
                seen = game.distance_at(age), gap_top, start, row + lattice.SLOWEST
                _ask(policy, seen, here, Answers(asked, jumps), bit, negligible)
            _take_off(here, jumps, bit, jumping[start:])
        _fly(chance, jumping, jump_chances, start, stop)
        if age + 1 == RULES.scoring_age:
            scored = chance.sum()
        died += _remove_dead(chance, age + 1, gap_top)
    lattice.add_scaled(leaving.ravel(), 1.0, chance.ravel())
    return scored, died


@inlined
def _any_unasked(chance: Floats, asked: Bits, bit: np.uint32, negligible: float) -> bool:
    count = 0
    for top in range(len(chance)):
        count += (chance[top] > negligible) & (asked[top] & bit == 0)
    return count > 0


@inlined
def _ask(
    policy: Controller,
    first: tuple[int, int, int, int],
    chance: Floats,
    answers: Answers,
    bit: np.uint32,
    negligible: float,
) -> None:
    """Ask about the states of one row that have come to matter. The row begins at `first`."""
    distance, gap_top, lowest, velocity = first
    for top in range(len(chance)):
        if chance[top] > negligible and not answers.asked[top] & bit:
            seen = float(distance), float(gap_top), float(lowest + top), float(velocity)
            answers.asked[top] |= bit
            answers.jumps[top] |= bit * np.uint32(policy.act(seen))


@inlined
def _take_off(chance: Floats, jumps: Bits, bit: np.uint32, jumping: Floats) -> None:
    for top in range(len(chance)):
        here = chance[top]
        leaps = here if jumps[top] & bit else 0.0
        jumping[top] += leaps
        chance[top] = here - leaps


@inlined
def _fly(chance: Floats, jumping: Floats, jump_chances: Floats, start: int, stop: int) -> None:
    """Move a layer on one frame, in place. Upwards, so that each row lands on an emptied one."""
    for row in range(GRAVITY, ROWS):
        rise, next_row = lattice.flight(row)
        swung, jumped = chance[row, start:stop], jumping[start:stop]
        landed, share = chance[next_row, start + rise :], jump_chances[row]
        for top in range(len(swung)):
            landed[top] = swung[top] + share * jumped[top]
            swung[top] = 0


@inlined
def _remove_dead(chance: Floats, age: int, gap_top: int) -> float:
    start, stop = lattice.safe_tops(age, gap_top)
    by_top = np.zeros(lattice.COLUMNS)  # Summing down the columns first can be vectorised.
    for row in range(ROWS):
        _move(chance[row, :start], by_top)
        _move(chance[row, stop:], by_top[stop:])
    return by_top.sum()


@inlined
def _move(source: Floats, target: Floats) -> None:
    lattice.add_scaled(target[: len(source)], 1.0, source)
    source.fill(0)
