"""Tell the kinds of problem apart, without importing Gymnasium."""

import sys
from typing import Any

from bellmark.models.mdp import MDP
from bellmark.models.simulator import Simulator

ENVIRONMENT_DISCOUNT = 0.99  # An environment has none of its own.


def is_environment(problem: Any) -> bool:
    gymnasium = sys.modules.get("gymnasium")  # Nobody has one without having imported it.
    return gymnasium is not None and isinstance(problem, gymnasium.Env)


def is_table_environment(problem: Any) -> bool:
    """Whether it carries a table ``P``, which `MDP.from_gymnasium` may yet refuse."""
    return is_environment(problem) and hasattr(problem.unwrapped, "P")


def is_compiled(problem: Any) -> bool:
    """Whether it is played without Python, and so keeps no state and needs no GIL."""
    return isinstance(problem, MDP) or (isinstance(problem, Simulator) and problem.compiled)
