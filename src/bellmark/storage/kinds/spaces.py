"""Gymnasium's spaces, which a policy needs in order to flatten their observations."""

from gymnasium import spaces

from bellmark.models.gymnasium.bounds import Flattener
from bellmark.storage.kind import Kind

KINDS = [
    Kind("flattener", Flattener, "space"),
    Kind(
        "box-space",
        spaces.Box,
        "low high",
        build=lambda low, high: spaces.Box(low, high, dtype=low.dtype),
    ),
    Kind("discrete-space", spaces.Discrete, "n start"),
    Kind("multi-discrete-space", spaces.MultiDiscrete, "nvec start"),
    Kind("multi-binary-space", spaces.MultiBinary, "n"),
    Kind("tuple-space", spaces.Tuple, "spaces"),
    Kind("one-of-space", spaces.OneOf, "spaces"),
    # Given a dict, it would sort the keys.
    Kind(
        "dict-space",
        spaces.Dict,
        "members=spaces",
        build=lambda members: spaces.Dict([*members.items()]),
    ),
]
