"""Sampling in constant time, by Walker's alias method."""

from typing import Any

import numpy as np

from bellmark.base.arrays import Floats, Index, Indices
from bellmark.compile.jit import inlined, kernel
from bellmark.compile.streams import Stream

# A slot is drawn evenly. It gives its own outcome with the chance keep / 2**32, else its alias.
SLOT = np.dtype(
    [
        ("keep", np.uint64),
        ("next_state", Index),
        ("alias_state", Index),
        ("reward", np.float64),
        ("alias_reward", np.float64),
    ]
)


@inlined
def draw(slots: Any, first: Index, size: Index, rng: Stream) -> tuple[Index, float]:
    """A next state and a reward from the row of this size that starts at `first`."""
    if size == 1:
        return slots[first].next_state, slots[first].reward
    offset, coin = rng.split(size)
    slot = slots[Index(first + offset)]
    own, alias = (slot.next_state, slot.reward), (slot.alias_state, slot.alias_reward)
    return own if coin < slot.keep else alias


def alias_slots(first: Indices, probability: Floats, next_state: Indices, reward: Floats) -> Any:
    keep, alias = _pair_up(first, probability)
    columns = np.round(keep * 2**32), next_state, next_state[alias], reward, reward[alias]
    return np.rec.fromarrays(columns, dtype=SLOT)


@kernel
def _pair_up(first: Indices, probability: Floats) -> tuple[Floats, Indices]:
    """Fill each row's light slots from its heavy ones, until all weigh the same."""
    weight, alias = probability.copy(), np.arange(len(probability)).astype(Index)
    for row in range(len(first) - 1):
        heavy, stop = np.int64(first[row]), np.int64(first[row + 1])
        for slot in range(heavy, stop):
            weight[slot] *= stop - heavy
        for slot in range(heavy, stop):
            light = np.int64(slot)
            while light <= slot and weight[light] < 1 and alias[light] == light:
                while heavy < stop and weight[heavy] < 1:
                    heavy += 1
                if heavy == stop:  # Only rounding is left.
                    break
                alias[light] = heavy
                weight[heavy] -= 1 - weight[light]
                light = heavy  # If it is light now and was passed already, it is filled next.
    return weight, alias
