"""A run's running totals, which kernels change in place."""

from typing import Any

import numpy as np

from bellmark.learning.engine.state import Saved

Clock = Any  # A NumPy record with the fields below.

_FIELDS = np.dtype(
    [
        ("steps", np.int64),
        ("episodes", np.int64),  # Finished ones.
        ("episode_began", np.int64),  # At this step.
        ("episode_return", np.float64),  # So far.
        ("earlier_returns", np.float64),  # Summed over finished episodes.
        ("unlearned", np.int64),  # Steps that the rule did not see: in trials, or before it began.
        ("best_score", np.float64),  # Never below 0.
        ("saw_reward", np.bool_),
    ],
    align=True,
)


def new_clock() -> Clock:
    # Padded, so that no other thread's run shares its cache lines.
    return np.zeros(7, _FIELDS).view(np.recarray)[3]


def saved_clock(clock: Clock) -> Saved:
    fields = np.asarray(clock)
    return {
        "steps": fields["steps"],
        "episodes": fields["episodes"],
        "episode_began": fields["episode_began"],
        "episode_return": fields["episode_return"],
        "earlier_returns": fields["earlier_returns"],
        "best_score": fields["best_score"],
        "saw_reward": fields["saw_reward"],
    }
