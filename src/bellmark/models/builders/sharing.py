"""Find what repeats among a model's outcomes, as they are listed."""

from typing import Any

import numpy as np

from bellmark.base.arrays import Counts, Floats, GrowingArray, Indices
from bellmark.compile.jit import inlined, kernel, lean_kernel, wrapping
from bellmark.compile.pool import ABSENT, Pool, add, find, hash_of, mixed, shortened
from bellmark.models.doubts import Doubt
from bellmark.models.pairs import Pairs
from bellmark.models.shared import FirstUsers, SharedTransitions, runs
from bellmark.models.transitions import RawTransitions, Transitions

# Sums of the same chances in two orders differ by less. The solvers' bounds allow for it.
NEAR = 2 * float(np.finfo(float).eps)
BLOCK = 2**18


class Sharing:
    def __init__(self) -> None:
        self._successors = Pool.empty(np.uint32)  # A count, and each successor once.
        self._splits = Pool.empty()  # A count, and each outcome's place, chance and reward.
        self._own = GrowingArray(np.uint32), GrowingArray(np.uint32)  # Each pair's two entries.
        self._places = np.zeros(0, np.uint32)

    @property
    def nbytes(self) -> int:
        """What the finished model will take, at the least."""
        return (
            3 * self._successors.filled.nbytes + self._splits.filled.nbytes + 8 * len(self._own[0])
        )

    def add(self, first: Indices, successor: Indices, probability: Floats, reward: Floats) -> None:
        pairs, outcomes = len(first) - 1, len(successor)
        if (states := int(successor.max(initial=0)) + 1) > len(self._places):
            self._places = np.zeros(2 * states, np.uint32)
        self._successors = self._successors.with_room(pairs, pairs + outcomes)
        self._splits = self._splits.with_room(pairs, pairs + 3 * outcomes)
        rows = first, successor, probability.view(np.int64), reward.view(np.int64)
        own = (array.extended_by(pairs) for array in self._own)
        with wrapping():
            _share(*rows, self._places, self._successors, self._splits, *own)

    def finished(self, pairs: Pairs) -> tuple[SharedTransitions, Doubt | None]:
        row, split = (array.finished() for array in self._own)
        pool = self._splits
        table = np.delete(pool.filled, pool.first[: pool.size]).reshape(-1, 3)
        first = (pool.first[: pool.size + 1] - np.arange(pool.size + 1)) // 3
        chances, paid = table[:, 1:].view(float).T
        raw = RawTransitions(first, table[:, 0], chances, paid, reward_per_outcome=True)
        splits, doubt = raw.checked(FirstUsers(pairs, split))
        first_chance, chances, reward = _merged(splits)
        equal = _first_equal(first_chance, chances)

        # A row is a list of successors and a list of chances.
        rows = Pool.empty(np.uint32)
        for begin in range(0, len(row), BLOCK):
            block = slice(begin, begin + BLOCK)
            keys = np.column_stack([row[block], equal[split[block]]])
            bounds = np.arange(0, keys.size + 1, 2)
            rows, row[block] = rows.including(keys.ravel(), bounds, np.diff(bounds))
        lists, pool = rows.filled.reshape(-1, 2), self._successors
        first, next_state = runs(pool.words, pool.first[: pool.size + 1], lists[:, 0], skip=1)
        _, probability = runs(chances, first_chance, lists[:, 1])
        return SharedTransitions(first, next_state, probability, reward, splits, row, split), doubt


def _merged(splits: Transitions) -> tuple[Counts, Floats, Floats]:
    """Each split's chance of each place, with their offsets, and its expected reward."""
    first = np.zeros(len(splits.first), np.int64)
    np.cumsum(np.maximum.reduceat(splits.next_state, splits.first[:-1]) + 1, out=first[1:])
    with wrapping():
        chances, reward = _add_up(splits, first)
    is_kept = (splits.reward == 0) | ~np.isfinite(reward)  # A fair bet stays one.
    return first, chances, np.where(is_kept, splits.reward, reward)


