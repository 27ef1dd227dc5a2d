"""Find the pairs whose outcomes are the same, so that each row is backed up once.

They are many wherever an action only picks the state from which chance takes over: the stock
after ordering, or the savings that are kept. Such a row is a post-decision state.
"""

import math

import numpy as np

from bellmark.base.arrays import Counts, Floats, Indices
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.exact import backups
from bellmark.exact.system import System, ends_of, offsets, unsigned

FEW = 1_000_000  # Below this many transitions, a pass costs too little to be worth shortening.
CHOICES = 4  # With fewer pairs a state, following a policy costs as much as improving it.
SAMPLE = 8  # Times the root of the pairs. If each row serves m, 32 (m - 1) of these will repeat.


def with_shared_rows(system: System) -> System:
    """The system with its equal rows stored once, if that would at least halve them."""
    pairs = len(system.reward)
    if len(system.row) or len(system.next_state) < FEW or pairs < CHOICES * system.size:
        return system
    random = np.random.default_rng(0)
    weights = random.random(system.size)
    sample = np.unique(random.integers(pairs, size=SAMPLE * math.isqrt(pairs)))
    keys = np.empty(len(sample))
    backups.expect_pairs(system, sample, weights, keys)
    counts = np.unique(keys, return_counts=True)[1]
    if np.count_nonzero(counts > 1) < SAMPLE**2 / 2 and 2 * len(counts) > len(sample):
        return system
    keys = np.empty(pairs)
    backups.expect_rows(system, weights, keys)
    row, leaders = np.empty(pairs, np.uint32), np.empty(pairs // 2, np.int64)
    table = np.zeros(1 << pairs.bit_length(), np.uint32)
    if (count := _number_rows(system, keys.view(np.int64), table, row, leaders)) < 0:
        return system
    rows = system.paying(system.reward).regrouped(leaders[:count], offsets(np.array([count])))
    return system.paying(system.reward, _reward_error(system))._replace(
        first_outcome=rows.first_outcome,
        next_state=rows.next_state,
        probability=rows.probability,
        row=row,
    )


def _reward_error(system: System) -> Floats:
    """Without the outcomes' own rewards, the rounding of their mean must be carried along."""
    if not len(system.outcome_reward):
        return system.reward_error
    sizes = np.abs(system.reward) if system.has_one_sign() else system.reward_sizes()
    error = system.precision() * sizes
    return error + system.reward_error if len(system.reward_error) else error


@lean_kernel
def _number_rows(
    system: System, keys: Counts, table: Indices, row: Indices, leaders: Counts
) -> int:
    """Number the distinct rows, each of which has a first pair. Gives -1 if they are too many."""
    count, mask, probes = 0, len(table) - 1, 8 * len(row)
    for pair in range(len(row)):
        slot = (keys[pair] ^ (keys[pair] >> 26)) & mask
        while table[slot] and not _is_same(system, keys, pair, leaders[table[slot] - 1]):
            slot, probes = (slot + 1) & mask, probes - 1
        if not table[slot]:
            if count == len(leaders) or probes < 0:
                return -1
            leaders[count], count = pair, count + 1
            table[slot] = count
        row[pair] = table[slot] - 1
    return count


@inlined
def _is_same(system: System, keys: Counts, pair: int, other: int) -> bool:
    (begin, end), (first, last) = ends_of(system, pair), ends_of(system, other)
    if keys[pair] != keys[other] or end - begin != last - first:
        return False
    differs = False
    for at in range(unsigned(end - begin)):
        differs |= system.next_state[begin + at] != system.next_state[first + at]
        differs |= system.probability[begin + at] != system.probability[first + at]
    return not differs
