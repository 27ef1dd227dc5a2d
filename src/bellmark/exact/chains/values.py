"""A chain's values."""

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.exact.linear.elimination import eliminate
from bellmark.exact.linear.solver import SparseSolver
from bellmark.exact.system import System


def elimination_budget(chain: System) -> float:
    """About the work that any other way of solving would take."""
    return 2e6 + 30.0 * len(chain.next_state)


def chain_values(chain: System) -> Floats:
    """The values of a chain that is discounted, or sure to end."""
    values = eliminate(chain, elimination_budget(chain))
    return SparseSolver(chain).solve(chain, np.zeros(chain.size)) if values is None else values
