"""A row of zeros is an unavailable action. With a reward, it may also mean "collect and stop"."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Flags, Floats
from bellmark.base.errors import ModelError
from bellmark.models.doubts import Doubt
from bellmark.models.labels import Label

PLACEHOLDER = 1e5  # A penalty as large as this many steps' costs means "never", at any discount.

FOR_ACTIONS = (
    "If the action is unavailable, give it the reward -inf. If it pays and ends the episode, "
    "lead it to an extra state whose rows and rewards are all zero"
)
FOR_STATES = (
    "If the state pays nothing, list it in terminal=. If it pays and then ends the episode, "
    "lead it to an extra state whose rows and rewards are all zero"
)


def doubt(
    reward: Floats, state: NDArray[Any], kept: Flags, empty: Counts, action: Callable[[int], Label]
) -> Doubt | None:
    """Refuse a reward on an empty row that could be worth collecting, whatever the discount.

    A penalty is harmless for as long as it is worse than anything that going on could cost.
    """
    empty = empty[(reward[empty] != 0) & (reward[empty] > -np.inf)]
    if not len(empty):
        return None
    best, least = np.full((2, int(state.max()) + 1), [[-np.inf], [np.inf]])
    np.fmax.at(best, state[kept], reward[kept])
    np.fmin.at(least, state[kept], reward[kept])
    paid, owner = reward[empty], state[empty]
    is_by_state = (paid == best[owner]) & (paid == least[owner])  # So the other actions pay it.
    if is_by_state.all():
        return None

    def fault(row: int) -> str:
        pair = f"state {state[row]}, action {action(row)!r}"
        return f"{pair}: its probabilities are all zero, yet it has the reward {reward[row]:g}"

    if (is_end := best[owner] == -np.inf).any():
        raise ModelError(f"{fault(empty[is_end][0])}. {FOR_STATES}")
    row = empty[np.argmax(np.where(is_by_state, -np.inf, paid))]
    step_cost, penalty = -best.min(where=best > -np.inf, initial=0), -reward[row]
    if penalty <= step_cost:
        raise ModelError(f"{fault(row)}. {FOR_ACTIONS}")
    if penalty >= PLACEHOLDER * step_cost:
        return None
    return Doubt(float(1 - step_cost / penalty), fault(row), FOR_ACTIONS)


def row_rewards(table: Any, paid: Floats, matrix: Any, empty: Counts) -> Floats:
    """From rewards by next state, one for each row: the least that its outcomes pay.

    An outcome that cannot happen pays nothing. But an empty row that holds just one amount, which
    no possible outcome pays, seems to hold it as its own.
    """
    reward, filled = np.zeros(matrix.shape[0]), np.flatnonzero(np.diff(matrix.indptr))
    reward[filled] = np.minimum.reduceat(paid, matrix.indptr[filled])
    rows = scipy.sparse.csr_array(table[empty])
    rows.eliminate_zeros()
    holds = np.flatnonzero(np.diff(rows.indptr))
    low, high = (f.reduceat(rows.data, rows.indptr[holds]) for f in (np.minimum, np.maximum))
    reward[empty[holds]] = np.where((low == high) & ~np.isin(low, paid), low, 0)
    return reward
