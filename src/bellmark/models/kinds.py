"""Tell the kinds of problem apart, without importing Gymnasium."""

from typing import Any

from bellmark.models.mdp import MDP
from bellmark.models.simulator import Simulator

ENVIRONMENT_DISCOUNT = 0.99  # An environment has none of its own.
GOES_ON, TERMINATED, TRUNCATED = range(3)  # The first two are a simulator's False and True.


def is_environment(problem: Any) -> bool:
    """Whether it is meant as one. An `Adapter` says what is amiss if it is not Gymnasium's."""
    kind = type(problem)
    has_methods = hasattr(kind, "reset") and hasattr(kind, "step")
    return has_methods and not isinstance(problem, Simulator)


def is_table_environment(problem: Any) -> bool:
    """Whether it carries a table ``P``, which `MDP.from_gymnasium` may yet refuse."""
    return is_environment(problem) and hasattr(getattr(problem, "unwrapped", None), "P")


def is_compiled(problem: Any) -> bool:
    """Whether it is played without Python, and so keeps no state and needs no GIL."""
    return isinstance(problem, MDP) or (isinstance(problem, Simulator) and problem.compiled)
