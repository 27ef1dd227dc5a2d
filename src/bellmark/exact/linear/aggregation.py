"""Group states that pass into each other quickly, and make a smaller chain of the groups.

Sweeps soon make the error even within such a group. What is left is the error of whole groups,
which the smaller chain removes (Notay, 2010).
"""

import numpy as np

from bellmark.base.arrays import Floats, Indices
from bellmark.compile.jit import lean_kernel
from bellmark.exact.linear.equations import Equations, empty_equations, normalise
from bellmark.exact.linear.smoothing import LEFT_OUT
from bellmark.exact.system import members_of, signed, span, unsigned

FEWEST = 96  # Rows. This many are solved directly.
SHRINKAGE = 3  # Each level has at most this fraction of the entries of the one above, if it can.
STRONG = 0.25  # Of a row's largest chance.
LEAKY = 0.5  # A row that leaks this much is settled by sweeps alone.
SLUGGISH = 0.25  # Groups that move this seldom are as large as sweeps can even out.
CLOSED = 0.03  # A group that moves this seldom is a slow mode, and must stay whole at its level.
_FREE = np.uint32(LEFT_OUT - 1)


def groups_of(equations: Equations) -> Indices:
    """Pair the rows up, again and again, until the chain of the groups is small enough."""
    group = np.where(equations.leak < LEAKY, _FREE, LEFT_OUT)
    count = _pair_up(equations, np.ones(equations.size), group)
    while count > FEWEST:
        coarse = coarsened(equations, group, count)
        members = np.bincount(group[group != LEFT_OUT], minlength=count)
        mobility = coarse.pace / members * (1 - coarse.leak)
        is_small = SHRINKAGE * coarse.first[-1] <= equations.first[-1]
        if (is_small or mobility.mean() < SLUGGISH) and SHRINKAGE * count <= equations.size:
            break
        wider = np.full(count + 1, _FREE)
        fewer = _pair_up(coarse, mobility, wider[:-1])
        if fewer > 0.8 * count:
            break
        wider[-1] = LEFT_OUT
        group, count = wider[np.minimum(group, count)], fewer
    return group


def coarsened(equations: Equations, group: Indices, count: int) -> Equations:
    """Add up each group's rows and columns. A move to a row that is left out is a leak."""
    first, members = members_of(group, count)
    coarse = empty_equations(count, min(int(equations.first[-1]), count * count))
    _add_up(
        equations, group, first, members, coarse, np.zeros(count), np.empty(count + 1, np.uint32)
    )
    used = slice(coarse.first[-1])
    return coarse._replace(column=coarse.column[used].copy(), chance=coarse.chance[used].copy())


@lean_kernel
def _pair_up(equations: Equations, mobility: Floats, group: Indices) -> int:
    """Pair each free row with a strong neighbour, or add it to one's pair. Count the groups."""
    count = 0
    for is_last in False, True:
        for row in range(len(group)):
            if group[row] != _FREE:
                continue
            mate, strength, strongest = -1, 0.0, 0.0
            for entry in span(equations.first, row):
                other, chance = equations.column[entry], equations.chance[entry]
                strongest = max(strongest, chance)
                is_open = group[other] < _FREE if is_last else group[other] == _FREE
                if is_open and chance > strength:
                    mate, strength = signed(other), chance
            is_tied = mate >= 0 and strength >= STRONG * strongest and mobility[row] >= CLOSED
            if is_last:
                group[row] = group[mate] if is_tied else count
                count += not is_tied
            elif is_tied:
                group[row] = group[mate] = count
                count += 1
    return count


@lean_kernel
def _add_up(
    fine: Equations,
    group: Indices,
    first: Indices,
    members: Indices,
    coarse: Equations,
    total: Floats,
    met: Indices,
) -> None:
    filled = unsigned(0)
    for row in range(len(total)):
        leak, count = 0.0, 0
        for member in span(first, row):
            leak += fine.leak[members[member]]
            for entry in span(fine.first, members[member]):
                column, chance = group[fine.column[entry]], fine.chance[entry]
                if column == LEFT_OUT:
                    leak += chance
                elif column != row and chance > 0:
                    met[count] = column
                    count += total[column] == 0
                    total[column] += chance
        for is_later in False, True:
            coarse.middle[row] = filled
            for column in met[:count]:
                if (column > row) == is_later:
                    coarse.column[filled], coarse.chance[filled] = column, total[column]
                    filled, total[column] = filled + unsigned(1), 0
        coarse.first[row + 1] = filled
        normalise(coarse, row, leak)
