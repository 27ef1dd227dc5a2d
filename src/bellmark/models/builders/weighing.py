"""Check a large model's rows and find their expected rewards, in one pass on every core."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.base.cores import CORES
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.models.transitions import Transitions

EPSILON = float(np.finfo(float).eps)
LANES = 8
LONGEST = 128  # NumPy splits a longer sum in two, and is quick enough with such rows.


def weigh(rows: Transitions) -> bool:
    """Fill in the rewards as `RawTransitions.checked` would. Say if it would do nothing else."""
    cuts = np.linspace(0, len(rows.reward), CORES + 1).astype(int).tolist()
    with ThreadPoolExecutor(CORES) as threads:
        shares = itertools.pairwise(cuts)
        return all(threads.map(lambda share: _weigh(rows, np.empty(LONGEST), *share), shares))


@lean_kernel
def _weigh(rows: Transitions, terms: Floats, begin: int, end: int) -> bool:
    for pair in range(begin, end):
        first = np.int64(rows.first[np.uint64(pair)])
        count, total, size = rows.first[np.uint64(pair + 1)] - first, 0.0, 0.0
        if not 0 < count <= LONGEST:
            return False
        for at in range(count):
            chance = rows.probability[np.uint64(first + at)]
            terms[at] = chance * rows.outcome_reward[np.uint64(first + at)]
            total, size = total + (chance if chance > 0 else math.nan), size + abs(terms[at])
        if not (abs(total - 1) <= count * EPSILON / 2 and size < math.inf):
            return False
        mean = _sum(terms, count)
        is_fair = size > 0 and abs(mean) <= (count / 2 + 1) * EPSILON * size
        rows.reward[np.uint64(pair)] = 0 if is_fair else mean
    return True


@inlined
def _sum(terms: Floats, count: int) -> float:
    """Add in the order of ``np.add.reduceat``, so that a model's size changes no bit of it."""
    rest, done = -0.0, 1 + (count - 1) // LANES * LANES
    if done > 1:
        for at in range(1 + LANES, done):
            terms[1 + (at - 1) % LANES] += terms[at]
        rest = (terms[1] + terms[2]) + (terms[3] + terms[4])
        rest += (terms[5] + terms[6]) + (terms[7] + terms[8])
    for at in range(done, count):
        rest += terms[at]
    return terms[0] + rest
