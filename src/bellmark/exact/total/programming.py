"""Bellman's equations, and their dual, as linear programmes for SciPy's HiGHS."""

from typing import Any, NamedTuple

import numpy as np

from bellmark.base.arrays import Floats
from bellmark.base.errors import ModelError
from bellmark.exact.structure.graph import Graph
from bellmark.exact.system import System, magnitude

# HiGHS takes coefficients below 1e-9 for 0, and overlooks errors below 1e-7.
MAGNIFICATION = 2.0**14
INFEASIBLE, UNBOUNDED = 2, 3


class Spending(NamedTuple):
    usage: Floats  # How often each pair is taken, discounted.
    prices: Floats  # What one more unit of each budget is worth.


def optimal_values(system: System) -> Floats | None:
    """The least values that no backup can raise, or None if HiGHS finds none."""
    from scipy.optimize import linprog

    if not len(system.reward):
        return None
    flow, scale = _flow_matrix(system), magnitude(system.reward) or 1.0
    found = linprog(np.ones(flow.shape[1]), -flow, -system.reward / scale, bounds=(None, None))
    return system.by_state(found.x * scale) if found.success else None


def best_spending(system: System, start: Floats, costs: Floats, limits: Floats) -> Spending:
    """The most rewarding flow through the pairs whose costs stay within the limits."""
    from scipy.optimize import linprog

    if not len(system.reward):
        raise ModelError("budgets need a model with at least one action")
    if system.discount == 1:  # Flow may vanish into loops that neither pay nor cost.
        idle, _ = Graph(system).end_components((system.reward == 0) & ~costs.any(axis=0))
        system = system._replace(probability=system.probability * ~idle.repeat(system.row_lengths))
    worth = MAGNIFICATION / (magnitude(system.reward) or 1.0)
    units = MAGNIFICATION / np.array([magnitude(cost) or 1.0 for cost in costs])
    balance = MAGNIFICATION * _flow_matrix(system).T, MAGNIFICATION * start[system.live]
    found = linprog(-worth * system.reward, units[:, None] * costs, units * limits, *balance)
    if not found.success:
        faults = {
            INFEASIBLE: "no policy keeps within the budgets and earns a finite total",
            UNBOUNDED: "the best total reward within the budgets is unbounded",
        }
        raise ModelError(faults.get(found.status, f"HiGHS failed: {found.message}"))
    return Spending(np.maximum(found.x, 0), np.abs(found.ineqlin.marginals) * units / worth)


def _flow_matrix(system: System) -> Any:
    """Pairs by live states: 1 for a pair's own state, less its discounted chance of each next."""
    from scipy.sparse import csr_array

    count = len(system.reward)
    own = csr_array((np.ones(count), system.owners(), np.arange(count + 1)), (count, system.size))
    return (own - system.discount * system.matrix())[:, np.flatnonzero(system.live)]
