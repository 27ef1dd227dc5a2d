"""How unfamiliar a state is, from counts in the cells of random grids (Tang et al., 2017)."""

import numpy as np
from numpy.typing import NDArray

from bellmark.learning.world_model.dense import Singles, f32, product

GRIDS, SIDES, SLOTS = 8, 3, 2**14
CELL = 0.6  # Standard deviations.


class Novelty:
    """Gives each state a number from 0 to 1, which is for one like no observation seen."""

    def __init__(self, seen: Singles, rng: np.random.Generator) -> None:
        directions = rng.normal(size=(seen.shape[1], GRIDS * SIDES))
        self._directions = (directions / np.linalg.norm(directions, axis=0) / CELL).astype(f32)
        self._shifts = rng.random((GRIDS * SIDES, 1), f32)
        self._keys = rng.integers(SLOTS, size=(SIDES, GRIDS), dtype=np.int32) | 1
        counts = np.bincount(self._slots(seen).ravel(), minlength=GRIDS * SLOTS)
        self._rarity = ((1 + counts) ** -0.5).astype(f32)

    def __call__(self, states: Singles) -> Singles:
        return self._rarity.take(self._slots(states)).mean(axis=0)

    def _slots(self, states: Singles) -> NDArray[np.int32]:
        places = product(states[:, : len(self._directions)].copy(), self._directions).T
        places += self._shifts
        cells = np.floor(places, order="C").astype(np.int32).reshape(SIDES, GRIDS, -1)
        slots = (cells * self._keys[:, :, None]).sum(axis=0, dtype=np.int32) & (SLOTS - 1)
        return slots + SLOTS * np.arange(GRIDS, dtype=np.int32)[:, None]
