"""The code of the built-in simulators, so that runs on them go on with nothing passed again."""

import numpy as np

from bellmark.problems import car, corridor, pole
from bellmark.problems.monkey import lattice, rules, simulator, solver
from bellmark.storage.kind import Kind, is_array
from bellmark.storage.version_1 import monkey

FUNCTIONS = {
    "cart-pole.reset": pole.reset,
    "cart-pole.step": pole.step,
    "mountain-car.reset": car.reset,
    "mountain-car.step": car.step,
    "short-corridor.reset": corridor.reset,
    "short-corridor.step": corridor.step,
    "short-corridor.observe": corridor.observe,
    "swingy-monkey.reset": simulator.reset,
    "swingy-monkey.step": simulator.step,
    "swingy-monkey.observe": simulator.observe,
    "swingy-monkey.score": simulator.score,
    "swingy-monkey.features": monkey.features,
}


def _is_sound(policy: solver.SurvivalPolicy) -> bool:
    return is_array(policy.compiled.jumps, np.uint32, *lattice.no_bits().shape)


KINDS = [
    Kind(
        "swingy-monkey.rules",
        rules.Rules,
        "gravities monkey_height starting_top spacing first_colliding_age scoring_age trunk",
    ),
    Kind("swingy-monkey.solver", solver.SurvivalSolver, "game"),
    Kind(
        "swingy-monkey.policy",
        solver.SurvivalPolicy,
        "jumps=compiled.jumps",
        build=lambda jumps: solver.SurvivalPolicy(lattice.JumpTable(jumps)),
        check=_is_sound,
    ),
]