def _first_equal(first: Counts, chances: Floats) -> Indices:
    """For each list of chances, the first that is the same but for rounding."""
    sizes = np.diff(first)
    words = np.insert(chances.astype(np.float32).view(np.uint32), first[:-1], sizes)
    _, rough = Pool.empty(np.uint32).including(words, first + np.arange(len(first)), sizes + 1)
    equal = np.unique(rough, return_index=True)[1][rough]
    is_near = np.abs(runs(chances, first, equal)[1] - chances) <= NEAR * chances
    is_equal = np.logical_and.reduceat(is_near, first[:-1])
    return np.where(is_equal, equal, np.arange(len(sizes))).astype(np.uint32)


@lean_kernel
def _share(
    first: Indices,
    successor: Indices,
    probability: Counts,
    reward: Counts,
    places: Indices,
    lists: Pool,
    splits: Pool,
    own_list: Indices,
    own_split: Indices,
) -> None:
    """Draft each entry in its pool's free room, where it stays only if it is new."""
    for pair in range(len(own_list)):
        begin, size = np.int64(first[pair]), np.int64(first[pair + 1] - first[pair])
        listed, split = lists.first[lists.used[0]], splits.first[splits.used[0]]
        count, code = 0, size
        for at in range(size):
            outcome, words = np.uint64(begin + at), split + 1 + 3 * at
            state = successor[outcome]
            place = np.int64(places[state])
            if place >= count or lists.words[np.uint64(listed + 1 + place)] != state:
                place, count = np.int64(count), count + 1
                places[state], lists.words[np.uint64(listed + count)] = place, state
            splits.words[np.uint64(words)] = place
            splits.words[np.uint64(words + 1)] = probability[outcome]
            splits.words[np.uint64(words + 2)] = reward[outcome]
            code = mixed(code, place + probability[outcome] + 3 * reward[outcome])  # type: ignore[arg-type, assignment]
        lists.words[listed], splits.words[split] = count, size
        own_list[pair] = _kept(lists, listed, count + 1, hash_of(lists.words, listed, count + 1))
        own_split[pair] = _kept(splits, split, 3 * size + 1, shortened(code))


@inlined
def _kept(pool: Pool, begin: Any, length: Any, code: Any) -> int:
    entry = find(pool, pool.words, begin, length, code)
    return add(pool, pool.words, begin, length, code) if entry == ABSENT else entry


@kernel
def _add_up(splits: Transitions, first: Counts) -> tuple[Floats, Floats]:
    """Sums that keep their rounding errors apart, and so are rounded only once."""
    chances, lost, reward = np.zeros(first[-1]), np.zeros(first[-1]), np.empty(len(first) - 1)
    for split in range(len(reward)):
        mean = missed = 0.0
        for outcome in range(splits.first[split], splits.first[split + 1]):
            chance, at = splits.probability[outcome], first[split] + splits.next_state[outcome]
            chances[at], error = _two_sum(chances[at], chance)
            lost[at] += error
            term, product_error = _two_product(chance, splits.outcome_reward[outcome])
            mean, error = _two_sum(mean, term)
            missed += error + product_error
        reward[split] = mean + missed
    for at in range(len(chances)):
        chances[at] += lost[at]
    return chances, reward


@inlined
def _two_sum(x: float, y: float) -> tuple[float, float]:
    """A sum and its rounding error (Knuth)."""
    total = x + y
    step = total - x
    return total, (x - (total - step)) + (y - step)


@inlined
def _two_product(x: float, y: float) -> tuple[float, float]:
    """A product and its rounding error (Dekker)."""
    wide_x, wide_y = x * (2.0**27 + 1), y * (2.0**27 + 1)
    high_x, high_y = wide_x - (wide_x - x), wide_y - (wide_y - y)
    low_x, low_y = x - high_x, y - high_y
    return x * y, (high_x * high_y - x * y) + high_x * low_y + low_x * high_y + low_x * low_y
