"""Grade many policies of one model against an optimum that is found once."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.base.errors import ModelError
from bellmark.exact.grading import grade
from bellmark.exact.solving import solve
from bellmark.models.mdp import MDP
from bellmark.models.pairs import Pairs
from bellmark.models.policy import NO_PAIR, Policy


class Yardstick:
    def __init__(self, model: MDP, criterion: str) -> None:
        self._optimum = solve(model, criterion=criterion)
        self.optimal_value = self._optimum.value

    def grade(
        self, rows: Pairs, choices: Sequence[NDArray[Any]]
    ) -> tuple[list[float], list[float]]:
        """Each checkpoint's value and gap, or NaN where it has none."""
        values, gaps = [math.nan] * len(choices), [math.nan] * len(choices)
        for at, choice in enumerate(choices):
            chosen = np.where(rows.terminal, NO_PAIR, choice + rows.first[:-1].astype(int))
            with suppress(ModelError):
                got = grade(self._optimum.mdp, Policy(rows, chosen), optimum=self._optimum)
                values[at], gaps[at] = got.value, got.gap
        return values, gaps
