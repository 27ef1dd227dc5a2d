"""How the game is learned by default: from rewards alone, with no mask or hand-written policy."""

from typing import Any

from bellmark.learning.learners.q_learning import QLearning
from bellmark.learning.representations.grid import Grid
from bellmark.models.dynamics import Observation


def recommended() -> dict[str, Any]:
    cells = Grid(
        widths=(25, 8, 6, 65),
        low=(-125, -151, -48, 211),
        high=(500, 328, 42, 341),
        features=features,
    )
    # Death is never far off, and a short view keeps the noise of later trees out of the values.
    return {"representation": cells, "learner": QLearning(discount=0.78)}


def features(observation: Observation) -> Observation:
    """Headroom is measured from the peak of a climb, or from the next place in a fall.

    That holds steady through a climb, so a cell says more than one of plain height would.
    """
    distance, gap_top, top, velocity = observation
    rise = velocity * (velocity + 3) / 6 if velocity > 0 else velocity
    return distance, gap_top - top - rise, velocity, gap_top
