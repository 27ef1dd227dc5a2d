"""The ways to an environment: from a problem, or by a built-in problem's name."""

import functools
from typing import Any

import gymnasium

from bellmark import problems
from bellmark.base import settings
from bellmark.base.errors import ModelError
from bellmark.export.table import TableEnv
from bellmark.models.environment import ProblemEnv, SimulatorEnv
from bellmark.models.mdp import MDP
from bellmark.models.simulator import Simulator


def to_gymnasium(problem: MDP | Simulator) -> ProblemEnv:
    """Any problem as a Gymnasium environment, truncated at the problem's step limit.

    Actions are numbers, and ``env.actions`` lists their labels. A simulator is observed as an
    array. An MDP is observed as a position in ``env.states``, and its `info` holds the `state`'s
    label and an `action_mask`.
    """
    if isinstance(problem, Simulator):
        return SimulatorEnv(problem)
    if isinstance(problem, MDP):
        return TableEnv(problem)
    raise ModelError(f"expected an MDP or a Simulator, not {problem!r}")


def register_built_in_problems() -> None:
    """Let ``gymnasium.make("bellmark/EggDrop-v0", floors=100)`` and the like work."""
    for name in vars(problems)["__all__"]:
        title = name.title().replace("_", "")
        gymnasium.register(f"bellmark/{title}-v0", functools.partial(_built_in, name))


def _built_in(problem: str, /, render_mode: None = None, **parameters: Any) -> ProblemEnv:
    settings.one_of("render_mode", render_mode, [None])
    return to_gymnasium(getattr(problems, problem)(**parameters))
