"""What `learn` uses in place of a learner or a representation that it is not given."""

from bellmark.learning.engine.task import Task
from bellmark.learning.learner import Learner
from bellmark.learning.learners.planner import Planner
from bellmark.learning.learners.q_learning import QLearning
from bellmark.learning.representations.grid import Grid
from bellmark.learning.representations.network import Network
from bellmark.learning.representations.representation import Representation
from bellmark.learning.world_model.learner import Unprepared, WorldModel

MOST_COUNTED = 2_000_000  # Pairs. Beyond this, the default learner keeps no model.
CELLS, MOST_BINS, MOST_GRIDDED = 10_000, 20, 8  # In a grid; for one feature; features.


def default_learner(task: Task) -> Learner:
    if isinstance(task.representation, Unprepared):
        return WorldModel()
    is_small = task.representation.is_table and task.pair_count <= MOST_COUNTED
    return Planner() if is_small else QLearning()


def default_representation(features: int) -> Representation:
    """For a learner that needs one."""
    if features > MOST_GRIDDED:
        return Network()
    return Grid(min(int(CELLS ** (1 / features) + 1e-9), MOST_BINS))
