"""The exact mean score of a policy, by following the chance of every state from tree to tree."""

import math
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.base.progress import Progress
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.models.policies.controller import Controller
from bellmark.problems.monkey import lattice
from bellmark.problems.monkey import rules as game
from bellmark.problems.monkey.lattice import AGES, GAP_TOPS, GRAVITY, ROWS, RULES, Bits

TOLERANCE = 1e-6  # Of the mean score.
MAX_TREES = 200
# Calling the policy is the costly part, so in states this much rarer than death it is taken to
# swing. A tree has about a million states, so together they stay within the tolerance.
NEGLIGIBLE = 1e-12


class Survival(NamedTuple):
    mean_score: float
    death_chance: float  # For each tree, in the long run.
    converged: bool


class PolicyCache(NamedTuple):
    """For one tree: the states in which the policy has been called, and those where it jumps."""

    asked: Bits
    jumps: Bits


class Workspace(NamedTuple):
    chance: Floats  # The layer at the present age.
    jumping: Floats  # By top.
    dying: Floats


def workspace() -> Workspace:
    return Workspace(lattice.empty_layer(), np.zeros(lattice.COLUMNS), np.zeros(lattice.COLUMNS))


def follow(policy: Controller) -> Survival:
    """Add up the chances of passing each tree, until the rest is a geometric series."""
    caches = list(map(PolicyCache, lattice.no_bits(), lattice.no_bits()))
    arriving, entry_chances = lattice.empty_layer(), np.eye(AGES)[0]
    arriving[lattice.row_of(0), RULES.starting_top] = 1
    alive, score, death_chance, estimates = 1.0, 0.0, 0.01, [math.inf] * 2

    with Progress("Grading the policy") as progress:
        for tree in range(MAX_TREES):
            leaving, totals, work = lattice.empty_layer(), np.zeros(2), workspace()
            chances = arriving, lattice.jump_chances(), entry_chances, NEGLIGIBLE * death_chance
            for gap_top, cache in zip(GAP_TOPS, caches, strict=True):
                totals += _pass_tree(policy, gap_top, cache, *chances, leaving, work)
                progress.update(None, f"tree {tree + 1}")
            last_frame_deaths, death_chance = (totals / len(GAP_TOPS)).tolist()
            survived = float(leaving.sum()) / len(GAP_TOPS)
            scored = survived + last_frame_deaths
            score, alive = score + alive * scored, alive * survived
            estimates.append(score + alive * scored / death_chance)
            if not alive or np.ptp(estimates[-3:]) <= TOLERANCE * estimates[-1]:
                return Survival(estimates[-1], death_chance, converged=True)
            arriving, entry_chances = leaving / leaving.sum(), lattice.entry_chances()
    return Survival(estimates[-1], death_chance, converged=False)


@lean_kernel
def _pass_tree(
    policy: Controller,
    gap_top: int,
    cache: PolicyCache,
    arriving: Floats,
    jump_chances: Floats,
    entry_chances: Floats,
    negligible: float,
    leaving: Floats,
    work: Workspace,
) -> tuple[float, float]:
    """Add one tree's survivors to `leaving`. Give the chance of dying as it scores, and at all."""
    chance, jumping, dying = work
    dying.fill(0)
    for age in range(AGES):
        if entry_chances[age] > 0:
            lattice.add_layer(chance, entry_chances[age], arriving)
        start, stop = lattice.safe_tops(age, gap_top)
        bit = np.uint32(1 << age)
        jumping.fill(0)
        for row in range(GRAVITY, ROWS):
            here, asked = chance[row, start:stop], cache.asked[row, start:]
            jumps = cache.jumps[row, start:]
            if _any_unasked(here, asked, bit, negligible):
                seen = game.distance_at(age), gap_top, start, row + lattice.SLOWEST
                _ask(policy, seen, here, PolicyCache(asked, jumps), bit, negligible)
            _take_off(here, jumps, bit, jumping[start:])
        _fly(chance, jumping, jump_chances, start, stop)
        early_deaths = dying.sum()  # A death in the last frame still scores the tree.
        _remove_dead(chance, age + 1, gap_top, dying)
    for row in range(ROWS):
        _move(chance[row], leaving[row])
    return dying.sum() - early_deaths, dying.sum()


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
    cache: PolicyCache,
    bit: np.uint32,
    negligible: float,
) -> None:
    """Call the policy in a row's new states that are not negligible. The first is `first`."""
    distance, gap_top, lowest, velocity = first
    for top in range(len(chance)):
        if chance[top] > negligible and not cache.asked[top] & bit:
            seen = float(distance), float(gap_top), float(lowest + top), float(velocity)
            cache.asked[top] |= bit
            cache.jumps[top] |= bit * np.uint32(policy.act(seen))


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
def _remove_dead(chance: Floats, age: int, gap_top: int, dying: Floats) -> None:
    start, stop = lattice.safe_tops(age, gap_top)
    for row in range(ROWS):
        _move(chance[row, :start], dying)
        _move(chance[row, stop:], dying[stop:])


@inlined
def _move(source: Floats, target: Floats) -> None:
    for top in range(len(source)):
        target[top] += source[top]
        source[top] = 0
