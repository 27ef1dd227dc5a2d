"""Check what an agent answers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bellmark.base.errors import ModelError
from bellmark.models.labels import Label, Labels
from bellmark.models.transitions import SUM_TOLERANCE


class Menu:
    """The actions that are legal in a state."""

    def __init__(self, actions: Labels, legal: Mapping[int, int]) -> None:
        """`legal` gives each one's position in `actions`, by its position in the state's row."""
        self.places = {actions[action]: place for place, action in legal.items()}
        self.actions = tuple(self.places)

    def chances(self, answer: Any, who: str, state: Label) -> dict[Label, float]:
        """An answer as ``{action: probability}``, under the problem's own labels."""
        if isinstance(answer, np.ndarray) and answer.size == 1:
            answer = answer.item()
        chances = {}
        for action, chance in answer.items() if isinstance(answer, Mapping) else [(answer, 1.0)]:
            if chance == 0:
                continue
            try:
                self.places[action]
            except (KeyError, TypeError):
                raise ModelError(
                    f"{who} chose the action {action!r} in state {state!r}, where the legal "
                    f"actions are {Labels(self.actions)!r}"
                ) from None
            chances[action] = chance
        try:
            total = float(sum(chances.values()))
        except (TypeError, ValueError):
            total = np.nan
        if not (abs(total - 1) <= SUM_TOLERANCE and min(chances.values()) >= 0):
            raise ModelError(
                f"{who} gave {answer!r} in state {state!r}, but probabilities must be from 0 up "
                "and sum to 1"
            )
        return {action: float(chance) / total for action, chance in chances.items()}
