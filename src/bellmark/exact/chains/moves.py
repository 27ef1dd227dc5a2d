"""A chain's rows by state, and a cohort that follows them."""

from typing import NamedTuple, Self

import numpy as np

from bellmark.base.arrays import Flags, Floats, Indices
from bellmark.base.progress import Progress
from bellmark.compile.jit import lean_kernel
from bellmark.exact.system import TINY, System, span

CHUNK = 20_000_000  # Moves in one call of a kernel, so that Ctrl-C is answered.


class Moves(NamedTuple):
    first: Indices  # State s owns the moves first[s] to first[s + 1].
    next_state: Indices
    probability: Floats

    @classmethod
    def of(cls, chain: System) -> Self:
        return cls(chain.first_outcome.take(chain.first_pair), chain.next_state, chain.probability)

    @property
    def size(self) -> int:
        return len(self.first) - 1


def advanced(moves: Moves, shares: Floats, steps: int = 1) -> Floats:
    """Where a cohort is after some more steps. Those who have ended stay where they did."""
    shares, spare = shares.copy(), np.empty(len(shares))
    stride = max(1, CHUNK // (len(moves.next_state) + len(shares)))
    with Progress("Following") as progress:
        for done in range(0, steps, stride):
            if not _advance(moves, shares, spare, min(stride, steps - done)):
                break
            progress.update(done / steps)
    return shares


def reachable(moves: Moves, sources: Flags) -> Flags:
    """The states that a run from these may visit."""
    is_seen = sources.copy()
    _spread(moves, is_seen, np.empty(moves.size, np.uint32))
    return is_seen


@lean_kernel
def _spread(moves: Moves, is_seen: Flags, stack: Indices) -> None:
    top = 0
    for state in range(len(is_seen)):
        if is_seen[state]:
            stack[top], top = state, top + 1
    while top:
        top -= 1
        for move in span(moves.first, stack[top]):
            target = moves.next_state[move]
            if not is_seen[target]:
                is_seen[target], stack[top], top = True, target, top + 1


@lean_kernel
def _advance(moves: Moves, shares: Floats, after: Floats, steps: int) -> bool:
    """Says whether the shares are still changing."""
    for _ in range(steps):
        for state in range(len(shares)):
            after[state] = shares[state] if moves.first[state] == moves.first[state + 1] else 0.0
        for state in range(len(shares)):
            share = shares[state]
            if share > TINY:  # Subnormal numbers are slow.
                for move in span(moves.first, state):
                    after[moves.next_state[move]] += share * moves.probability[move]
        has_changed = False
        for state in range(len(shares)):
            has_changed |= shares[state] != after[state]
            shares[state] = after[state]
        if not has_changed:
            return False
    return True
