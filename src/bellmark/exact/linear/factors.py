"""A chain's values by sparse LU, for narrow chains on which multigrid makes no headway."""

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.exact.linear.elimination import MOST_WORK, eliminate
from bellmark.exact.linear.equations import Equations
from bellmark.exact.system import EPSILON, TINY, System

MOST_BAND_WORK = 5e9  # A fill-reducing order does far less than this, as a rule.
ILL_CONDITIONED = 1e-10  # The share by which refining may change values that can be trusted.


def is_affordable(equations: Equations) -> bool:
    """Whether elimination in the equations' own order, which fills only their band, would be."""
    rows = np.repeat(np.arange(equations.size), np.diff(equations.first))
    # A breadth-first order keeps each row's earlier columns near it. Those bound the work.
    earliest = np.arange(equations.size)
    columns = equations.column[: len(rows)]
    is_live = equations.leak[columns] < 1  # A state that only ends fills nothing in.
    np.minimum.at(earliest, rows[is_live], columns[is_live])
    widths = np.arange(equations.size) - earliest
    return float(widths @ widths.astype(float)) <= MOST_BAND_WORK


def factorised_values(chain: System) -> Floats:
    from scipy.sparse import csr_array, eye_array, linalg

    moves, rewards = chain.matrix(), chain.by_state(chain.reward)
    rows = moves.data, moves.indices, moves.indptr[chain.first_pair]
    equations = eye_array(chain.size) - chain.discount * csr_array(rows, (chain.size,) * 2)
    # The diagonal dominates, so no pivoting is needed. A nudge keeps rounding from cancelling it.
    nudged = (equations + EPSILON * eye_array(chain.size)).tocsc()
    factors = linalg.splu(nudged, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    values = factors.solve(rewards)
    refinement = factors.solve(rewards - equations @ values)
    if np.any(np.abs(refinement) > ILL_CONDITIONED * factors.solve(np.abs(rewards)) + TINY):
        exact = eliminate(chain, MOST_WORK)  # Slower, but it never subtracts.
        return values + refinement if exact is None else exact
    return values + refinement
