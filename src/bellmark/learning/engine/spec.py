"""All that a learner is told of its problem, besides the steps that it takes."""

from typing import NamedTuple

from bellmark.base.arrays import Floats
from bellmark.learning.representations.representation import Observations, Representation


class Approximation(NamedTuple):
    """How to hold the values of a model's states, in place of a table."""

    representation: Representation
    features: Floats  # By state. A terminal one has NaN.


class TaskSpec(NamedTuple):
    discount: float
    step_limit: int
    state_count: int  # 0 if it is not known beforehand.
    lists_states: bool  # Whether the states have their labels before learning begins.
    representation: Representation
    observations: Observations
    approximation: Approximation | None = None
