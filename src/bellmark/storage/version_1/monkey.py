"""The features that 0.1.0 learned Swingy Monkey by. Policies that were saved with it call them."""

from bellmark.models.dynamics import Observation


def features(observation: Observation) -> Observation:
    """Replace the monkey's height by how far below the gap's top its climb will peak.

    That distance is constant through a climb, so it suits coarse cells better than height does.
    In a fall it is measured from the next frame's height.
    """
    distance, gap_top, top, velocity = observation
    rise = velocity * (velocity + 3) / 6 if velocity > 0 else velocity
    return distance, gap_top - top - rise, velocity, gap_top
