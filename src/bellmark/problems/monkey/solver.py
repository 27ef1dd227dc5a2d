"""The exact solver that the 2014 simulator carries."""

import functools
from dataclasses import dataclass

from numpy.typing import ArrayLike

from bellmark.base.errors import ModelError
from bellmark.compile import packing
from bellmark.evaluation.performance import ExactScore
from bellmark.models.policies.controller import Controller
from bellmark.models.policies.policy import ObservingPolicy
from bellmark.models.simulator import Simulator
from bellmark.problems.monkey.lattice import JumpTable
from bellmark.problems.monkey.optimum import find_optimum
from bellmark.problems.monkey.survival import follow


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalPolicy(ObservingPolicy):
    """Call it with ``(distance, gap_top, monkey_top, velocity)`` to get 0 (swing) or 1 (jump)."""

    compiled: JumpTable

    def __call__(self, observation: ArrayLike) -> int:
        if len(seen := tuple(packing.flatten(observation))) != 4:
            raise ModelError(f"expected an observation of four numbers, not {observation!r}")
        return self.compiled.act(seen)

    def __repr__(self) -> str:
        return "SurvivalPolicy()"


@dataclass(frozen=True)
class SurvivalSolver:
    game: tuple[object, ...]  # The `definition` of the simulator that it solves.

    def describes(self, simulator: Simulator) -> bool:
        return definition(simulator) == self.game

    def solve(self) -> ExactScore:
        return _best_play()

    def evaluate(self, policy: Controller) -> ExactScore:
        score, death_chance, converged = follow(policy)
        return ExactScore(
            value=score,
            mean_score=score,
            figures={"death_chance": death_chance},
            converged=converged,
        )


def definition(simulator: Simulator) -> tuple[object, ...]:
    """The parts that decide how a simulator plays."""
    return simulator.reset, simulator.step, simulator.observe, simulator.score, simulator.parameters


@functools.cache
def _best_play() -> ExactScore:
    table, score, death_chance, error_bound = find_optimum()
    return ExactScore(
        value=score,
        mean_score=score,
        figures={"death_chance": death_chance},
        converged=True,
        policy=SurvivalPolicy(table),
        error_bound=error_bound,
    )
