"""Orders in which to sweep a chain's states."""

import numpy as np

from bellmark.base.arrays import Flags, Indices
from bellmark.compile.jit import lean_kernel
from bellmark.exact.structure.components import components
from bellmark.exact.system import System, deterministic, first_best, span

CERTAIN = 0.75
RARE = 0.1  # Of a state's likeliest move. Rare jumps would bring distant states together.


def likeliest_moves(chain: System) -> System:
    """The chain in which each state surely makes its likeliest move to another."""
    moves = chain.probability * (chain.next_state != chain.owners().repeat(chain.row_lengths))
    likeliest = chain.next_state[first_best(chain.first_outcome, moves)]
    return deterministic(chain.first_pair, likeliest, chain.reward, 1.0)


def is_mostly_certain(chain: System) -> bool:
    """Whether one sweep along the likeliest moves would account for most of what happens."""
    likeliest = chain.probability[first_best(chain.first_outcome, chain.probability)]
    return bool(likeliest.sum() > CERTAIN * len(likeliest))


def downstream(chain: System) -> Indices:
    """Each state before the one that it most likely moves to. A trap's bottom thus comes last."""
    return components(likeliest_moves(chain)).order[::-1].copy()


def by_levels(chain: System) -> Indices:
    """Component by component, and within each so that most states come after their successors."""
    _undo_rare_moves(chain := chain._replace(next_state=chain.next_state.copy()))
    order = np.empty(chain.size, np.uint32)
    _breadth_first(chain, components(chain).order, np.zeros(chain.size, np.bool_), order)
    return order


@lean_kernel
def _undo_rare_moves(chain: System) -> None:
    for state in range(len(chain.first_pair) - 1):
        for pair in span(chain.first_pair, state):
            likeliest = 0.0
            for outcome in span(chain.first_outcome, pair):
                if chain.next_state[outcome] != state:
                    likeliest = max(likeliest, chain.probability[outcome])
            for outcome in span(chain.first_outcome, pair):
                if chain.probability[outcome] < RARE * likeliest:
                    chain.next_state[outcome] = state


@lean_kernel
def _breadth_first(chain: System, roots: Indices, is_seen: Flags, order: Indices) -> None:
    head = tail = 0
    for root in roots:
        if is_seen[root]:
            continue
        order[tail], is_seen[root] = root, True
        begin, tail = head, tail + 1
        while head < tail:
            for pair in span(chain.first_pair, order[head]):
                for outcome in span(chain.first_outcome, pair):
                    target = chain.next_state[outcome]
                    if not is_seen[target]:
                        order[tail], is_seen[target] = target, True
                        tail += 1
            head += 1
        for at in range((tail - begin) // 2):
            early, late = begin + at, tail - 1 - at
            order[early], order[late] = order[late], order[early]
