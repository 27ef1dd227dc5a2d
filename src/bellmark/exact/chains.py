"""The linear algebra of one policy: its values, and how often it visits each state."""

from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Flags, Floats
from bellmark.exact.elimination import eliminate
from bellmark.exact.structure.components import recurrent_classes
from bellmark.exact.system import System, magnitude, offsets

KRYLOV_STEPS = 300


def elimination_budget(chain: System) -> float:
    """About the work that any other way of solving would take."""
    return 2e6 + 100.0 * len(chain.next_state)


def chain_values(chain: System) -> Floats:
    """The values of a chain that is discounted, or sure to end."""
    values = eliminate(chain, elimination_budget(chain))
    return solve_sparse(chain) if values is None else values


class Flow(NamedTuple):
    arrivals: Floats  # Discounted visits to each state, until the chain ends or is caught.
    caught: Flags  # The states that an undiscounted chain returns to for ever.
    visits: Floats  # All discounted visits: infinite where the chain may be caught.


def flow(chain: System, start: Floats) -> Flow:
    """Where a chain spends its time."""
    if chain.discount < 1:
        arrived = arrivals(chain, start)
        return Flow(arrived, np.zeros(chain.size, np.bool_), arrived)
    caught, label = recurrent_classes(chain)
    arrived = arrivals(chain.keeping(~caught[chain.live]), start)
    is_entered = np.bincount(label, arrived)[label] > 0
    return Flow(arrived, caught, np.where(caught & is_entered, np.inf, arrived))


def arrivals(chain: System, start: Floats) -> Floats:
    """The expected discounted visits to each state of a chain that is discounted, or sure to end.

    These are the values of the chain run backwards. One more outcome, to a new terminal state,
    makes up each reversed row's sum to 1; its weight may be negative.
    """
    size = chain.size
    inflow = np.bincount(chain.next_state, chain.probability, size)
    source = np.concatenate([np.repeat(chain.owners(), chain.row_lengths), np.full(size, size)])
    target = np.concatenate([chain.next_state, np.arange(size)])
    order = np.argsort(target, kind="stable")
    backwards = System(
        offsets(np.arange(size + 1) < size),
        offsets(np.bincount(target)),
        source[order].astype(np.uint32),
        np.concatenate([chain.probability, 1 - inflow], dtype=float)[order],
        np.array(start),
        np.empty(0),
        chain.discount,
    )
    return np.maximum(chain_values(backwards)[:size], 0)


def matrix(system: System) -> Any:
    """The probabilities as a SciPy pairs-by-states array."""
    from scipy.sparse import csr_array

    rows = system.probability, system.next_state.view(np.int32), system.first_outcome.view(np.int32)
    return csr_array(rows, shape=(len(system.reward), system.size))


def solve_sparse(chain: System) -> Floats:
    """By a Krylov method, which suits chains that mix well, or else by sparse LU.

    The two cover each other: it is local moves that mix slowly, and those fill in little.
    """
    from scipy.sparse import csr_array, eye_array, linalg

    moves = matrix(chain)
    rows = moves.data, moves.indices, moves.indptr[chain.first_pair]
    equations = eye_array(chain.size) - chain.discount * csr_array(rows, (chain.size,) * 2)
    rewards, values = chain.by_state(chain.reward), np.zeros(chain.size)
    for _ in range(2):  # The second round refines the first.
        residual = rewards - equations @ values
        if (scale := magnitude(residual)) == 0:
            break
        step, _ = linalg.bicgstab(equations, residual / scale, rtol=1e-9, maxiter=KRYLOV_STEPS)
        if not magnitude(equations @ step - residual / scale) < 1e-5:
            return linalg.splu(equations.tocsc()).solve(rewards)
        values += scale * step
    return values
