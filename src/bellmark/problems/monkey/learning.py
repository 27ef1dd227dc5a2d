"""How the game is learned by default: from rewards alone, with no mask or hand-written policy."""

from bellmark.learning.learners.q_learning import QLearning
from bellmark.learning.representations.grid import Grid
from bellmark.models.dynamics import Observation


def recommended() -> dict[str, Grid | QLearning]:
    cells = Grid(
        widths=(25, 8, 6, 65),
        low=(-125, -151, -48, 211),
        high=(500, 328, 42, 341),
        features=features,
    )
    # A mistake kills within a few frames, so a low discount loses little and cuts the noise.
    return {"representation": cells, "learner": QLearning(discount=0.78)}


def features(observation: Observation) -> Observation:
    """Replace the monkey's height by how far below the gap's top its climb will peak.

    That distance is constant through a climb, so it suits coarse cells better than height does.
    In a fall it is measured from the next frame's height.
    """
    distance, gap_top, top, velocity = observation
    rise = velocity * (velocity + 3) / 6 if velocity > 0 else velocity
    return distance, gap_top - top - rise, velocity, gap_top
