"""Version 1 saved a planner's counts and policy but not its Q values, so here is its formula."""

import numpy as np
from scipy import sparse

from bellmark.base.arrays import Counts, Floats, Index
from bellmark.exact.answer import Request
from bellmark.exact.system import System
from bellmark.exact.total.optimum import optimise
from bellmark.storage.graph import Node


def planned_q(rule: Node, agent: Node, chosen: Counts) -> Floats:
    """Solve ``Q = offset + trust * target`` for the tried pairs. `chosen` is the saved policy."""
    visits, discount, nominal = agent["q"]["visits"], agent["discount"], rule["sober_values"]
    q, tried, states = np.zeros(len(visits)), np.flatnonzero(visits), len(nominal)
    if not len(tried):
        return q
    outcomes, owner = rule["tally"]["outcomes"], rule["tally"]["owner"][tried]
    seen = outcomes[outcomes["times"] > 0]
    row, times = np.searchsorted(tried, seen["pair"]), visits[tried].astype(float)
    chance, after = seen["times"] / times[row], seen["next_state"]

    def mean(amounts: Floats) -> Floats:
        return np.bincount(row, chance * amounts).astype(float)

    targets = seen["reward"] + discount * nominal[after]
    variance = mean((targets - mean(targets)[row]) ** 2 + seen["scatter"] / seen["times"])
    worst, trust = min(targets.min(), nominal.min()), np.minimum(1 - 1 / (1 + times**3), 1 - 1e-7)
    offset = (1 - trust) * worst - trust * 0.5 * np.sqrt(variance / times)
    known = np.where(np.bincount(owner, minlength=states) == 0, worst, 0.0)
    known[-1] = 0.0

    def backed_up(values: Floats) -> Floats:
        return offset + trust * mean(seen["reward"] + discount * values[after])

    # What is not trusted leads to the last state, which is the end.
    at = np.append(row, range(len(tried))), np.append(after, [states - 1] * len(tried))
    rows = sparse.csr_array((np.append(trust[row] * chance, 1 - trust), at), (len(tried), states))
    first, reward = np.searchsorted(owner, np.arange(states + 1)), backed_up(known)
    indices = first.astype(Index), rows.indptr.astype(Index), rows.indices.astype(Index)
    system = System(*indices, rows.data, reward, np.empty(0), discount)
    tolerance = 1e-6 * (abs(worst) + np.abs(reward).mean())
    q[tried] = backed_up(known + optimise(system, Request(tolerance=tolerance)).values)

    # An action that only ties with the chosen one falls just short of it.
    best = chosen[owner]
    is_other = (tried != best) & agent["q"]["legal"][tried] & (visits[best] > 0)
    q[tried] = np.where(is_other, np.minimum(q[tried], np.nextafter(q[best], -np.inf)), q[tried])
    return q
