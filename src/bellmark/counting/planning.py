"""Plan on an empirical model, with each pair's counts trusted only so far.

The model's last state must be the one that follows every termination.
"""

from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Flags, Floats, Index, Indices
from bellmark.compile.jit import kernel
from bellmark.counting.empirical import EmpiricalModel
from bellmark.exact.answer import Request
from bellmark.exact.system import System
from bellmark.exact.total.optimum import optimise
from bellmark.models.policies.tabular import NO_PAIR

PRECISION = 1e-6  # Of a plan, relative to the values at stake. Sampling error is far larger.
MAX_TRUST = 1 - 1e-7  # So that every policy ends, even with discount 1.


class PlannedValues(NamedTuple):
    values: Floats  # By state.
    q: Floats  # By row of the model.
    chosen: Counts  # The rows that the best policy takes.


def plan(
    model: EmpiricalModel,
    trust: Floats,
    offset: Floats,
    is_fixed: Flags,
    fixed_value: float,
    scale: float,
    start: Floats | float = 0.0,
) -> PlannedValues:
    """Solve ``Q = offset + trust * (mean reward + discounted next value)`` with the exact solver.

    The states flagged in `is_fixed` are not solved for, and are worth `fixed_value`. `scale`
    is the size of the values that matter, and sets the precision. The solver finds only what
    the values differ by from `start`, which is quicker the nearer they are.
    """
    trust = np.minimum(trust, MAX_TRUST)
    known = np.where(is_fixed, fixed_value, start)
    known[-1] = 0.0
    reward = offset + trust * model.targets(known)[0]
    free = np.flatnonzero(~is_fixed[model.owner])
    if not len(free):
        return PlannedValues(known, reward, free)
    # The solver sees only the free states and one end, as most may not have been visited yet.
    begins = np.flatnonzero(np.diff(model.owner[free], prepend=-1))
    states, place = model.owner[free[begins]], np.full(model.states, len(begins), Index)
    place[states] = np.arange(len(states))
    first_pair = np.append(begins, [len(free)] * 2).astype(Index)
    rows = _trusted_rows(model, free, trust, place)
    advantage = reward[free] - known[model.owner[free]]
    system = System(first_pair, *rows, advantage, np.empty(0), model.discount)
    tolerance = PRECISION * (abs(fixed_value) + scale)
    answer = optimise(system, Request(tolerance=tolerance))
    values = known.copy()
    values[states] += answer.values[:-1]
    chosen = free[answer.policy[answer.policy != NO_PAIR]]
    return PlannedValues(values, offset + trust * model.targets(values)[0], chosen)


def ranked(model: EmpiricalModel, q: Floats, chosen: Counts) -> Floats:
    """Among ties the solver picks one that makes progress, so let no other look as good."""
    ceiling = np.zeros(model.states)
    ceiling[model.owner[chosen]] = np.nextafter(q[chosen], -np.inf)
    lowered = np.minimum(q, ceiling[model.owner])
    lowered[chosen] = q[chosen]
    return lowered


@kernel
def _trusted_rows(
    model: EmpiricalModel, rows: Counts, trust: Floats, place: Indices
) -> tuple[Indices, Indices, Floats]:
    """Some of the rows, scaled by their trust, and with each next state at its `place`.

    The rest of each row's probability terminates.
    """
    room = len(model.probability) + len(rows)
    first = np.zeros(len(rows) + 1, Index)
    next_state, probability = np.empty(room, Index), np.empty(room)
    filled = 0
    for position in range(len(rows)):
        row = rows[position]
        for at in range(model.first[row], model.first[row + 1]):
            next_state[filled] = place[model.next_state[at]]
            probability[filled] = trust[row] * model.probability[at]
            filled += 1
        next_state[filled], probability[filled] = place[-1], 1 - trust[row]
        filled += 1
        first[position + 1] = filled
    return first, next_state[:filled], probability[:filled]
