"""Bellman's equations as a linear programme for SciPy's HiGHS."""

from typing import Any

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.exact.chains import matrix
from bellmark.exact.system import System, magnitude


def flow_matrix(system: System) -> Any:
    """Pairs by live states: 1 for a pair's own state, less its discounted chance of each next."""
    from scipy.sparse import csr_array

    count = len(system.reward)
    own = csr_array((np.ones(count), system.owners(), np.arange(count + 1)), (count, system.size))
    return (own - system.discount * matrix(system))[:, np.flatnonzero(system.live)]


def optimal_values(system: System) -> Floats | None:
    """The least values that no backup can raise, or None if HiGHS finds none."""
    from scipy.optimize import linprog

    if not len(system.reward):
        return None
    flow, scale = flow_matrix(system), magnitude(system.reward) or 1.0
    found = linprog(np.ones(flow.shape[1]), -flow, -system.reward / scale, bounds=(None, None))
    return system.by_state(found.x * scale) if found.success else None
