"""What was assumed in reading a model from a table, which every result then states."""

import itertools
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Flags, Floats
from bellmark.base.errors import ModelError, keyword
from bellmark.models.labels import Labels


class Reading(NamedTuple):
    """What a table left unsaid."""

    rowless: Flags  # The states that are terminal only because they have no rows.
    is_start_assumed: bool
    left_out: tuple[str, ...] = ()  # Columns.
    notes: tuple[str, ...] = ()

    def sentences(self, states: Labels, start: Floats, is_cost: bool) -> list[str]:
        said = []
        if count := int(self.rowless.sum()):
            ends = "has no rows, so it ends" if count == 1 else "have no rows, so they end"
            free = "at no cost" if is_cost else "with no more reward"
            said.append(f"{self._listed(states)} {ends} the process {free}.")
        chances = start[start > 0]
        if self.is_start_assumed and len(chances) > 1 and np.ptp(chances) == 0:
            said.append(f"The start is uniform over {len(chances):,} states.")
        return [*said, *left_out_sentence(self.left_out), *self.notes]

    def refuse_rowless(self, states: Labels, why: str) -> None:
        if self.rowless.any():
            raise ModelError(
                f"there are no rows for {self._listed(states)}, {why}. Add the rows, or if the "
                f"process ends there, list such states in {keyword('terminal')}"
            )

    def _listed(self, states: Labels) -> str:
        first = itertools.islice(itertools.compress(states, self.rowless), 6)
        more = int(self.rowless.sum()) - 6
        return ", ".join(map(repr, first)) + f" and {more:,} more states" * (more > 0)


def left_out_sentence(titles: tuple[str, ...], what: str = "Columns") -> list[str]:
    """One sentence that lists these columns, or none."""
    return [f"{what} left out: {', '.join(map(repr, titles))}."] if titles else []
