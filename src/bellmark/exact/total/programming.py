"""Bellman's equations, and their dual, as linear programmes for SciPy's HiGHS."""

from typing import Any

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.exact.system import System, magnitude

# HiGHS takes coefficients below 1e-9 for 0, and overlooks errors below 1e-7.
MAGNIFICATION = 2.0**14


def optimal_values(system: System) -> Floats | None:
    """The least values that no backup can raise, or None if HiGHS finds none."""
    from scipy.optimize import linprog

    if not len(system.reward):
        return None
    flow, scale = _flow_matrix(system), magnitude(system.reward) or 1.0
    found = linprog(np.ones(flow.shape[1]), -flow, -system.reward / scale, bounds=(None, None))
    return system.by_state(found.x * scale) if found.success else None


def best_usage(
    system: System, start: Floats, costs: Floats, limits: Floats
) -> tuple[Floats, Floats] | None:
    """How often to take each pair within the limits, and their prices; None if HiGHS fails."""
    from scipy.optimize import linprog

    worth = MAGNIFICATION / (magnitude(system.reward) or 1.0)
    units = MAGNIFICATION / np.array([magnitude(cost) or 1.0 for cost in costs])
    balance = MAGNIFICATION * _flow_matrix(system).T, MAGNIFICATION * start[system.live]
    found = linprog(-worth * system.reward, units[:, None] * costs, units * limits, *balance)
    if not found.success:
        return None
    return np.maximum(found.x, 0), np.abs(found.ineqlin.marginals) * units / worth


def _flow_matrix(system: System) -> Any:
    """Pairs by live states: 1 for a pair's own state, less its discounted chance of each next."""
    from scipy.sparse import csr_array

    count = len(system.reward)
    own = csr_array((np.ones(count), system.owners(), np.arange(count + 1)), (count, system.size))
    return (own - system.discount * system.matrix())[:, np.flatnonzero(system.live)]
