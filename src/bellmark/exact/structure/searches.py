"""The kernels of `Graph`. `first` and `sources` list the pairs that may arrive at each state."""

import numpy as np

from bellmark.base.arrays import Counts, Flags, Indices
from bellmark.compile.jit import inlined, lean_kernel
from bellmark.exact.system import System, outcomes, span

UNREACHED = 2**32 - 1


@lean_kernel
def transpose(system: System, owner: Indices, first: Indices, sources: Indices) -> None:
    # Counted two places up, so that filling the rows leaves each start in its proper place.
    for pair in range(len(owner)):
        for outcome in outcomes(system, pair):
            first[system.next_state[outcome] + 2] += system.next_state[outcome] != owner[pair]
    for state in range(2, len(first)):
        first[state] += first[state - 1]
    for pair in range(len(owner)):
        for outcome in outcomes(system, pair):
            target = system.next_state[outcome]
            if target != owner[pair]:
                sources[first[target + 1]] = pair
                first[target + 1] += 1


@lean_kernel
def spread(
    first: Indices,
    sources: Indices,
    owner: Indices,
    allowed: Flags,
    distance: Indices,
    queue: Indices,
) -> None:
    head = tail = 0
    for state in range(len(distance)):
        if distance[state] == 0:
            queue[tail], tail = state, tail + 1
    while head < tail:
        for arrival in span(first, queue[head]):
            source = owner[sources[arrival]]
            if distance[source] == UNREACHED and allowed[sources[arrival]]:
                distance[source] = distance[queue[head]] + 1
                queue[tail], tail = source, tail + 1
        head += 1


@lean_kernel
def retreat(
    first: Indices, sources: Indices, owner: Indices, kept: Flags, ways: Indices, queue: Indices
) -> None:
    head = tail = 0
    for state in range(len(ways)):
        if ways[state] == 0:
            queue[tail], tail = state, tail + 1
    while head < tail:
        for arrival in span(first, queue[head]):
            pair = sources[arrival]
            if kept[pair]:
                kept[pair] = False
                ways[owner[pair]] -= 1
                if ways[owner[pair]] == 0:
                    queue[tail], tail = owner[pair], tail + 1
        head += 1


@lean_kernel
def cut_off_traps(
    system: System,
    first: Indices,
    sources: Indices,
    owner: Indices,
    kept: Flags,
    spared: Flags,
    most: int,
    is_suspect: Flags,
    stack: Indices,
    is_member: Flags,
    members: Indices,
) -> None:
    top = 0
    for state in range(len(stack)):
        if is_suspect[state]:
            stack[top], top = state, top + 1
    while top:
        top -= 1
        members[0], is_suspect[stack[top]] = stack[top], False
        count, is_trap = _explore(system, kept, spared, most, is_member, members)
        for member in members[: count if is_trap else 0]:
            for arrival in span(first, member):
                pair = sources[arrival]
                if kept[pair] and not is_member[owner[pair]]:
                    kept[pair] = False
                    if not is_suspect[owner[pair]]:
                        stack[top], is_suspect[owner[pair]], top = owner[pair], True, top + 1
        for member in members[:count]:
            is_member[member] = False


@inlined
def _explore(
    system: System, kept: Flags, spared: Flags, most: int, is_member: Flags, members: Indices
) -> tuple[int, bool]:
    """Add all that the first member leads to. Give up at a spared state, or after `most` moves."""
    head, count, is_member[members[0]] = 0, 1, True
    while head < count:
        if spared[members[head]] or most < 0:
            return count, False
        for pair in span(system.first_pair, members[head]):
            if kept[pair]:
                for outcome in outcomes(system, pair):
                    target, most = system.next_state[outcome], most - 1
                    if not is_member[target]:
                        members[count], is_member[target], count = target, True, count + 1
        head += 1
    return count, True


@lean_kernel
def descend(system: System, distance: Indices, allowed: Flags, policy: Counts) -> None:
    """Any pair that may get nearer would arrive in the end, but some would take for ever."""
    for state in range(len(distance)):
        if distance[state] == 0 or distance[state] == UNREACHED:
            continue
        least = np.inf
        for pair in span(system.first_pair, state):
            expected, may_near = 0.0, False
            for outcome in outcomes(system, pair):
                expected += system.probability[outcome] * distance[system.next_state[outcome]]
                may_near |= distance[system.next_state[outcome]] < distance[state]
            if may_near and allowed[pair] and expected < least:
                policy[state], least = pair, expected
