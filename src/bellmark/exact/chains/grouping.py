"""Smaller chains, whose states are groups of a larger one's."""

import numpy as np

from bellmark.base.arrays import Floats, Indices
from bellmark.compile.jit import lean_kernel
from bellmark.exact.chains.moves import Moves
from bellmark.exact.system import TINY, members_of, signed, span, unsigned

FEWEST = 96  # This many groups are solved directly.
STRONG = 0.25  # Of a state's largest chance.
CLOSED = 0.03  # A group that is left this seldom stays alone, until its level has been swept.
FREE = np.uint32(2**32 - 1)


def groups_of(jumps: Moves, flows: Floats) -> Indices:
    """Pair the states up, again and again, until the chain of the groups is small enough."""
    group, coarse, mobility = np.arange(jumps.size, dtype=np.uint32), jumps, np.ones(jumps.size)
    while coarse.size > FEWEST and 3 * coarse.first[-1] >= jumps.first[-1]:
        wider = np.full(coarse.size, FREE)
        if (count := _pair_up(coarse, mobility, wider)) > 0.9 * coarse.size and coarse is not jumps:
            break
        group = wider[group]
        coarse, outflow = grouped(jumps, flows, group, count)
        mobility = outflow / (np.bincount(group, flows, count) + TINY)
    return group


def grouped(moves: Moves, weights: Floats, group: Indices, count: int) -> tuple[Moves, Floats]:
    """The chain of moves between groups whose states have these weights, and each's outflow."""
    (first, members), room = members_of(group, count), len(moves.next_state) + 1
    coarse = Moves(np.zeros(count + 1, np.uint32), np.empty(room, np.uint32), np.empty(room))
    outflow = np.zeros(count)
    _add_up(moves, weights, group, first, members, coarse, outflow, np.zeros(count))
    return coarse, outflow


@lean_kernel
def _pair_up(jumps: Moves, mobility: Floats, group: Indices) -> int:
    """Pair each state with a strong neighbour, or add it to one's pair. Count the groups.

    Group 0 takes those that never move.
    """
    count = 1
    for is_last in False, True:
        for state in range(len(group)):
            if group[state] != FREE:
                continue
            mate, strength, strongest = -1, 0.0, 0.0
            for move in span(jumps.first, state):
                other, chance = jumps.next_state[move], jumps.probability[move]
                strongest = max(strongest, chance)
                if (group[other] != FREE) == is_last and chance > strength:
                    mate, strength = signed(other), chance
            is_tied = mate >= 0 and strength >= STRONG * strongest and mobility[state] >= CLOSED
            if strongest == 0:
                group[state] = 0
            elif is_last:
                group[state] = group[mate] if is_tied else count
                count += not is_tied
            elif is_tied and mobility[mate] >= CLOSED:
                group[state] = group[mate] = count
                count += 1
    return count


@lean_kernel
def _add_up(
    fine: Moves,
    weights: Floats,
    group: Indices,
    first: Indices,
    members: Indices,
    coarse: Moves,
    outflow: Floats,
    total: Floats,
) -> None:
    end = unsigned(0)
    for own in range(len(outflow)):
        for member in span(first, own):
            state = members[member]
            for move in span(fine.first, state):
                other = group[fine.next_state[move]]
                flow = weights[state] * fine.probability[move]
                if other != own and flow > 0:
                    coarse.next_state[end] = other
                    end += unsigned(total[other] == 0)
                    total[other] += flow
                    outflow[own] += flow
        coarse.first[own + 1] = end
        for move in span(coarse.first, own):
            other = coarse.next_state[move]
            coarse.probability[move], total[other] = total[other] / outflow[own], 0
